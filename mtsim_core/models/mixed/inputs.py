"""A cohort's tasks as the mixed model takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.cohort.table_checks import find_outlying
from mtsim_core.cohort.tasks import Feature, Task
from mtsim_core.limits import MEGABYTE
from mtsim_core.models.bootstrap import random_for
from mtsim_core.models.cross_validation import FOLDS
from mtsim_core.models.mixed import MixedFit, Rows

MOST_SPLINE_COLUMNS = 6
COLUMNS_AIMED_AT = 120
COPIES_OF_THE_GRAMS = 6


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some of a task's rows, each with its fold and its prediction from the other folds."""

    rows: Rows
    folds: Ints
    predictions: Floats


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """The mixed model, with the tasks and rows on which it tests whether tasks differ."""

    tasks: Sequence[Task]
    rows: Sequence[Rows]
    fit: MixedFit
    held_out: Sequence[HeldOut] | None = None
    """None where it was fitted only for those tests, and the study is another model's"""


def fewest_columns(features: Sequence[Feature]) -> int:
    """The intercept, a straight line for each number, and one column less than its levels for each category."""
    return 1 + sum(len(feature.levels) - 1 if feature.levels else 1 for feature in features)


def spline_columns(features: Sequence[Feature], aim: int = COLUMNS_AIMED_AT) -> int:
    """Fewer among many features, since a step of the fit grows with the cube of the columns."""
    numbers = sum(not feature.categorical for feature in features)
    return int(np.clip(1 + (aim - fewest_columns(features)) // max(numbers, 1), 1, MOST_SPLINE_COLUMNS))


def megabytes_needed(tasks: int, features: Sequence[Feature], more_columns: int = 0) -> int:
    bends = (spline_columns(features) - 1) * sum(not feature.categorical for feature in features)
    return COPIES_OF_THE_GRAMS * 8 * tasks * (fewest_columns(features) + bends + more_columns) ** 2 // MEGABYTE


def varies_within_tasks(tasks: Sequence[Task]) -> Bools:
    """For each feature. One that does not cannot be told from the tasks' intercepts."""
    return np.any([np.fmin.reduce(task.values) < np.fmax.reduce(task.values) for task in tasks], axis=0)


def mixed_rows(task: Task, used: Bools) -> Rows:
    """Its rows that have a target and no blank for a feature of time, blank in the features that are not `used`."""
    assert task.y is not None
    blocks = np.arange(len(task.y)) if task.blocks is None else task.blocks
    values = task.values if used.all() else np.where(used, task.values, np.nan)
    rows = Rows(values, task.y, blocks, task.times, task.has_time)
    kept = ~np.isnan(task.y)
    if task.has_time and task.times is not None:
        # Without its term of time, a row's whole trend would pass for noise that is skewed and carries over.
        dated = kept & ~(np.isnan(task.times) & np.isnan(task.values[:, used]).any(axis=1))
        kept = dated if dated.any() else kept
    if task.has_copies:  # they would leave no noise within their block
        kept &= ~pd.DataFrame(np.column_stack([task.values, task.y, blocks])).duplicated().to_numpy()
    return rows if kept.all() else rows.take(np.flatnonzero(kept))


def with_winsorised_targets(tasks: list[Rows]) -> list[Rows]:
    """An outlying target counts as the nearest ordinary one, or it would set the scale of every test."""
    y, sizes = np.concatenate([task.y for task in tasks]), [len(task.y) for task in tasks]
    outlying, low, high = find_outlying(y, np.arange(len(tasks)).repeat(sizes))
    if not len(outlying):
        return tasks
    y[outlying] = y[outlying].clip(low, high)
    parts = np.split(y, np.cumsum(sizes)[:-1])
    return [replace(task, y=own) for task, own in zip(tasks, parts, strict=True)]


def visit_folds(task: Task, rows: Rows, seed: int) -> Ints:
    """Rows of one block stay together. Tasks draw apart, or one fold would hold everybody's first visit."""
    visits = np.unique(rows.blocks, return_inverse=True)[1]
    return (random_for(task, seed).permutation(visits.max() + 1) % FOLDS)[visits]
