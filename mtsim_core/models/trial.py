"""The mixed model against forests, on held-out rows of a sample of the tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from mtsim_core._utils.arrays import Floats, Ints, sample_places
from mtsim_core._utils.parallel import Cores, one_thread
from mtsim_core._utils.wording import counted, percent
from mtsim_core.cohort.tasks import Feature, Schema, Task
from mtsim_core.model_kinds import FEWEST_ROWS, FOR_LONG_RECORDS, FOR_SHORT_RECORDS, MODEL_KINDS
from mtsim_core.models.bootstrap import random_for
from mtsim_core.models.cross_validation import FOLDS, row_keys, units_of
from mtsim_core.models.fit_cache import fitted_on
from mtsim_core.models.mixed import CohortParameters, MixedFit, Options, Rows, fit_mixed, sample_rows
from mtsim_core.models.mixed.inputs import mixed_rows, spline_columns, varies_within_tasks, with_winsorised_targets
from mtsim_core.models.predictor import in_content_order
from mtsim_core.settings import Settings

MOST_COLUMNS, ROUGH_TOLERANCE = 80, 0.01
FEWEST_TASKS, MOST_TASKS, MOST_ROWS = 8, 24, 20_000
FEWEST_FITTED = 4
MOST_ROWS_TRIED = 80_000
"""A task's forest gains from every row, and its errors have heavy tails. The cohort's curves need only `MOST_ROWS`."""
SIGNIFICANCE, WILD_SHARE = 0.05, 0.001
LEAST_GAIN = {FOR_SHORT_RECORDS: 0.05, FOR_LONG_RECORDS: 0.01}
LEAST_SHARED, LEAST_Z = 0.3, 4
"""The correlation of two tasks' residuals on the same rows from which they are taken to share their noise."""


@dataclass(frozen=True)
class Trial:
    tasks: int
    winner: str | None = None
    """None for a tie"""
    gain: float = 0
    """By what share the winner's root mean squared error is lower. Of a 0/1 target, that is the Brier score's root."""
    shared_noise: bool = False

    def __str__(self) -> str:
        if self.shared_noise:
            return "the tasks share their rows and the noise in them, which the mixed model would take for a response"
        tried = f"on held-out rows of {counted(self.tasks, 'task')}"
        if self.winner is None:
            return f"{tried}, neither it nor a random forest for each predicted clearly better"
        loser = MODEL_KINDS[str(MODEL_KINDS[self.winner].rival)].noun
        return f"{tried}, its error was {percent(self.gain)} lower than the {loser}'s"


def rough_fit(rows: Sequence[Rows], features: Sequence[Feature], settings: Settings) -> MixedFit:
    """With one class, and no last fit for bands."""
    used = ~np.all([np.isnan(own.values).all(axis=0) for own in rows], axis=0)
    splines = spline_columns([feature for feature, kept in zip(features, used, strict=True) if kept], MOST_COLUMNS)
    options = Options(spline_columns=splines, classes=False, off_zero=None, tolerance=ROUGH_TOLERANCE)
    options = replace(options, scale=settings.scale, seed=settings.seed)
    return fit_mixed(rows, [feature.categorical for feature in features], options)


def sample_tasks(
    tasks: Sequence[Task], seed: int, most: int = MOST_TASKS, rows: int = MOST_ROWS
) -> tuple[list[Task], list[Rows]]:
    """Few tasks with many rows each, since forests on a part of a task's rows would be worse than the study's."""
    tasks = [in_content_order(tasks[place]) for place in _places([len(task.values) for task in tasks], seed, most)]
    used = varies_within_tasks(tasks)
    return tasks, sample_rows(with_winsorised_targets([mixed_rows(task, used) for task in tasks]), rows, seed)


def _places(sizes: Sequence[int], seed: int, most: int = MOST_TASKS) -> list[int]:
    """Of a sample of the tasks that are long enough for a forest."""
    long = [place for place, size in enumerate(sizes) if size >= min(FEWEST_ROWS, max(sizes))]
    count = int(np.clip(MOST_ROWS / np.mean(np.take(sizes, long)), FEWEST_TASKS, most))
    return [long[place] for place in sample_places(len(long), count, seed)]


