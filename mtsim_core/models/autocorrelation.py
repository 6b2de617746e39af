"""Noise that carries over from one visit to the next, and the stretches of visits that are therefore kept together.

A model of one task learns such noise by heart. A held-out visit would then be predicted from its neighbours, and a
resample of single visits would vary too little. A visit is a block here, or a row where there are no blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.linalg import orth

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools, Floats, Ints, sample_places
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.cohort import Cohort
from mtsim_core.cohort.tasks import Task
from mtsim_core.models.cross_validation import FOLDS, labelled_rows
from mtsim_core.models.mixed.basis import Basis

FEWEST_VISITS = 2 * FOLDS
MOST_TASKS, MOST_ROWS, MOST_ROWS_OF_A_TASK = 100, 12_000, 1500
MOST_FEATURES, SPLINE_COLUMNS, MOST_COLUMNS = 20, 6, 120
VISITS_FOR_A_COLUMN = 6
LEAST_Z, LEAST_CORRELATION = 3.5, 0.1
CORRELATIONS, SIMULATIONS = np.array([0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95]), 8
CORRELATION_TIMES = 3
"""The length of a stretch. Under AR(1) noise, a resample of such stretches has five sixths of the true variance."""


@dataclass(frozen=True, eq=False)
class Series:
    """One task's first visits in order of time."""

    values: Floats
    y: Floats
    starts: Ints
    """The first row of each visit"""
    runs: Ints
    """For each visit. Only within a run does the order tell the time."""

    def by_visit(self, columns: Floats) -> Floats:
        """Each visit's mean, less the mean of them all."""
        means = np.add.reduceat(columns, self.starts) / np.diff(self.starts, append=len(columns))[:, None]
        return means - means.mean(axis=0)


@dataclass(frozen=True, eq=False)
class Residuals:
    values: Floats
    """(visits, 1)"""
    span: Floats
    """An orthonormal basis of what was fitted to this task alone"""
    runs: Ints

    def products(self, lag: int, values: Floats | None = None) -> Floats:
        """Of residuals that lie `lag` apart, in units of the noise. Under independent noise their mean is 0."""
        span, left = self.span, self.values if values is None else _without(self.span, values)
        left = left / np.sqrt((left**2).sum(axis=0) / (len(left) - span.shape[1]))
        # Fitting makes two residuals negatively correlated, by their entry of the hat matrix.
        found = left[lag:] * left[:-lag] + np.vecdot(span[lag:], span[:-lag])[:, None]
        return found[self.runs[lag:] == self.runs[:-lag]]


def with_stretches(cohort: Cohort, seed: int) -> tuple[Cohort, Check | None]:
    """One length serves all tasks, since a single task's residuals say little about it."""
    timed = [task for task in cohort.tasks if task.times is not None and len(labelled_rows(task)) >= FEWEST_VISITS]
    if not timed:
        return cohort, None
    rows = min(float(np.mean([len(task.values) for task in timed])), MOST_ROWS_OF_A_TASK)
    sample = (
        _series(timed[place]) for place in sample_places(len(timed), min(int(MOST_ROWS / rows), MOST_TASKS), seed)
    )
    series = [own for own in sample if len(own.starts) >= FEWEST_VISITS and (np.diff(own.runs) == 0).any()]
    fits = _residuals(series, cohort.schema.categorical) if series else []
    if not (correlations := _autocorrelations(fits)):
        return cohort, None
    first = _unbiased(correlations[0], fits)
    length = round(CORRELATION_TIMES * max((1 + first) / (1 - first), 1 + 2 * sum(correlations)))
    tasks = tuple(_cut(task, length, first) for task in cohort.tasks)
    along, longest = "visit" if timed[0].has_time else "row", max(len(own.starts) for own in series)
    message = (
        f"The noise carries over from one {along} to the next, with a correlation of about {first:.1f}. Stretches "
        f"of about {min(length, longest // FOLDS):,} {along}s therefore count as one visit."
    )
    return replace(cohort, tasks=tasks), check_catalogue.NOISE_CARRIES_OVER(message)


def _visits(task: Task) -> Ints:
    """Each row's visit, numbered in order of time. Those with no time come last."""
    assert task.times is not None
    times = np.nan_to_num(task.times, nan=np.inf)
    keys = times if task.blocks is None else task.blocks
    visits = np.unique(keys, return_inverse=True)[1]
    first = np.full(visits.max() + 1, np.inf)
    np.minimum.at(first, visits, times)
    return first.argsort(kind="stable").argsort()[visits]


def _series(task: Task) -> Series:
    task = replace(task, frame=None).take(labelled_rows(task))
    visits = _visits(task)
    rows = visits.argsort(kind="stable")[:MOST_ROWS_OF_A_TASK]
    values, y = task.values[rows], np.asarray(task.y)[rows]
    starts = np.flatnonzero(np.diff(visits[rows], prepend=-1))
    runs = np.zeros(len(y), np.intp) if task.has_time else _unsorted_runs(values[starts], y[starts])
    return Series(values, y, starts, runs[: len(starts)])


