"""The mixed model on a sample of the rows, which tests whether tasks differ where another model ran."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools, sample_places
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.cohort import with_cells
from mtsim_core.cohort.tasks import Feature, Task
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.models.context import FitContext
from mtsim_core.models.cross_validation import labelled_rows
from mtsim_core.models.mixed import sample_rows
from mtsim_core.models.mixed.inputs import (
    AdditiveFit,
    fewest_columns,
    mixed_rows,
    varies_within_tasks,
    with_winsorised_targets,
)
from mtsim_core.models.predictor import in_content_order
from mtsim_core.models.protocol import FittedModel
from mtsim_core.models.trial import MOST_COLUMNS, rough_fit, run_trial
from mtsim_core.study.result import StudyData

MOST_TASKS, MOST_ROWS, MOST_FEATURES = 300, 40_000, 30
MOST_SET_ASIDE = 0.1
"""The share of the tasks that a model may leave out, and still be offered as the better one"""
LEAST_GAIN = 0.1
"""For less, it is not worth troubling somebody who has chosen."""
_FITS: WeakKeyDictionary[FittedModel, AdditiveFit | None] = WeakKeyDictionary()
"""Several analyses of one run ask for it."""


def diagnostic_fit(context: FitContext, data: StudyData) -> AdditiveFit | None:
    """The model's own, or else one on a sample. None where fewer than two tasks have a target."""
    if (model := context.fitted) not in _FITS:
        _FITS[model] = model.additive_fit() or _fit_sample(context, data)
    return _FITS[model]


def _fit_sample(context: FitContext, data: StudyData) -> AdditiveFit | None:
    seed, named = context.settings.seed, set(data.tasks)
    tasks = [task for task in context.cohort.tasks if task.name in named and len(labelled_rows(task)) >= 2]
    if len(tasks) < 2:
        return None
    tasks = [
        with_products(in_content_order(tasks[place]), data) for place in sample_places(len(tasks), MOST_TASKS, seed)
    ]
    features = [Feature(each.name) if each.source == "interaction" else each for each in data.features]
    used = _weightiest(data, features, varies_within_tasks(tasks))
    rows = sample_rows(with_winsorised_targets([mixed_rows(task, used) for task in tasks]), MOST_ROWS, seed)
    return AdditiveFit(tasks, rows, rough_fit(rows, features, context.settings))


def with_products(task: Task, data: StudyData) -> Task:
    """An interaction is tested as the product of its two features, or by its cells where the mixed model ran."""
    if data.mixed:
        return with_cells(task, data.interactions)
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


def try_rival(context: FitContext, data: StudyData, sample: AdditiveFit) -> list[Check]:
    """Where the user chose forests or the mixed model, whether the other would predict better."""
    rival, rows = context.model.rival, [len(own.y) for own in sample.rows]
    if rival is None or not context.named or context.catalogue.candidates or data.interactions:
        return []
    if np.mean(np.less(rows, MODEL_KINDS[rival].fewest_rows)) > MOST_SET_ASIDE:
        return []
    schema, settings = context.cohort.schema, context.settings
    trial = run_trial(sample.tasks, sample.rows, schema, settings, sample.fit.cohort, cache=context.cache)
    if trial.winner != rival or trial.gain < LEAST_GAIN:
        return []
    message = f"The {MODEL_KINDS[rival].noun} would predict better: {trial}."
    return [check_catalogue.BETTER_MODEL(message, remedy=f"Run the study again with the model '{rival}'.")]
