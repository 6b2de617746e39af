"""The step that fits one model to all tasks, where the settings ask for such a kind."""

from dataclasses import replace
from typing import Any

from mtsim_core._utils.extras import require
from mtsim_core.errors import MtsimError
from mtsim_core.fitting.cohort_model import CohortModel
from mtsim_core.fitting.context import Job
from mtsim_core.fitting.model_sources import ToFit, Trained
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.models.ordering import in_content_order
from mtsim_core.pipeline.sharing_weights import ties_among


def cohort_model_of(job: Job, guide: Any) -> CohortModel | None:
    """None where each task is fitted alone, or has a model of its own."""
    kind = MODEL_KINDS[job.settings.model]
    if guide is not None and not kind.guided:
        raise MtsimError("A guide sets how a network shares between tasks, so the model must be 'network'.")
    tasks = [task for task in job.cohort.tasks if job.assignment.sources[task.name] == ToFit()]
    if kind.scope == "task" or not tasks:
        return None
    if kind.requires:
        require(kind.requires)
    weights = ties_among([task.name for task in tasks], job, guide) if kind.guided else None
    return kind.load()(list(map(in_content_order, tasks)), job.cohort.schema, job.settings, job.progress, weights)


def with_fitted(job: Job, model: CohortModel | None) -> Job:
    fitted = {} if model is None else {name: Trained(own) for name, own in model.predictors().items()}
    return replace(job, assignment=replace(job.assignment, sources={**job.assignment.sources, **fitted}))
