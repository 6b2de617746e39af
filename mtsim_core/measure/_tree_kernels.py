"""Compiled loops that grow trees, and that predict with them."""

from typing import Any

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.compiling import compiled, inlined, uint32, uint64

# A block of rows goes down a tree level by level. No step branches on the data: each writes its result in any case and
# advances a counter only if it was wanted, so the processor overlaps many rows and never guesses wrong. Indices are
# unsigned, which spares numba's test for negative ones.

BLOCK = 2048

# scikit-learn sorts the rows again at every node. Here each node's rows stay together and in order for every feature,
# so a split costs one pass to find and one to apply.
PURE = 1e-12


@compiled
def pack(left: Ints, right: Ints, feature: Ints, threshold: Floats, blank_left: Any, value: Floats, nodes: Any) -> None:
    """One tree into `nodes`, breadth first, so that two children stand side by side. A leaf's `left` is negative."""
    source = np.zeros(len(nodes), np.intp)
    place, filled = 0, 1
    while place < filled:
        old, node = source[place], nodes[place]
        if left[old] < 0:
            node.number = value[old]
        else:
            node.number, node.children, node.feature = threshold[old], filled, feature[old]
            node.blank_right = not blank_left[old]
            source[filled], source[filled + 1] = left[old], right[old]
            filled += 2
        place += 1


@inlined
def _goes_right(node: Any, x: float) -> Any:
    return uint32(x > node.number) | (uint32(x != x) & node.blank_right)


@compiled
def totals(nodes: Any, roots: Ints, values: Floats, out: Floats) -> None:
    """Add to `out` (rows,) the leaves that the rows of `values` (rows, columns) reach."""
    rows, at, leaves = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32), np.empty(BLOCK)
    for root in roots:
        tree = nodes[root:]
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            for row in range(len(block)):
                rows[row], at[row] = row, 0
            active = uint64(len(block))
            while active:
                kept = uint64(0)
                for item in range(active):
                    row, node = rows[item], tree[at[item]]
                    leaves[row] = node.number
                    rows[kept], at[kept] = row, node.children + _goes_right(node, block[row, node.feature])
                    kept += uint64(node.children != 0)
                active = kept
            for row in range(len(block)):
                out[start + row] += leaves[row]


@compiled
def detours(nodes: Any, roots: Ints, cells: Floats, out: Floats, changes: Floats) -> None:
    """`cells` (rows, columns, 3) holds each value, then a lower and a higher one (or NaN) to move it to.

    Adds the rows' own leaves to `out`, and to `changes`, shaped like `cells`, what each move does to them. A moved row
    leaves its own path only at the first split that lies between the value and where it is moved.
    """
    width, size = uint64(3 * cells.shape[1]), min(BLOCK, len(cells))
    rows, at, leaves = np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size)
    forks, waiting = np.empty((size, 3), np.uint32), np.empty((size * cells.shape[1] * 2 + 1, 3), np.uint32)
    taken, ends = np.empty((len(waiting), 2), np.uint32), np.empty(size * 3 * cells.shape[1])
    forked = np.zeros(len(ends), np.uint8)
    for start in range(0, len(cells), BLOCK):
        count = min(BLOCK, len(cells) - start)
        block, changed = cells[start : start + count].reshape(-1), changes[start : start + count].reshape(-1)
        for root in roots:
            tree = nodes[root:]
            for row in range(count):
                rows[row], at[row] = row, 0
            active, moves = uint64(count), uint64(0)
            while active:
                kept = found = uint64(0)
                for item in range(active):
                    row, node = rows[item], tree[at[item]]
                    own = row * width + uint64(3) * node.feature
                    right, inner = _goes_right(node, block[own]), uint64(node.children != 0)
                    leaves[row] = node.number
                    rows[kept], at[kept] = row, node.children + right
                    kept += inner
                    # Only the lower value can go left of a row that goes right, and only the higher the other way.
                    forks[found, 0], forks[found, 1] = row, own + uint64(2) - right
                    forks[found, 2] = node.children + (right ^ uint32(1))
                    between = (block[own + uint64(1)] <= node.number) & (node.number < block[own + uint64(2)])
                    found += inner & uint64(between)
                active = kept
                for item in range(found):
                    row, move = forks[item, 0], forks[item, 1]
                    waiting[moves, 0], waiting[moves, 1], waiting[moves, 2] = row, move, forks[item, 2]
                    taken[moves, 0], taken[moves, 1] = row, move
                    moves += uint64(forked[move] == 0)
                    forked[move] = 1

            active = moves
            while active:
                kept = uint64(0)
                for item in range(active):
                    row, move, node = waiting[item, 0], waiting[item, 1], tree[waiting[item, 2]]
                    own = row * width + uint64(3) * node.feature
                    offset = move - own
                    right = _goes_right(node, block[own + offset * uint64(offset < uint64(3))])
                    ends[move] = node.number
                    waiting[kept, 0], waiting[kept, 1], waiting[kept, 2] = row, move, node.children + right
                    kept += uint64(node.children != 0)
                active = kept
            for item in range(moves):
                move = taken[item, 1]
                changed[move] += ends[move] - leaves[taken[item, 0]]
                forked[move] = 0
            for row in range(count):
                out[start + row] += leaves[row]


@inlined
def _best_cut(
    x: Any, rows: Any, weights: Floats, gaps: Floats, total: float, leaf: int, to_beat: float
) -> tuple[float, int, bool]:
    """The fall in squared error, how many of the known values go left, and whether blanks do. Blanks come last.

    Few cuts gain more than another feature's best, `to_beat`, so the processor seldom guesses wrong.
    """
    count = known = len(rows)
    blank_weight = blank_sum = 0.0
    while known and np.isnan(x[rows[known - 1]]):
        known -= 1
        blank_weight, blank_sum = blank_weight + weights[rows[known]], blank_sum + gaps[rows[known]]
    best, cut, blanks_left = to_beat / total, 0, False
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
            feature = turns[first + turn - features * (first + turn >= features)]
            if columns[feature, rows[feature, start]] == columns[feature, rows[feature, stop - 1]]:
                continue
            found = _best_cut(columns[feature], rows[feature, start:stop], weights, gaps, total, leaf, best)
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
