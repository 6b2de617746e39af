"""Whether the other of forests and the pooled model would predict better, on a sample of the tasks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import stats

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import counted, percent
from mtsim_core.analyses.heterogeneity.sample_fit import SampleFit, sample_places
from mtsim_core.check import Check
from mtsim_core.cohort.tasks import Task
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.pooled.inputs import visit_folds
from mtsim_core.fitting.pooled.model import PooledModel
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.models.builtin.model import BuiltinModel
from mtsim_core.parallel.local import Cores
from mtsim_core.results.study_data import StudyData

TASKS_COMPARED, MOST_ROWS_OF_A_FOREST = 12, 400
LEAST_GAIN, SIGNIFICANCE = 0.1, 0.025


def try_pooled(context: FitContext, data: StudyData, sample: SampleFit) -> list[Check]:
    """Only beside forests that mtsim fitted."""
    tasks, rows, fit, seed = sample.tasks, sample.rows, sample.fit, context.settings.seed
    losses = [data.summaries[data.task_index(task.name)].own_loss for task in tasks]
    if context.settings.model not in ("forest", "fast_forest") or context.catalogue.candidates or data.interactions:
        return []
    folds = [visit_folds(task, own, seed) for task, own in zip(tasks, rows, strict=True)]
    pooled = [
        np.mean((own.y - predicted) ** 2) for own, predicted in zip(rows, fit.cohort.held_out(rows, folds), strict=True)
    ]
    forests = [loss.mean_squared_error if loss else np.nan for loss in losses]
    return _better_model(np.array(forests), np.array(pooled), "The pooled model", "forests", "pooled")


def try_forests(context: FitContext, model: PooledModel) -> Sequence[Check]:
    """Only where forests would keep most of the tasks."""
    long = [held_out for held_out in model.held_out if len(held_out.folds) >= FEWEST_ROWS and held_out.folds.any()]
    if 2 * len(long) <= len(model.held_out):
        return []
    settings = replace(context.settings, model="forest")

    def errors(place: int) -> Floats:
        rows, tested = long[place].rows, long[place].folds == 0
        training = np.random.default_rng(settings.seed).permutation(np.flatnonzero(~tested))[:MOST_ROWS_OF_A_FOREST]
        forest = BuiltinModel(Task("", rows.values, rows.y), context.cohort.schema, settings, training)
        both = long[place].predictions[tested], forest.predict(rows.values[tested], np.flatnonzero(tested))
        return np.mean((np.array(both) - rows.y[tested]) ** 2, axis=1)

    calls = ((place, partial(errors, place)) for place in sample_places(len(long), TASKS_COMPARED, settings.seed))
    pooled, forests = np.transpose([found for _, found in sorted(Cores().each(calls, "threads"))])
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
    return [check_catalogue.BETTER_MODEL(message, remedy=(f"Run the study again with the model '{kind}'."))]
