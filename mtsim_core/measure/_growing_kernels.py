"""Grows a regression tree on rows that were sorted once by every feature, compiled.

scikit-learn sorts the rows again at every node. Here each node's rows stay together and in order for every feature, so
a split costs one pass to find and one to apply. Indices are unsigned, which spares numba's test for negative ones.
"""

from typing import Any

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.compiling import compiled, inlined, uint64

PURE = 1e-12


@inlined
def _best_cut(x: Any, rows: Any, weights: Floats, gaps: Floats, total: float, leaf: int) -> tuple[float, int, bool]:
    """The fall in squared error, how many of the known values go left, and whether blanks do. Blanks come last."""
    count = known = len(rows)
    blank_weight = blank_sum = 0.0
    while known and np.isnan(x[rows[known - 1]]):
        known -= 1
        blank_weight, blank_sum = blank_weight + weights[rows[known]], blank_sum + gaps[rows[known]]
    best, cut, blanks_left = 0.0, 0, False
    for side in range(1 + (known < count)):
        weight, moved, ahead = side * blank_weight, side * blank_sum, side * (count - known)
        for place in range(min(known, count - ahead - leaf)):
            row = rows[uint64(place)]
            weight, moved = weight + weights[row], moved + gaps[row]
            # Compared without dividing. The tests that seldom come to be made stand last.
            if moved * moved > best * weight * (total - weight) and place + 1 + ahead >= leaf:  # noqa: SIM102
                if x[row] != x[rows[uint64(place + 1)]]:
                    best, cut, blanks_left = moved * moved / (weight * (total - weight)), place + 1, side == 1
    return best * total, cut, blanks_left


@compiled
def grow(
    columns: Floats, order: Any, y: Floats, weights: Floats, leaf: int, seed: int, nodes: Any, gains: Floats
) -> int:
    """One tree into `nodes`, from the rows with a weight. Returns how many nodes it took, and adds to `gains`.

    `columns` and `order` have shape (features, rows). A leaf has at least `leaf` different rows.
    """
    np.random.seed(seed)
    features, drawn = len(columns), np.count_nonzero(weights)
    rows, spare = np.empty((features, drawn + 1), np.uint32), np.empty(drawn + 1, np.uint32)
    for feature in range(features):
        filled = uint64(0)
        for row in order[feature]:
            rows[feature, filled] = row
            filled += uint64(weights[row] > 0)
    gaps, goes_left, turns = np.empty(len(y)), np.empty(len(y), np.uint8), np.random.permutation(features)
    spans: Ints = np.empty((2 * drawn, 2), np.intp)
    spans[0], place, made = (0, drawn), 0, 1
    while place < made:
        start, stop = spans[place]
        node, total, mean, squares = nodes[place], 0.0, 0.0, 0.0
        place += 1
        for row in rows[0, start:stop]:
            total, mean = total + weights[row], mean + weights[row] * y[row]
        node.number = mean = mean / total
        for row in rows[0, start:stop]:
            gaps[row] = weights[row] * (y[row] - mean)
            squares += gaps[row] * (y[row] - mean)
        if stop - start < 2 * leaf or squares <= PURE * total:
            continue

        # Among a few rows many features split alike, and none may always win the tie.
        best, chosen, cut, blanks_left, first = 0.0, -1, 0, False, np.random.randint(features)
        for turn in range(features):
            feature = turns[(first + turn) % features]
            found = _best_cut(columns[feature], rows[feature, start:stop], weights, gaps, total, leaf)
            if found[0] > best * (1 + PURE):
                (best, cut, blanks_left), chosen = found, feature
        if chosen < 0:
            continue
        x, own, lefts, blanks = columns[chosen], rows[chosen, start:stop], 0, 0
        below, above = x[own[cut - 1]], x[own[cut]]
        threshold = np.inf if np.isnan(above) else (below + above) / 2 if (below + above) / 2 < above else below
        for row in own:
            goes_left[row] = x[row] <= threshold or (blanks_left and np.isnan(x[row]))
            lefts, blanks = lefts + goes_left[row], blanks + np.isnan(x[row])
        node.number, node.children, node.feature = threshold, made, chosen
        node.blank_right = not blanks_left if blanks else 2 * lefts < stop - start
        gains[chosen] += best
        spans[made], spans[made + 1] = (start, start + lefts), (start + lefts, stop)
        made += 2

        for feature in range(features if max(lefts, stop - start - lefts) >= 2 * leaf else 1):
            own, left, right = rows[feature, start:stop], uint64(0), uint64(0)
            for item in range(len(own)):
                row = own[uint64(item)]
                own[left], spare[right] = row, row
                left, right = left + uint64(goes_left[row]), right + uint64(1) - uint64(goes_left[row])
            for item in range(right):
                own[left + uint64(item)] = spare[uint64(item)]
    return made
