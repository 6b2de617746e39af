"""Algorithm 1, compiled. One curve meets LANES others at once, so each cell is a few vector instructions."""

import numpy as np

from mtsim_core.arrays import Floats, Ints
from mtsim_core.measure.compiling import compiled, inlined

LANES = 32


@inlined
def _extend(cost: float, up: float, left: float, diagonal: float, summed: bool) -> float:
    best = up if up < diagonal else diagonal
    best = left if left < best else best
    return best + cost if summed else (best if best > cost else cost)


@compiled
def on_shared_grid(
    effects: Floats, lanes: Floats, squared_gaps: Floats, weights: Floats, summed: bool, out: Floats
) -> None:
    """`effects` (n, points) against `lanes` (points, LANES), into `out` (n, at most LANES).

    `squared_gaps` and `weights` (points, points) are the terms that all pairs share.
    """
    points = effects.shape[1]
    rows = np.empty((2, points + 1, LANES))
    for curve in range(len(effects)):
        rows[0] = np.inf
        rows[0, 0] = 0.0
        for i in range(points):
            above, row = rows[i & 1], rows[1 - (i & 1)]
            row[0] = np.inf
            effect = effects[curve, i]
            for j in range(points):
                squared_gap, weight = squared_gaps[i, j], weights[i, j]
                for lane in range(LANES):
                    rise = effect - lanes[j, lane]
                    cost = weight * np.sqrt(squared_gap + rise * rise)
                    row[j + 1, lane] = _extend(cost, above[j + 1, lane], row[j, lane], above[j, lane], summed)
        for lane in range(out.shape[1]):
            out[curve, lane] = rows[points & 1, points, lane]


@compiled
def on_own_points(
    curves: Floats, lengths: Ints, lanes: Floats, lane_lengths: Ints, ratio: bool, summed: bool, out: Floats
) -> None:
    """`curves` (n, 3, points) against `lanes` (3, points, LANES); the three are x, effect and share."""
    points = lane_lengths.max()
    xs, effects, shares = lanes[0], lanes[1], lanes[2]
    inverses = 1 / shares
    rows = np.empty((2, points + 1, LANES))
    for curve in range(len(curves)):
        rows[0] = np.inf
        rows[0, 0] = 0.0
        for i in range(lengths[curve]):
            above, row = rows[i & 1], rows[1 - (i & 1)]
            row[0] = np.inf
            x, effect, share = curves[curve, 0, i], curves[curve, 1, i], curves[curve, 2, i]
            inverse = 1 / share
            for j in range(points):
                for lane in range(LANES):
                    one_way, other_way = share * inverses[j, lane], shares[j, lane] * inverse
                    larger = one_way if one_way > other_way else other_way
                    weight = larger if ratio else (share + shares[j, lane]) * 0.5
                    gap, rise = x - xs[j, lane], effect - effects[j, lane]
                    cost = weight * np.sqrt(gap * gap + rise * rise)
                    row[j + 1, lane] = _extend(cost, above[j + 1, lane], row[j, lane], above[j, lane], summed)
        for lane in range(out.shape[1]):
            out[curve, lane] = rows[lengths[curve] & 1, lane_lengths[lane], lane]
