"""Algorithm 1, compiled. One curve meets a block of others at once, so each cell is a few vector instructions.

The compiler vectorises the innermost loops only while their length is no constant, their indices are unsigned, and
what they write stands in arrays of its own.
"""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.compiling import compiled, inlined, uint64

LANES = 64
ROUNDING = 1 + 1e-9


@inlined
def _extend(cost: float, up: float, left: float, diagonal: float, summed: bool) -> float:
    best = up if up < diagonal else diagonal
    best = left if left < best else best
    return best + cost if summed else (best if best > cost else cost)


@compiled
def least_costs(costs: Floats, summed: bool) -> Floats:
    """For each cell of `costs` (n, m), the least cost of a coupling from the first cell to it."""
    total = np.full((costs.shape[0] + 1, costs.shape[1] + 1), np.inf)
    total[0, 0] = 0.0
    for i, j in np.ndindex(costs.shape):
        total[i + 1, j + 1] = _extend(costs[i, j], total[i, j + 1], total[i + 1, j], total[i, j], summed)
    return total[1:, 1:]


@compiled
def on_shared_grid(
    effects: Floats,
    lanes: Floats,
    spans: Ints,
    lane_spans: Ints,
    sums: Floats,
    lane_sums: Floats,
    covered: Floats,
    squared_gaps: Floats,
    weights: Floats,
    floors: Floats,
    summed: bool,
    out: Floats,
) -> None:
    """`effects` (n, points) against `lanes` (points, block), into `out` (n, block).

    A pair meets on the knots that both `spans` (n, 2) cover, and is centred on those. `covered` is the running total of
    the knots' shares, and `sums` (n, points + 1) that of share times effect.

    `squared_gaps`, `weights` and `floors` (points, points) are the terms that all pairs share. No coupling through a
    cell costs less than its floor, so one whose floor is above the cost of coupling knot to knot is left out.
    """
    points, block = uint64(lanes.shape[0]), uint64(lanes.shape[1])
    above, row, straight = np.empty((points + 1, block)), np.empty((points + 1, block)), np.empty(block)
    left, offsets, factors = np.empty(block), np.empty(block), np.empty(block)
    lows, highs = np.empty(block), np.empty(block)
    for curve in range(len(effects)):
        for lane in range(block):
            low, high = max(spans[curve, 0], lane_spans[lane, 0]), min(spans[curve, 1], lane_spans[lane, 1])
            lows[lane], highs[lane], offsets[lane], factors[lane] = low, high, 0.0, 1.0
            if high - low < min(2, lanes.shape[0]):
                lows[lane], highs[lane], factors[lane] = 0, 0, np.nan
            elif high - low < lanes.shape[0]:
                share = covered[high] - covered[low]
                gap = (sums[curve, high] - sums[curve, low]) - (lane_sums[lane, high] - lane_sums[lane, low])
                # A short stretch shows a small gap, and a sum over it has few terms as well.
                offsets[lane], factors[lane] = gap / share, 1 / (share * share if summed else share)

        straight[:] = 0.0
        for i in range(points):
            effect, weight, knot = effects[curve, i], weights[i, i], float(i)
            for lane in range(block):
                before, cost = straight[lane], weight * abs(effect - lanes[i, lane] - offsets[lane])
                cost = cost if (lows[lane] <= knot) & (knot < highs[lane]) else 0.0
                straight[lane] = _extend(cost, before, before, before, summed)
        ceiling = ROUNDING * straight.max()

        above[0], known_until = 0.0, uint64(0)
        known_from = uint64(0)
        for i in range(points):
            first, stop = known_from, points
            first -= uint64(first > 0)
            while floors[i, first] > ceiling:
                first += uint64(1)
            while floors[i, stop - uint64(1)] > ceiling:
                stop -= uint64(1)
            for j in range(first, known_from):
                above[j] = np.inf
            for j in range(known_until + uint64(1), stop + uint64(1)):
                above[j] = np.inf
            left[:] = np.inf
            effect = effects[curve, i]
            for j in range(first, stop):
                squared_gap, weight, after = squared_gaps[i, j], weights[i, j], j + uint64(1)
                # Outside its span, a pair goes along the diagonal at no cost.
                lower, upper, outside = float(min(i, j)), float(max(i, j)), 0.0 if i == j else np.inf
                for lane in range(block):
                    rise = effect - lanes[j, lane] - offsets[lane]
                    cost = weight * np.sqrt(squared_gap + rise * rise)
                    cost = cost if (lows[lane] <= lower) & (upper < highs[lane]) else outside
                    left[lane] = row[after, lane] = _extend(
                        cost, above[after, lane], left[lane], above[j, lane], summed
                    )
            above, row, known_from, known_until = row, above, first + uint64(1), stop
        for lane in range(block):
            out[curve, lane] = left[lane] * factors[lane]


@compiled
def on_own_points(
    curves: Floats, lengths: Ints, lanes: Floats, lane_lengths: Ints, ratio: bool, summed: bool, out: Floats
) -> None:
    """`curves` (n, 3, points) against `lanes` (3, points, block); the three are x, effect and share."""
    points, block = uint64(lane_lengths.max()), uint64(lanes.shape[2])
    xs, effects, shares = lanes[0], lanes[1], lanes[2]
    inverses = 1 / shares
    above, row, left = np.empty((points + 1, block)), np.empty((points + 1, block)), np.empty(block)
    for curve in range(len(curves)):
        above[:] = np.inf
        above[0] = 0.0
        for i in range(lengths[curve]):
            row[0] = left[:] = np.inf
            x, effect, share = curves[curve, 0, i], curves[curve, 1, i], curves[curve, 2, i]
            inverse = 1 / share
            for j in range(points):
                after = j + uint64(1)
                for lane in range(block):
                    one_way, other_way = share * inverses[j, lane], shares[j, lane] * inverse
                    larger = one_way if one_way > other_way else other_way
                    weight = larger if ratio else (share + shares[j, lane]) * 0.5
                    gap, rise = x - xs[j, lane], effect - effects[j, lane]
                    cost = weight * np.sqrt(gap * gap + rise * rise)
                    left[lane] = row[after, lane] = _extend(
                        cost, above[after, lane], left[lane], above[j, lane], summed
                    )
            above, row = row, above
        for lane in range(block):
            out[curve, lane] = above[lane_lengths[lane], lane]
