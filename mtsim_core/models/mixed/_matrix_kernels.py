"""Loops over many small matrices and short rows, on each of which numpy would mostly spend its overhead."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.compiling import compiled, uint64


@compiled
def cholesky(covariance: Floats) -> tuple[Ints, Floats]:
    """The columns that have a variance, and the lower root of the covariance among those."""
    varying = np.flatnonzero(np.diag(covariance))
    among = np.empty((len(varying), len(varying)))
    for row in range(len(varying)):
        for column in range(len(varying)):
            among[row, column] = covariance[varying[row], varying[column]]
    return varying, np.linalg.cholesky(among).copy()  # type: ignore[return-value]


@compiled
def integrate(zz: Floats, zy: Floats, yy: Floats, varying: Ints, root: Floats, inverses: Floats, sizes: Floats) -> None:
    """Turns each task's Z'Z, Z'y and y'y into those under V⁻¹, where V = I + Z R R'Z' and R is `root` on `varying`.

    With LL' = I + R'Z'ZR, one Gaussian elimination turns [LL', R'Z'Z, R'Z'y, I] into [L', L⁻¹R'Z'Z, L⁻¹R'Z'y, L⁻¹].
    L⁻¹ goes into `inverses`, and log|V| and the trace of I - V⁻¹ are added to the task's two `sizes`.
    Indices are unsigned, which spares numba's test for negative ones.
    """
    one, count, size = uint64(1), uint64(len(varying)), uint64(zz.shape[1])
    target, entries = count + size, np.argwhere(root).astype(np.uint64)
    table, pull, taken = np.empty((count, target + one + count)), np.empty((count, size)), np.empty((size, size))
    for task in range(len(yy)):
        table[:] = 0
        for entry in range(len(entries)):
            source, row = entries[entry, 0], entries[entry, 1]
            weight, place = root[source, row], uint64(varying[source])
            for column in range(size):
                table[row, count + column] += weight * zz[task, place, column]
            table[row, target] += weight * zy[task, place]
        for entry in range(len(entries)):
            source, row = entries[entry, 0], entries[entry, 1]
            for column in range(row, count):
                table[row, column] += root[source, row] * table[column, count + uint64(varying[source])]
        for row in range(count):
            table[row, row] = max(table[row, row], 0.0) + 1  # only rounding makes it negative
            table[row, target + one + row], weight = 1, 1 / np.sqrt(table[row, row])
            pivot = table[row, row : target + one + row + one]
            for column in range(len(pivot)):
                pivot[column] *= weight
            for later in range(row + one, count):
                weight, changed = table[row, later], table[later, row:]
                for column in range(len(pivot)):
                    changed[column] -= weight * pivot[column]
            yy[task] -= table[row, target] ** 2
            for column in range(size):
                pull[row, column] = table[row, count + column]
                zy[task, column] -= pull[row, column] * table[row, target]
            for column in range(count):
                inverses[task, row, column] = table[row, target + one + column]
                sizes[task, 1] -= inverses[task, row, column] ** 2
            sizes[task, 0] += 2 * np.log(table[row, row])
            sizes[task, 1] += 1
        np.dot(pull.T, pull, taken)
        for row in range(size):
            for column in range(size):
                zz[task, row, column] -= taken[row, column]


@compiled
def squared_lengths(rows: Floats, matrices: Floats, owner: Ints) -> Floats:
    """Of each row's first columns times its owner's square matrix."""
    found, product = np.zeros(len(rows)), np.zeros(matrices.shape[1])
    for row in range(len(rows)):
        own = matrices[owner[row]]
        for inner in range(len(product)):
            for column in range(len(product)):
                product[column] += rows[row, inner] * own[inner, column]
        for column in range(len(product)):
            found[row], product[column] = found[row] + product[column] ** 2, 0
    return found


@compiled
def cubics(x: Floats, knots: Floats, coefficients: Floats) -> Floats:
    """(rows, columns), from SciPy's `coefficients` (4, pieces, columns). Constant past the knots, and 0 for a blank."""
    found = np.zeros((len(x), coefficients.shape[2]))
    for row in range(len(x)):
        if not np.isnan(x[row]):
            value, piece = min(max(x[row], knots[0]), knots[-1]), uint64(0)
            for knot in range(1, len(knots) - 1):
                piece += uint64(value >= knots[knot])
            along = value - knots[piece]
            for column in range(found.shape[1]):
                total = 0.0
                for power in range(4):
                    total = total * along + coefficients[power, piece, column]
                found[row, column] = total
    return found


@compiled
def interpolated(places: Floats, values: Floats) -> Floats:
    """The `values` at these fractional places, on straight lines between them and beyond their ends."""
    found = np.empty(len(places))
    for row in range(len(places)):
        below = int(min(places[row], len(values) - 2)) if places[row] > 0 else 0
        found[row] = values[below] + (places[row] - below) * (values[below + 1] - values[below])
    return found
