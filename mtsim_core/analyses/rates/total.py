"""The whole change over time, from a mixed model on the time alone. Rates, attributes and forecasts start from it."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from mtsim_core.analyses.rates.features import time_feature
from mtsim_core.cohort.tasks import Task
from mtsim_core.models.context import FitContext
from mtsim_core.models.mixed import CohortParameters, MixedFit, NewFit, Options, fit_mixed, fit_new_tasks, sample_rows
from mtsim_core.models.mixed.inputs import AdditiveFit, mixed_rows, with_winsorised_targets
from mtsim_core.models.mixed.time_alone import on_time_alone, with_correlated_levels
from mtsim_core.models.protocol import FittedModel
from mtsim_core.study.result import StudyData, has_given_models

MOST_ROWS, FEWEST_OF_A_TASK = 40_000, 30
_FITS: WeakKeyDictionary[FittedModel, AdditiveFit | None] = WeakKeyDictionary()


def total_fit(context: FitContext, data: StudyData) -> AdditiveFit | None:
    """None with no time, for the user's own models, and where each task's own model has no other feature."""
    if (model := context.fitted) not in _FITS:
        time = None if has_given_models(data) else time_feature(data)
        _FITS[model] = None if time is None else _fit(model, data, time)
    return _FITS[model]


def has_other_features(fit: MixedFit, time: int) -> bool:
    return fit.cohort.basis.size > 1 + len(fit.cohort.basis.columns[time])


def placed_under(
    cohort: CohortParameters, study: StudyData, tasks: Sequence[Task], time: int, *, winsorised: bool = False
) -> NewFit:
    """Any tasks, under the parameters that the `study` stores."""
    used = np.array([term.values.size > 0 for term in cohort.basis.terms])
    if study.time == study.feature_names[time]:  # a few visits may not show that it is a time
        tasks = [replace(task, times=task.values[:, time], has_time=True) for task in tasks]
    rows = [mixed_rows(task, used) for task in tasks]
    return fit_new_tasks(cohort, with_winsorised_targets(rows) if winsorised else rows)


def _fit(model: FittedModel, data: StudyData, time: int) -> AdditiveFit | None:
    if own := model.additive_fit():
        tasks, rows = own.tasks, own.fit.design.tasks
        if not has_other_features(own.fit, time):
            return AdditiveFit(tasks, rows, with_correlated_levels(own.fit))
    elif len(data.model_features) == 1:
        return None
    else:
        named, used = set(data.tasks), np.arange(len(data.model_features)) == time
        tasks = [task for task in model.tasks if task.name in named]
        rows = with_winsorised_targets([mixed_rows(task, used) for task in tasks])
        rows = sample_rows(rows, MOST_ROWS, data.settings.seed, FEWEST_OF_A_TASK)
    # Without their classes, the rates of the study's groups would be drawn together.
    options = Options(
        classes=bool(own and own.fit.separating[time]), scale=data.settings.scale, seed=data.settings.seed
    )
    fit = fit_mixed([on_time_alone(each, time) for each in rows], [False] * rows[0].values.shape[1], options)
    return AdditiveFit(tasks, rows, with_correlated_levels(fit))