def _unsorted_runs(values: Floats, y: Floats) -> Ints:
    """The runs of rows that tie in every column by which the table is sorted. Nothing follows a sorted target."""
    steps, tied = np.nan_to_num(np.diff(np.column_stack([values, y]), axis=0)), np.ones(len(y) - 1, bool)
    while (keys := (steps[tied] > 0).any(axis=0) != (steps[tied] < 0).any(axis=0)).any():
        tied &= ~steps[:, keys].any(axis=1) & ~keys[-1]
    return np.append(0, np.cumsum(~tied))


def _autocorrelations(fits: Sequence[Residuals]) -> list[float]:
    """At lags 1, 2, ..., while they stay above chance. Empty where the noise is independent."""
    found: list[float] = []
    for lag in range(1, max((len(own.values) for own in fits), default=0) // FOLDS + 1):
        products = np.concatenate([own.products(lag) for own in fits])
        chance = np.linalg.norm(products) * (1 if found else LEAST_Z)
        if products.sum() <= max(chance, LEAST_CORRELATION * len(products)):
            break
        found.append(float(products.mean()))
    return found


def _unbiased(observed: float, fits: Sequence[Residuals]) -> float:
    """The AR(1) noise that would leave such residuals. A task's own curves take up much of a slow drift."""
    random, products = np.random.default_rng(0), []
    for own in fits:
        noise = random.normal(size=(len(own.values), 1, SIMULATIONS)).repeat(len(CORRELATIONS), axis=1)
        noise[0] /= np.sqrt(1 - CORRELATIONS[:, None] ** 2)
        for earlier, later in pairwise(noise):
            later += CORRELATIONS[:, None] * earlier
        products.append(own.products(1, noise.reshape(len(noise), -1)))
    expected = np.concatenate(products).reshape(-1, len(CORRELATIONS), SIMULATIONS).mean(axis=(0, 2))
    return float(np.interp(observed, np.maximum.accumulate(expected), CORRELATIONS))


def _residuals(series: Sequence[Series], categorical: Sequence[bool]) -> list[Residuals]:
    """From the cohort's curves, and each task's own on the few columns where tasks differ most. None that are 0."""
    used = _most_related(series)
    pooled = np.concatenate([own.values[:, used] for own in series])
    basis = Basis.of(pooled, np.compress(used, categorical).tolist(), SPLINE_COLUMNS)
    columns = np.split(basis(pooled)[:, 1 : 1 + MOST_COLUMNS], np.cumsum([len(own.y) for own in series])[:-1])
    tables = [own.by_visit(np.column_stack([z, own.y])) for own, z in zip(series, columns, strict=True)]
    pairs = zip(tables, _less_the_cohorts(tables), strict=True)
    order = np.argsort(-np.sum([_squared_correlations(own[:, :-1], left) for own, left in pairs], 0), kind="stable")
    spans = [orth(np.c_[np.ones(len(own)), own[:, order[: len(own) // VISITS_FOR_A_COLUMN]]], 1e-8) for own in tables]
    lefts = _less_the_cohorts(list(map(_without, spans, tables)))
    return [
        Residuals(left[:, None], span, own.runs)
        for own, left, span in zip(series, lefts, spans, strict=True)
        if left.std() > 1e-6 * own.y.std() and np.ptp(own.y)
    ]


def _less_the_cohorts(tables: Sequence[Floats]) -> list[Floats]:
    """Each table's last column, less one regression on the others for all tables."""
    whole = np.concatenate(tables)
    gram = whole.T @ whole
    shared = np.linalg.pinv(gram[:-1, :-1], rtol=1e-10, hermitian=True) @ gram[:-1, -1]
    return [own[:, -1] - own[:, :-1] @ shared for own in tables]


def _without(span: Floats, columns: Floats) -> Floats:
    return columns - span @ (span.T @ columns)


def _most_related(series: Sequence[Series]) -> Bools:
    related = sum(_squared_correlations(own.values, own.y) for own in series)
    return np.argsort(-related, kind="stable").argsort() < MOST_FEATURES


def _squared_correlations(columns: Floats, y: Floats) -> Floats:
    means = np.nansum(columns, axis=0) / (~np.isnan(columns)).sum(axis=0).clip(1)
    columns, y = np.nan_to_num(columns - means), y - y.mean()
    return (y @ columns) ** 2 / ((columns**2).sum(axis=0) * (y @ y)).clip(1e-300)


def _cut(task: Task, length: int, correlation: float) -> Task:
    """Into a stretch for each fold at least. Each cut falls at the widest gap nearby, so that repeats stay together."""
    if task.times is None or (visits := _visits(task)).max() + 1 < FEWEST_VISITS:
        return task
    firsts = np.unique(visits, return_index=True)[1]
    where = np.nan_to_num(task.times[firsts, None] if task.has_time else task.values[firsts])
    gaps = np.abs(np.diff(where, axis=0) / where.std(axis=0).clip(1e-300)).sum(axis=1).round(9)
    count = max(-(-len(firsts) // length), FOLDS)
    even = np.arange(1, count) * len(firsts) // count
    nearby = even[:, None] + ([0, -1, 1] if len(firsts) >= 3 * count else [0])
    cuts = nearby[np.arange(count - 1), gaps[nearby - 1].argmax(axis=1)]
    of_neighbours = correlation ** (len(firsts) / count)
    return replace(task, stretches=cuts.searchsorted(visits, "right"), stretch_correlation=2 / count * of_neighbours)
