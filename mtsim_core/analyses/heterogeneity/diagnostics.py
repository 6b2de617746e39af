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
from mtsim_core.fitting.context import Job
from mtsim_core.fitting.pooled.inputs import (
    fewest_columns,
    pooled_rows,
    spline_columns,
    varies_within_tasks,
    visit_folds,
)
from mtsim_core.fitting.pooled.model import PooledModel
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.models.builtin.model import FittedModel
from mtsim_core.models.ordering import in_content_order
from mtsim_core.parallel.local import one_thread
from mtsim_core.pooled import Options, fit_pooled, sample_rows
from mtsim_core.results.study_data import Record

MOST_TASKS, MOST_ROWS, MOST_COLUMNS, MOST_FEATURES = 300, 40_000, 80, 30
TASKS_COMPARED, MOST_ROWS_OF_A_FOREST = 12, 400
LEAST_GAIN, SIGNIFICANCE = 0.1, 0.025
ROUGH_TOLERANCE = 0.01


def with_diagnostics(job: Job, record: Record, model: CohortModel | None) -> Record:
    job.progress("Testing whether tasks differ", 0, 1)
    with one_thread():
        if isinstance(model, PooledModel):
            return replace(record, checks=(*record.checks, *_try_forests(job, model)))
        return _try_pooled(job, record)


def _try_pooled(job: Job, record: Record) -> Record:
    seed, named = job.settings.seed, set(record.tasks)
    tasks = [task for task in job.cohort.tasks if task.name in named and len(labelled_rows(task)) >= 2]
    if len(tasks) < 2:
        return record
    tasks = [in_content_order(tasks[place]) for place in _some(len(tasks), MOST_TASKS, seed)]
    used = _weightiest(record, varies_within_tasks(tasks))
    rows = sample_rows([pooled_rows(task, used) for task in tasks], MOST_ROWS, seed)
    splines = spline_columns(
        [feature for feature, kept in zip(record.features, used, strict=True) if kept], MOST_COLUMNS
    )
    options = Options(spline_columns=splines, classes=False, off_zero=None, tolerance=ROUGH_TOLERANCE, seed=seed)
    fit = fit_pooled(rows, job.cohort.schema.categorical, options)
    record = replace(record, heterogeneity=fit.heterogeneity)

    losses = [record.summaries[record.task_index(task.name)].loss for task in tasks]
    if (
        job.settings.model != "forest"
        or job.catalogue.offers
        or any(loss and loss.basis == "supplied" for loss in losses)
    ):
        return record
    folds = [visit_folds(task, own, seed) for task, own in zip(tasks, rows, strict=True)]
    pooled = [
        np.mean((own.y - predicted) ** 2) for own, predicted in zip(rows, fit.cohort.held_out(rows, folds), strict=True)
    ]
    forests = [loss.value ** (1 if loss.squared else 2) if loss else np.nan for loss in losses]
    checks = _better_model(np.array(forests), np.array(pooled), "The pooled model", "forests", "pooled")
    return replace(record, checks=(*record.checks, *checks))


def _weightiest(record: Record, varying: Bools) -> Bools:
    """As many of the `varying` features as a quick fit takes."""
    chosen: list[int] = []
    for feature in np.argsort(-record.importances.mean(axis=0), kind="stable"):
        fits = fewest_columns([record.features[place] for place in (*chosen, feature)]) <= 2 * MOST_COLUMNS
        if varying[feature] and fits and len(chosen) < MOST_FEATURES:
            chosen.append(feature)
    return np.isin(np.arange(len(varying)), chosen)


def _try_forests(job: Job, model: PooledModel) -> Sequence[Check]:
    """Only where forests would keep most of the tasks."""
    long = [held_out for held_out in model.held_out if len(held_out.folds) >= FEWEST_ROWS and held_out.folds.any()]
    if 2 * len(long) <= len(model.held_out):
        return []
    settings, errors = replace(job.settings, model="forest"), []
    for place in _some(len(long), TASKS_COMPARED, settings.seed):
        rows, tested = long[place].rows, long[place].folds == 0
        training = np.random.default_rng(settings.seed).permutation(np.flatnonzero(~tested))[:MOST_ROWS_OF_A_FOREST]
        forest = FittedModel(Task("", rows.values, rows.y), job.cohort.schema, settings, training)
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
