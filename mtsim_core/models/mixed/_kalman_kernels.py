"""The Kalman filter and smoother of the noise, whose state is a visit's serial noise and its block's effect.

The rows are in order of task and time. `carried` is the correlation of a row's serial noise with that of the row
before, and `opens` marks a block's first row. The work grows only with the number of rows.
"""

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.measure.compiling import compiled


@compiled
def gains(variances: Floats, carried: Floats, opens: Bools, serial: float, block: float) -> Floats:
    """(rows, 3): the variance of each row's innovation, and the filter's gains for the two parts of the state."""
    found, own, shared, cross = np.empty((len(variances), 3)), 0.0, 0.0, 0.0
    for row in range(len(variances)):
        if opens[row]:
            own, shared, cross = serial + carried[row] ** 2 * (own - serial), block, 0.0
        total = own + 2 * cross + shared + variances[row]
        first, second = (own + cross) / total, (shared + cross) / total
        own, shared, cross = own - first**2 * total, shared - second**2 * total, cross - first * second * total
        found[row, 0], found[row, 1], found[row, 2] = total, first, second
    return found


@compiled
def whitened(columns: Floats, gains: Floats, carried: Floats, opens: Bools) -> Floats:
    """The columns' innovations, each over its standard deviation."""
    found, own, shared = np.empty(columns.shape), np.zeros(columns.shape[1]), np.zeros(columns.shape[1])
    for row in range(len(columns)):
        kept, same = (carried[row], 0.0) if opens[row] else (1.0, 1.0)
        weight, first, second = gains[row, 0] ** -0.5, gains[row, 1], gains[row, 2]
        for column in range(columns.shape[1]):
            innovation = columns[row, column] - kept * own[column] - same * shared[column]
            own[column] = kept * own[column] + first * innovation
            shared[column] = same * shared[column] + second * innovation
            found[row, column] = weight * innovation
    return found


@compiled
def solved(white: Floats, gains: Floats, carried: Floats, opens: Bools) -> tuple[Floats, Floats]:
    """R⁻¹ times the columns that were whitened, and the diagonal of R⁻¹, for the noise's covariance R."""
    found, diagonal = np.empty(white.shape), np.empty(len(white))
    own, shared, a, b, c = np.zeros(white.shape[1]), np.zeros(white.shape[1]), 0.0, 0.0, 0.0
    for row in range(len(white) - 1, -1, -1):
        kept, same = (carried[row], 0.0) if opens[row] else (1.0, 1.0)
        weight, first, second = gains[row, 0] ** -0.5, gains[row, 1], gains[row, 2]
        for column in range(white.shape[1]):
            value = found[row, column] = weight * white[row, column] - first * own[column] - second * shared[column]
            own[column], shared[column] = kept * (own[column] + value), same * (shared[column] + value)
        # [[a, b], [b, c]] is the variance of (own, shared).
        one, other = a * first + b * second, b * first + c * second
        total = diagonal[row] = weight**2 + first * one + second * other
        a, b, c = (
            kept**2 * (a - 2 * one + total),
            kept * same * (b - one - other + total),
            same * (c - 2 * other + total),
        )
    return found, diagonal


@compiled
def cross_products(columns: Floats, starts: Ints) -> Floats:
    """X'X of the rows from each start to the next."""
    found = np.empty((len(starts) - 1, columns.shape[1], columns.shape[1]))
    for task in range(len(found)):
        own = columns[starts[task] : starts[task + 1]]
        np.dot(own.T, own, found[task])  # numba would take seconds to compile an assignment to an array
    return found
