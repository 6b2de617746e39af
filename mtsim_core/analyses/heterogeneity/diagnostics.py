"""What every study with a target learns from a second look at its rows: whether tasks differ, and whether the other
kind of model would predict better. Both work on samples, so that they add little to a long run.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core._utils.wording import counted, percent
from mtsim_core.check import Check
from mtsim_core.cohort.tasks import Task
from mtsim_core.explain.cross_validation import labelled_rows
from mtsim_core.fitting.cohort_model import CohortModel
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.pooled.inputs import (
    fewest_columns,
    pooled_rows,
    spline_columns,
    varies_within_tasks,
    visit_folds,
)
from mtsim_core.fitting.pooled.model import PooledModel
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.models.builtin.model import BuiltinModel
from mtsim_core.models.ordering import in_content_order
from mtsim_core.parallel.local import one_thread
from mtsim_core.pooled import Options, fit_pooled, sample_rows
from mtsim_core.results.study_data import StudyData

MOST_TASKS, MOST_ROWS, MOST_COLUMNS, MOST_FEATURES = 300, 40_000, 80, 30
TASKS_COMPARED, MOST_ROWS_OF_A_FOREST = 12, 400
LEAST_GAIN, SIGNIFICANCE = 0.1, 0.025
ROUGH_TOLERANCE = 0.01


def with_diagnostics(context: FitContext, data: StudyData, model: CohortModel | None) -> StudyData:
    context.progress("Testing whether tasks differ", 0, 1)
    with one_thread():
        if isinstance(model, PooledModel):
            return replace(data, checks=(*data.checks, *_try_forests(context, model)))
        return _try_pooled(context, data)


def _try_pooled(context: FitContext, data: StudyData) -> StudyData:
    seed, named = context.settings.seed, set(data.tasks)
    tasks = [task for task in context.cohort.tasks if task.name in named and len(labelled_rows(task)) >= 2]
    if len(tasks) < 2:
        return data
    tasks = [in_content_order(tasks[place]) for place in _some(len(tasks), MOST_TASKS, seed)]
    used = _weightiest(data, varies_within_tasks(tasks))
    rows = sample_rows([pooled_rows(task, used) for task in tasks], MOST_ROWS, seed)
    splines = spline_columns([feature for feature, kept in zip(data.features, used, strict=True) if kept], MOST_COLUMNS)
    options = Options(spline_columns=splines, classes=False, off_zero=None, tolerance=ROUGH_TOLERANCE, seed=seed)
    fit = fit_pooled(rows, context.cohort.schema.categorical, options)
    data = replace(data, heterogeneity=fit.heterogeneity)

    losses = [data.summaries[data.task_index(task.name)].loss for task in tasks]
    if (
        context.settings.model != "forest"
        or context.catalogue.candidates
        or any(loss and loss.basis == "supplied" for loss in losses)
    ):
        return data
    folds = [visit_folds(task, own, seed) for task, own in zip(tasks, rows, strict=True)]
    pooled = [
        np.mean((own.y - predicted) ** 2) for own, predicted in zip(rows, fit.cohort.held_out(rows, folds), strict=True)
    ]
    forests = [loss.value ** (1 if loss.squared else 2) if loss else np.nan for loss in losses]
    checks = _better_model(np.array(forests), np.array(pooled), "The pooled model", "forests", "pooled")
    return replace(data, checks=(*data.checks, *checks))


def _weightiest(data: StudyData, varying: Bools) -> Bools:
    """As many of the `varying` features as a quick fit takes."""
    chosen: list[int] = []
    for feature in np.argsort(-data.importances.mean(axis=0), kind="stable"):
        fits = fewest_columns([data.features[place] for place in (*chosen, feature)]) <= 2 * MOST_COLUMNS
        if varying[feature] and fits and len(chosen) < MOST_FEATURES:
            chosen.append(feature)
    return np.isin(np.arange(len(varying)), chosen)


def _try_forests(context: FitContext, model: PooledModel) -> Sequence[Check]:
    """Only where forests would keep most of the tasks."""
    long = [held_out for held_out in model.held_out if len(held_out.folds) >= FEWEST_ROWS and held_out.folds.any()]
    if 2 * len(long) <= len(model.held_out):
        return []
    settings, errors = replace(context.settings, model="forest"), []
    for place in _some(len(long), TASKS_COMPARED, settings.seed):
        rows, tested = long[place].rows, long[place].folds == 0
        training = np.random.default_rng(settings.seed).permutation(np.flatnonzero(~tested))[:MOST_ROWS_OF_A_FOREST]
        forest = BuiltinModel(Task("", rows.values, rows.y), context.cohort.schema, settings, training)
        both = long[place].predictions[tested], forest.predict(rows.values[tested], np.flatnonzero(tested))
        errors.append(np.mean((np.array(both) - rows.y[tested]) ** 2, axis=1))
    pooled, forests = np.transpose(errors)
    return _better_model(pooled, forests, "Forests", "the pooled model", "forest")


def _better_model(present: Floats, other: Floats, other_name: str, present_name: str, kind: str) -> list[Check]:
    """From each task's mean squared error under the model that ran, and under the other."""
    known = (present > 0) & (other > 0)
    logs = np.log(other[known] / present[known])
    if len(logs) < 2 or (gain := 1 - np.sqrt(other[known].sum() / present[known].sum())) < LEAST_GAIN:
        return []
    if logs.mean() + stats.t.isf(SIGNIFICANCE, len(logs) - 1) * logs.std(ddof=1) / np.sqrt(len(logs)) >= 0:
        return []
    message = (
        f"{other_name} would predict better than {present_name}: on held-out rows of {counted(len(logs), 'task')}, "
        f"the error is {percent(gain)} lower."
    )
    return [Check("better_model", message, f"Run the study again with the model '{kind}'.")]


def _some(count: int, most: int, seed: int) -> list[int]:
    return sorted(np.random.default_rng(seed).permutation(count)[:most].tolist())
