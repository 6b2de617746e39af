"""Distances between tasks' curves of one feature."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.curves import Curves
from mtsim_core.measure.frechet import Polylines, all_pairs
from mtsim_core.measure.grid import Axis, knot_spans, on_knots, on_levels
from mtsim_core.settings import Settings


def curve_distances(curves: Curves, axis: Axis, scale: float, settings: Settings, rows: Ints | None = None) -> Floats:
    """Distances among `curves` (n, points), or from those in `rows` to all; NaN where one is not estimable.

    `scale` is the study's scale of effects, and `settings` are resolved.
    """
    count = len(curves.edges)
    estimable = curves.lengths > 0
    if estimable.all():
        return _among_estimable(curves, axis, scale, settings, rows)
    chosen = estimable if rows is None else estimable[rows]
    result = np.full((len(chosen), count), np.nan)
    if chosen.any():
        kept_rows = None if rows is None else (np.cumsum(estimable) - 1)[rows[chosen]]
        result[np.ix_(chosen, estimable)] = _among_estimable(curves[estimable], axis, scale, settings, kept_rows)
    return result


def _among_estimable(curves: Curves, axis: Axis, scale: float, settings: Settings, rows: Ints | None) -> Floats:
    references = np.arange(len(curves.edges)) if rows is None else rows
    effect_unit = scale if settings.axes == "standardised" else 1.0
    if axis.categorical:
        effects = on_levels(curves, axis)
        return between_levels(effects[references], effects, np.array(axis.shares)) / effect_unit
    lines = comparable_points(curves, axis, scale, settings)
    result = all_pairs(lines, settings) if rows is None else all_pairs(lines[rows], settings, lines)
    if settings.grid == "own":
        # Over two values a curve is one point, and opposite effects would be at distance 0: compare them as levels.
        pooled = dict(zip(axis.knots, axis.shares, strict=True))
        two_valued = curves.lengths == 2
        for values in np.unique(curves.edges[two_valued, :2], axis=0):
            alike = two_valued & (curves.edges[:, :2] == values).all(axis=1)
            shares = np.array([pooled[value] for value in values]) if set(values) <= set(pooled) else np.ones(2)
            ends = curves.effect[:, :2] / effect_unit
            chosen = alike[references]
            result[np.ix_(chosen, alike)] = between_levels(ends[references[chosen]], ends[alike], shares)
    return result


def comparable_points(curves: Curves, axis: Axis, scale: float, settings: Settings) -> Polylines:
    """Estimable numeric curves as the points that Algorithm 1 couples."""
    x_unit, effect_unit = (axis.deviation, scale) if settings.axes == "standardised" else (1.0, 1.0)
    if settings.grid == "common":
        effects, spans = on_knots(curves, axis), knot_spans(curves, axis) if settings.ranges == "shared" else None
        return Polylines(np.array(axis.knots) / x_unit, effects / effect_unit, np.array(axis.shares), spans)
    return Polylines(curves.edges[:, 1:] / x_unit, curves.effect[:, 1:] / effect_unit, curves.share[:, 1:])


def between_levels(references: Floats, others: Floats, shares: Floats) -> Floats:
    """Effects (n, levels), NaN for a level that a task lacks, compared on the levels that both have."""
    result = np.full((len(references), len(others)), np.nan)
    for row, reference in enumerate(references):
        gaps = reference - others
        shared = ~np.isnan(gaps)
        enough = shared.sum(axis=1) >= 2
        weights = shares * shared[enough]
        weights /= weights.sum(axis=1, keepdims=True)
        gaps = np.nan_to_num(gaps[enough])
        gaps -= (weights * gaps).sum(axis=1, keepdims=True)
        result[row, enough] = (weights * np.abs(gaps)).sum(axis=1)
    return result
