"""The steps of placing new tasks: their rows, their curves, and their distances to the rest."""

from dataclasses import replace
from typing import Any

import numpy as np

from mtsim_core import check_catalogue
from mtsim_core._utils.wording import listing
from mtsim_core.analyses.changes.updating import has_given_models
from mtsim_core.analyses.stability import resampling
from mtsim_core.cohort.interaction_terms import with_terms
from mtsim_core.errors import MtsimError
from mtsim_core.explain.explanation import Explanation, explain, weigh_terms
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.pooled.reference import ReferenceModel
from mtsim_core.inputs import Inputs
from mtsim_core.io.pieces import Source
from mtsim_core.limits import Limits
from mtsim_core.measure import Curves, smoothed
from mtsim_core.model_kinds import FEWEST_ROWS, MODEL_KINDS
from mtsim_core.models.ordering import in_content_order
from mtsim_core.models.step import Step
from mtsim_core.pipeline.assembly import failure_checks, model_notes
from mtsim_core.pipeline.placing.appending import appended
from mtsim_core.pipeline.placing.new_rows import new_cohort, read_new_rows
from mtsim_core.pipeline.prepare_models import context_for
from mtsim_core.pipeline.run import Run, refuse_unsettled
from mtsim_core.progress import Progress, silent
from mtsim_core.results.study_data import StudyData


def why_not_placeable(data: StudyData) -> str | None:
    if data.columns.task is None:
        return "Its tasks are target columns, so there are no rows of a new one."
    if data.periods:
        return "Its tasks are periods. Place the newcomer in a study without periods."
    if data.settings.match == "best":
        return "Best match needs every task's rows, which a study does not keep. Declare the names the same instead."
    if any(feature.source not in ("column", "interaction") for feature in data.features):
        return "Its features come from an encoder, which a study does not keep. Update the study instead."
    if not (data.pooled or has_given_models(data)) and MODEL_KINDS[data.settings.model].scope == "cohort":
        return "It does not keep its network. Update the study instead."
    return None


def place_tasks(data: StudyData, source: Source, models: Any = None, progress: Progress = silent) -> Run:
    """The run's cohort holds the new tasks alone."""
    if reason := why_not_placeable(data):
        raise MtsimError(f"Nobody can be placed in this study. {reason}")
    if models is None and not data.columns.targets:
        raise MtsimError(f"This study has no target to fit a model to. Give a model for each new {data.noun}.")
    progress("Reading the table", 0, 1)
    cohort = new_cohort(data, read_new_rows(data, source), for_given_models=models is not None)
    Limits.read().enforce_tasks(len(data.tasks) + len(cohort.tasks), "")
    if not data.pooled and (short := [task.name for task in cohort.tasks if len(task.values) < FEWEST_ROWS]):
        raise MtsimError(
            f"{listing(short)} has under {FEWEST_ROWS} usable rows, which is too few for a model of its own. "
            "Add rows, or place it in a study that uses the pooled model."
        )
    settings = replace(data.settings, target_class=data.target.chosen)
    with context_for(cohort, Inputs(models=models, progress=progress), settings) as context:
        refuse_unsettled(context)
        if data.pooled:
            tasks = list(map(in_content_order, context.cohort.tasks))
            context = replace(
                context, cohort_model=ReferenceModel(tasks, cohort.schema, settings, progress, study=data)
            )
        new = _alone(data, context)
        if models is None and has_given_models(data):
            message = "The cohort has models of your own, and mtsim fitted its own kind to the newcomers."
            remedy = "Different kinds of model draw different curves. Give a model for each."
            new = replace(
                new, checks=(*new.checks, check_catalogue.MODELS_MIXED(message, remedy=remedy, tasks=new.tasks))
            )
        if data.resamples is not None:
            new = replace(new, **resampling.run(context, new, len(data.resamples)))
    cohort = with_terms(context.cohort)
    return Run(appended(data, new, [task.values for task in cohort.tasks]), cohort, context.cohort_model)


def _alone(data: StudyData, context: FitContext) -> StudyData:
    """The new tasks on the study's axes and scale, with no pairs."""
    model = context.cohort_model
    outcomes = model.explanations() if model else context.take(Step(explain, Explanation), "Computing curves")
    if failures := failure_checks(outcomes):
        raise MtsimError(" ".join(failure.message.partition(". ")[2] for failure in failures[:3]))
    explained = {name: weigh_terms(outcome) for name, outcome in outcomes.items()}
    curves = Curves.stack([explanation.curves for explanation in explained.values()])
    categorical, no_pairs = [feature.categorical for feature in data.features], np.empty((len(data.features), 0, 0))
    return replace(
        data,
        tasks=tuple(explained),
        new_tasks=(),
        summaries=tuple(explanation.summary for explanation in explained.values()),
        attributes=context.cohort.attributes,
        curves=curves,
        smoothed=None if data.smoothed is None else smoothed(curves, categorical),
        importances=np.stack([explanation.importances for explanation in explained.values()]),
        distances=no_pairs,
        overlap=no_pairs,
        checks=(*context.cohort.checks, *context.assignment.checks, *model_notes(explained)),
        **(model.stored() if model else {}),
    )
