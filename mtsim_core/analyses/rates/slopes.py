"""Each task's rate: the slope of the straight line that best fits its curve, over its own rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.rates.courses import own_masses, task_courses
from mtsim_core.analyses.rates.features import choose_feature, time_feature
from mtsim_core.analyses.rates.own_levels import own_levels
from mtsim_core.reporting.tables import task_index
from mtsim_core.study.distances import sampled_tasks
from mtsim_core.study.naming import with_outlying_value
from mtsim_core.study.resamples import LEVEL
from mtsim_core.study.result import StudyData

LEAST_OVERLAP = 0.5
TASKS_AT_ONCE = 500


@dataclass(frozen=True, eq=False)
class Slopes:
    """In the target's units for one unit of the feature. NaN where it cannot be told."""

    estimate: Floats
    low: Floats
    high: Floats
    draws: Floats | None
    """(draws, tasks): from the posterior, or from resamples"""
    posterior: bool

    @property
    def unclear(self) -> Bools:
        """Where the interval holds 0, so that no page may claim a direction."""
        return (self.low < 0) & (self.high > 0)


@memoize
def task_rates(data: StudyData, feature: int) -> Slopes:
    if (own := own_levels(data, feature)) is None:
        return curve_slopes(data, feature)
    # One outlying value of the feature, such as a mistyped time, would set the task's slope by itself.
    told = ~np.isin(data.tasks, list(with_outlying_value(data, data.feature_names[feature])))
    estimate, draws = (np.where(told, each, np.nan) for each in (own.rates[:, feature], own.draws[:, :, feature]))
    # Near a bound the posterior is skewed. These plotting positions cover as they should with any number of draws.
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0, method="weibull")
    return Slopes(estimate, np.minimum(low, estimate), np.maximum(high, estimate), draws, True)


def is_total(data: StudyData, feature: int) -> bool:
    """Whether its rates are the whole change, and not that while the other features stay the same."""
    own = own_levels(data, feature)
    return len(data.model_features) == 1 or bool(own and own.total and feature == time_feature(data))


def curve_slopes(
    data: StudyData, feature: int, start: float = -np.inf, stop: float = np.inf, scores: Floats | None = None
) -> Slopes:
    """Of the stored curves, or of `scores` on their edges, between two values of the feature.

    The doubt is that of the curves' resamples.
    """
    curves = data.curves[:, feature]
    masses = own_masses(data, feature) * ((curves.edges >= start) & (curves.edges <= stop))
    masses[(np.count_nonzero(masses, axis=1) < 2) | (data.mixed.one_visit if data.mixed else False)] = np.nan
    x = np.nan_to_num(curves.edges)
    x = x - (np.vecdot(masses, x) / masses.sum(axis=1))[:, None]
    weights = masses * x / np.vecdot(masses, x**2)[:, None]
    own = np.vecdot(weights, np.nan_to_num(curves.effect))
    estimate = own if scores is None else np.vecdot(weights, np.nan_to_num(scores))
    if data.resamples is None:
        return Slopes(estimate, estimate + np.nan, estimate + np.nan, None, False)
    draws = np.vecdot(weights, np.nan_to_num(data.resamples.effect[:, :, feature]))
    draws[:, ~np.array(data.resamples.validated)] = np.nan
    # About the fit itself and not the draws' mean, since a forest follows single rows that its refits average out.
    margin = stdtrit(len(draws) - 1, (1 + LEVEL) / 2) * np.sqrt(((draws - own) ** 2).sum(axis=0) / (len(draws) - 1))
    return Slopes(estimate, estimate - margin, estimate + margin, draws + (estimate - own), data.has_posterior)


@memoize
def percentiles(data: StudyData, feature: int) -> Floats:
    """From 0 to 100, each task's slope among the cohort's over that task's range, since a bent course is steeper in
    some places for everybody. A task of the cohort counts if it has a curve over half of that range."""
    courses, told = task_courses(data, feature), ~np.isnan(task_rates(data, feature).estimate)
    known = told & ~data.is_new & np.isin(np.arange(len(told)), sampled_tasks(data))
    peers, found = np.flatnonzero(sure if (sure := known & ~data.too_few).any() else known), np.full(len(told), np.nan)
    for tasks in np.array_split(np.arange(len(told)), 1 + len(told) // TASKS_AT_ONCE):
        masses = courses.masses[tasks]
        x = courses.x - courses.x[masses.argmax(axis=1), None]
        with np.errstate(divide="ignore", invalid="ignore"):
            total, squares, slopes = _lines(masses, x, courses.scores[peers].T, np.matmul)
            whole, spread, own = _lines(masses, x, courses.scores[tasks], partial(np.vecdot, keepdims=True))
            counted = (peers != tasks[:, None]) & (total >= LEAST_OVERLAP * whole) & (squares > 1e-9 * spread)
            tied, others = np.abs(own - slopes) <= 1e-9 * data.scale / np.ptp(courses.x), counted.sum(axis=1)
            ranks = (np.where(tied, 0.5, own > slopes) * counted).sum(axis=1)
            found[tasks] = np.where((others > 0) & (spread[:, 0] > 0), 100 * (ranks + 0.5) / (others + 1), np.nan)
    return np.where(told, found, np.nan)


def _lines(masses: Floats, x: Floats, scores: Floats, summed: Callable[..., Floats]) -> tuple[Floats, Floats, Floats]:
    """Where the `scores` are known: the mass, the sum of squares of `x`, and their least-squares slope."""
    known, scores = 1.0 * ~np.isnan(scores), np.nan_to_num(scores)
    total, first = summed(masses, known), summed(masses * x, known)
    squares = summed(masses * x**2, known) - first**2 / total
    return total, squares, (summed(masses * x, scores) - first / total * summed(masses, scores)) / squares


def rates_table(data: StudyData, name: str | None = None) -> pd.DataFrame:
    rates = task_rates(data, feature := choose_feature(data, name))
    columns = {"estimate": rates.estimate, "low": rates.low, "high": rates.high}
    return pd.DataFrame({**columns, "percentile": percentiles(data, feature)}, task_index(data))
