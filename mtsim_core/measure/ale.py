"""Accumulated local effects of every feature of one task.

Features are columns of floats: a categorical one holds the codes of its levels, and a blank is NaN.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.curves import Curves
from mtsim_core.measure.partition import assign_bins, bin_edges

FEWEST_ROWS_AFTER_BLANKS = 10
BATCH_CELLS = 2_000_000

Predict = Callable[[Floats, Ints], Floats]
"""(feature values, the row that each came from) -> predictions."""
Differences = Callable[[Floats, Floats, Floats], Floats]
"""(values, lower, upper) -> for each row and feature, the change in prediction from `lower` to `upper`.

All four have shape (rows, features). Where `lower` is NaN nothing is asked, and the answer is 0.
"""


@dataclass(frozen=True)
class Bins:
    """One feature's partition. `steps` (passes, rows) holds the step between edges that each row crosses, or -1.

    A number crosses its own bin. A level takes two passes: from the level before it, and to the one after.
    """

    edges: Floats
    share: Floats
    mass: Floats
    steps: Ints

    def curve(self, effect: Floats) -> Curves:
        return Curves(self.edges, effect, self.share, self.mass)


def bin_features(values: Floats, categorical: Sequence[bool], bins: int, partition: str | None) -> list[Bins]:
    return [_bin_feature(values[:, index], kind, bins, partition) for index, kind in enumerate(categorical)]


def _bin_feature(column: Floats, categorical: bool, bins: int, partition: str | None) -> Bins:
    present = ~np.isnan(column)
    known = column[present]
    if len(known) < min(len(column), FEWEST_ROWS_AFTER_BLANKS) or known.min() == known.max():
        return Bins(np.empty(0), np.empty(0), np.empty(0), np.empty((0, len(column)), np.intp))
    steps = np.full((1 + categorical, len(column)), -1, np.intp)
    if categorical:
        edges, point = np.unique(known, return_inverse=True)
        steps[1, present] = np.where(point < len(edges) - 1, point, -1)
    else:
        edges = bin_edges(known, bins, partition)
        point = assign_bins(known, edges) + 1
    steps[0, present] = point - 1
    share = np.bincount(point, minlength=len(edges)) / len(known)
    # How far each row lies below its edge, as a part of its bin, is the part of it that goes to the edge before.
    below = np.bincount(point, edges[point] - known, len(edges))[1:] / np.diff(edges) / len(known)
    return Bins(edges, share, (share + np.diff(below, prepend=0, append=0)).clip(0), steps)


def thinned(bins: Bins, order: Ints, wanted: int) -> Bins:
    """`bins` with about `wanted` rows left to cross them: of each step's rows the first in `order`, at least one."""
    steps = bins.steps.copy()
    for crossed in steps:
        rows = order[np.argsort(crossed[order], kind="stable")]
        first, last = (np.searchsorted(crossed[rows], crossed[rows], side) for side in ("left", "right"))
        crossed[rows[np.arange(len(rows)) - first >= (last - first) * wanted / len(rows)]] = -1
    return replace(bins, steps=steps)


def accumulate(differences: Differences, values: Floats, binned: Sequence[Bins], counts: Ints | None = None) -> Curves:
    """Centred curves of shape (features, points). `counts` says how often a resample drew each row."""
    passes = [
        differences(values, *_bounds(binned, number, len(values)))
        for number in range(max(len(bins.steps) for bins in binned))
    ]
    curves = []
    for feature, bins in enumerate(binned):
        effect = np.empty(0)
        if len(bins.edges):
            changes = np.stack([changes[:, feature] for changes in passes[: len(bins.steps)]])
            effect = np.append(0.0, np.cumsum(_step_means(changes, bins, counts)))
            effect -= effect @ bins.share
        curves.append(bins.curve(effect))
    return Curves.stack(curves)


def _bounds(binned: Sequence[Bins], number: int, rows: int) -> tuple[Floats, Floats]:
    lower, upper = np.full((2, len(binned), rows), np.nan)
    for feature, bins in enumerate(binned):
        if number < len(bins.steps):
            # Step -1 picks the NaN at the end.
            lower[feature] = np.append(bins.edges[:-1], np.nan)[bins.steps[number]]
            upper[feature] = np.append(bins.edges[1:], np.nan)[bins.steps[number]]
    return lower.T, upper.T


def _step_means(changes: Floats, bins: Bins, counts: Ints | None) -> Floats:
    slot = bins.steps.ravel() + 1
    if counts is None:
        return np.bincount(slot, changes.ravel())[1:] / np.bincount(slot)[1:]
    weight = np.tile(counts, len(bins.steps)).astype(float)
    # A step that the resample missed is measured on all its rows, so that every resample has the same edges.
    weight[np.bincount(slot, weight)[slot] == 0] = 1
    return np.bincount(slot, changes.ravel() * weight)[1:] / np.bincount(slot, weight)[1:]


def differences_by_prediction(predict: Predict, values: Floats, lower: Floats, upper: Floats) -> Floats:
    """`Differences` for any model: two predictions for each row and feature, in batches of bounded size."""
    result = np.zeros(values.shape)
    for rows, features in _batches(lower):
        twice = np.tile(rows, 2)
        moved = values[twice]
        moved[np.arange(len(twice)), np.tile(features, 2)] = np.append(upper[rows, features], lower[rows, features])
        high, low = predict(moved, twice).reshape(2, -1)
        result[rows, features] = high - low
    return result


def _batches(lower: Floats) -> Iterator[tuple[Ints, Ints]]:
    rows, features = np.nonzero(~np.isnan(lower))
    size = max(BATCH_CELLS // (2 * lower.shape[1]), 1)
    for start in range(0, len(rows), size):
        yield rows[start : start + size], features[start : start + size]
