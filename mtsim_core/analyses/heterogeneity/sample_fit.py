"""The pooled model on a sample of the rows, which tests whether tasks differ where another model ran."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtsim_core._utils.arrays import Bools
from mtsim_core.cohort.tasks import Feature, Task
from mtsim_core.explain.cross_validation import labelled_rows
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.pooled.inputs import (
    fewest_columns,
    pooled_rows,
    spline_columns,
    varies_within_tasks,
    with_tame_targets,
)
from mtsim_core.models.ordering import in_content_order
from mtsim_core.pooled import Options, PooledFit, Rows, fit_pooled, sample_rows
from mtsim_core.results.study_data import StudyData

MOST_TASKS, MOST_ROWS, MOST_COLUMNS, MOST_FEATURES = 300, 40_000, 80, 30
ROUGH_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class SampleFit:
    tasks: Sequence[Task]
    rows: Sequence[Rows]
    fit: PooledFit


def fit_sample(context: FitContext, data: StudyData) -> SampleFit | None:
    """None where fewer than two tasks have a target."""
    seed, named = context.settings.seed, set(data.tasks)
    tasks = [task for task in context.cohort.tasks if task.name in named and len(labelled_rows(task)) >= 2]
    if len(tasks) < 2:
        return None
    tasks = [
        with_products(in_content_order(tasks[place]), data) for place in sample_places(len(tasks), MOST_TASKS, seed)
    ]
    features = [Feature(each.name) if each.source == "interaction" else each for each in data.features]
    used = _weightiest(data, features, varies_within_tasks(tasks))
    rows = sample_rows(with_tame_targets([pooled_rows(task, used) for task in tasks]), MOST_ROWS, seed)
    splines = spline_columns([feature for feature, kept in zip(features, used, strict=True) if kept], MOST_COLUMNS)
    options = Options(spline_columns=splines, classes=False, off_zero=None, tolerance=ROUGH_TOLERANCE, seed=seed)
    return SampleFit(tasks, rows, fit_pooled(rows, [feature.categorical for feature in features], options))


def with_products(task: Task, data: StudyData) -> Task:
    """An interaction is tested as the product of its two features."""
    products = [
        np.prod([task.values[:, feature] - data.axes[feature].mean for feature in interaction.features], axis=0)
        for interaction in data.interactions
    ]
    return replace(task, values=np.column_stack([task.values, *products])) if products else task


def _weightiest(data: StudyData, features: Sequence[Feature], varying: Bools) -> Bools:
    """As many of the `varying` features as a quick fit takes."""
    chosen: list[int] = []
    for feature in np.argsort(-data.importances.mean(axis=0), kind="stable"):
        fits = fewest_columns([features[place] for place in (*chosen, feature)]) <= 2 * MOST_COLUMNS
        if varying[feature] and fits and len(chosen) < MOST_FEATURES:
            chosen.append(feature)
    return np.isin(np.arange(len(varying)), chosen)


def sample_places(count: int, most: int, seed: int) -> list[int]:
    return sorted(np.random.default_rng(seed).permutation(count)[:most].tolist())