def run_trial(
    tasks: Sequence[Task],
    rows: Sequence[Rows],
    schema: Schema,
    settings: Settings,
    cohort: CohortParameters | None = None,
    *,
    cache: Any = None,
) -> Trial:
    """One fold of each task is held out of both models. With no `cohort`, the mixed model is fitted to the others."""
    places = _places([len(own.y) for own in rows], settings.seed)
    units = {place: np.unique(units_of(tasks[place], rows[place].blocks), return_inverse=True)[1] for place in places}
    tested = {
        place: random_for(tasks[place], settings.seed).permutation(own.max() + 1)[own] % FOLDS == 0
        for place, own in units.items()
        if own.any()
    }
    if not tested:
        return Trial(0)
    kept, folds = [rows[place] for place in tested], [own.astype(np.intp) for own in tested.values()]
    with one_thread():
        if cohort is None:
            training = [rows[place].take(~own) for place, own in tested.items()]
            # Whole tasks, since thinned rows would hide the noise that carries over, which the study's fit will see.
            count = max(int(np.cumsum([len(own.y) for own in training]).searchsorted(MOST_ROWS)), FEWEST_FITTED)
            cohort = rough_fit(training[:count], schema.features, settings).cohort
        if _share_noise(kept, cohort):
            return Trial(len(tested), FOR_LONG_RECORDS, shared_noise=True)
        by_mixed = dict(zip(tested, cohort.held_out(kept, folds), strict=True))
    forests = replace(settings, model=FOR_LONG_RECORDS)

    def errors(place: int) -> Floats:
        """(2, units). Each task counts alike, however noisy it is."""
        own, held = rows[place], np.flatnonzero(tested[place])
        task, training = Task("", own.values, own.y), np.flatnonzero(~tested[place])
        forest = fitted_on(training, task, schema, forests, cache)
        squares = (np.array([by_mixed[place][held], forest.predict(own.values[held], held)]) - own.y[held]) ** 2
        return _by_unit(squares, units[place][held]) / (squares.sum() or 1)

    found = sorted(Cores().each(((place, partial(errors, place)) for place in tested), "threads"))
    return _verdict(np.hstack([own for _, own in found]), len(tested))


def _share_noise(rows: Sequence[Rows], cohort: CohortParameters) -> bool:
    """The cohort's curves would learn such noise from the other tasks, even on a row that one task holds out."""
    keys = [pd.Index(row_keys(own.values)) for own in rows]
    if len(np.unique(np.concatenate(keys))) == sum(own.nunique() for own in keys):
        return False
    parts = []
    for own, key, curves in zip(rows, keys, cohort.posterior(cohort.design(rows))[1].coefficients, strict=True):
        left = own.y - cohort.predict(curves, own.values)
        parts.append(pd.Series(left / (np.sqrt(np.mean(left**2)) or 1), key)[~key.duplicated(keep=False)])
    by_row = (residuals := pd.concat(parts)).groupby(level=0)
    products = ((by_row.sum() ** 2).sum() - (residuals**2).sum()) / 2
    pairs = (by_row.size() * (by_row.size() - 1)).sum() / 2
    return bool(pairs and products > max(LEAST_SHARED * pairs, LEAST_Z * np.sqrt(pairs)))


def _by_unit(squares: Floats, units: Ints) -> Floats:
    units = np.unique(units, return_inverse=True)[1]
    return np.array([np.bincount(units, own) for own in squares])


def _verdict(errors: Floats, tasks: int) -> Trial:
    """By a paired t test over the units, which are independent."""
    totals, differences = errors.sum(axis=1), errors[0] - errors[1]
    if not np.ptp(differences):
        return Trial(tasks)
    gain = float(1 - np.sqrt(totals.min() / totals.max()))
    winner, side = ((FOR_SHORT_RECORDS, "less"), (FOR_LONG_RECORDS, "greater"))[totals.argmin()]
    # A few wild errors would else widen the test's standard error more than they add to the lead.
    differences = differences.clip(*np.quantile(differences, [WILD_SHARE, 1 - WILD_SHARE], method="nearest"))
    clear = gain >= LEAST_GAIN[winner] and stats.ttest_1samp(differences, 0, alternative=side).pvalue < SIGNIFICANCE / 2
    return Trial(tasks, winner, gain) if clear else Trial(tasks)
