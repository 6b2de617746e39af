"""Features whose values lie mostly between tasks, measured from each task's own mean.

The mixed model gives every task a curve over the cohort's values. Iceland's would run to China's population.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Ints
from mtsim_core.cohort.cohort import Cohort
from mtsim_core.cohort.tasks import Feature, Task
from mtsim_core.io.column_names import names_times

MOST_WITHIN = 0.15
"""As a share of the feature's variance. It is low, since one bent curve gives centred tasks different slopes."""
ANOTHER_TIME_FROM = 0.98
"""As a correlation with the time within tasks, which an age in whole years still reaches"""


def with_centred_features(cohort: Cohort) -> Cohort:
    """Time is never centred: people who are seen at different ages still share one course of ageing."""
    features, tasks = cohort.schema.features, cohort.tasks
    restarted = {place for task in tasks if task.shift is not None for place in np.flatnonzero(task.shift)}
    chosen = [
        place
        for place, feature in enumerate(features)
        if feature.kind == "number"
        and not (feature.centred or feature.name == cohort.schema.time or names_times(feature.name))
        and place not in restarted
        and _lies_between(*_column(tasks, place))
        and not _is_another_time(tasks, place)
    ]
    if not chosen:
        return cohort
    marked = tuple(
        replace(feature, centred=True, value_labels=()) if place in chosen else feature
        for place, feature in enumerate(features)
    )
    return replace(cohort, schema=replace(cohort.schema, features=marked), tasks=tuple(centred(tasks, marked)))


def centred(tasks: Sequence[Task], features: Sequence[Feature]) -> Sequence[Task]:
    """A patient's periods share one mean, so that a change between them still shows."""
    if not (places := [place for place, feature in enumerate(features) if feature.centred]):
        return tasks
    values = np.concatenate([task.values for task in tasks])
    for place in places:
        column, whose = _column(tasks, place)
        # From the lowest first, so that a constant gives exact zeros and no rounding error to draw a curve over.
        column -= column.groupby(whose).transform("min")
        values[:, place] = column - column.groupby(whose).transform("mean")
    parts = np.split(values, np.cumsum([len(task.values) for task in tasks])[:-1])
    return [replace(task, values=own) for task, own in zip(tasks, parts, strict=True)]


def _column(tasks: Sequence[Task], place: int) -> tuple[pd.Series, Ints]:
    """One feature over all rows, and whose each row is."""
    whose = pd.factorize(pd.Index([task.whose or task.name for task in tasks]))[0]
    column = pd.Series(np.concatenate([task.values[:, place] for task in tasks]))
    return column, whose.repeat([len(task.values) for task in tasks])


def _lies_between(column: pd.Series, whose: Ints) -> bool:
    """In its ranks too, or one outlying task would decide it. Most tasks must have more than one value."""
    by_task = column.groupby(whose)
    degrees = (by_task.count() - 1).clip(0)
    if 2 * (by_task.max() > by_task.min()).sum() <= (degrees > 0).sum():
        return False

    def mostly_between(values: pd.Series) -> bool:
        return (values.groupby(whose).var() * degrees).sum() < MOST_WITHIN * values.var() * degrees.sum()

    return mostly_between(column) and mostly_between(column.rank())


def second_times(cohort: Cohort) -> list[int]:
    """Those beside a feature of time. They would take a share of its slope, and of how tasks differ in that."""
    schema, tasks = cohort.schema, cohort.tasks
    if schema.time not in [feature.name for feature in schema.features]:
        return []
    numbers = (
        place for place, each in enumerate(schema.features) if each.kind == "number" and each.name != schema.time
    )
    return [place for place in numbers if _is_another_time(tasks, place)]


def _is_another_time(tasks: Sequence[Task], place: int) -> bool:
    """Such as an age beside the years of follow-up. From its own mean, it would give away when a record ends."""
    if not all(task.has_time for task in tasks):
        return False
    column, whose = _column(tasks, place)
    both = pd.DataFrame({"value": column, "time": np.concatenate([np.asarray(task.times) for task in tasks])}).dropna()
    return bool(abs((both - both.groupby(whose[both.index]).transform("mean")).corr().iloc[0, 1]) >= ANOTHER_TIME_FROM)
