"""The knots on which all tasks' curves of one feature are compared."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.curves import Curves


@dataclass(frozen=True)
class Axis:
    """One feature over the rows of all tasks together. A categorical feature's knots are its level codes."""

    knots: tuple[float, ...]
    shares: tuple[float, ...]
    mean: float
    deviation: float
    categorical: bool


def pooled_axis(pooled: Floats, bins: int, categorical: bool, *, robust: bool = False) -> Axis:
    """The mean and deviation of a `robust` one do not hang on a few wild values."""
    values = pooled[~np.isnan(pooled)]
    if not len(values):
        return Axis((), (), 0.0, 1.0, categorical)
    values.sort()
    knots, shares = _knots(values, len(values) if categorical else bins)
    if robust:
        values.clip(*fences(values), out=values)
    return Axis(
        tuple(knots.tolist()), tuple(shares.tolist()), float(values.mean()), float(values.std()) or 1.0, categorical
    )


def fences(ordered: Floats) -> tuple[float, float]:
    """Three times the width of the middle 90% of the sorted values, beyond each end of it."""
    low, high = ordered[[len(ordered) // 20, -1 - len(ordered) // 20]].tolist()
    return (low - 3 * (high - low), high + 3 * (high - low)) if low < high else (-np.inf, np.inf)


def _knots(values: Floats, bins: int) -> tuple[Floats, Floats]:
    knots, counts = np.unique(values, return_counts=True)
    if len(knots) <= bins:
        return knots, counts / len(values)
    picks = np.quantile(values, (np.arange(bins) + 0.5) / bins, method="inverted_cdf")
    knots, counts = np.unique(picks, return_counts=True)
    if len(knots) > 1:
        return knots, counts / bins
    # On one knot every centred curve is 0, so the rare rows get knots of their own.
    rest = values[values != knots[0]]
    rest_knots, rest_shares = _knots(rest, bins)
    rare = len(rest) / len(values)
    knots, shares = np.append(knots, rest_knots), np.append(1 - rare, rare * rest_shares)
    order = np.argsort(knots)
    return knots[order], shares[order]


def on_knots(curves: Curves, axis: Axis) -> Floats:
    """Estimable curves (n, points) interpolated onto the knots, flat beyond their range, and centred again."""
    knots = np.array(axis.knots)
    lower = np.minimum((curves.edges[:, 1:, None] < knots).sum(axis=1), curves.lengths[:, None] - 2)
    rows = np.arange(len(lower))[:, None]
    left, right = curves.edges[rows, lower], curves.edges[rows, lower + 1]
    along = np.clip((knots - left) / (right - left), 0, 1)
    effects = (1 - along) * curves.effect[rows, lower] + along * curves.effect[rows, lower + 1]
    return effects - (effects * axis.shares).sum(axis=1, keepdims=True)


def knot_spans(curves: Curves, axis: Axis) -> Ints:
    """For estimable curves (n, points): the first knot within each one's range, and the one after the last."""
    knots, last = np.array(axis.knots), np.fmax.reduce(curves.edges, axis=1)
    return np.column_stack([knots.searchsorted(curves.edges[:, 0]), knots.searchsorted(last, "right")])


def on_levels(curves: Curves, axis: Axis) -> Floats:
    """Categorical curves (n, points) as (n, levels), NaN for a level that a task lacks."""
    effects = np.full((len(curves.edges), len(axis.knots)), np.nan)
    curve, point = np.nonzero(~np.isnan(curves.edges))
    effects[curve, np.searchsorted(axis.knots, curves.edges[curve, point])] = curves.effect[curve, point]
    return effects
