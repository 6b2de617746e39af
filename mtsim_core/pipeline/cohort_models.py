"""The step that fits one model to all tasks, where the settings ask for such a kind."""

from dataclasses import replace

from mtsim_core._utils.extras import require
from mtsim_core.errors import MtsimError
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.model_sources import ToFit
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.models.ordering import in_content_order
from mtsim_core.pipeline.sharing_weights import sharing_weights
from mtsim_core.results.comparison import Comparison


def with_cohort_model(context: FitContext, guide: Comparison | None) -> FitContext:
    """It is not fitted yet. There is none where each task is fitted alone, or has a model of its own."""
    kind = MODEL_KINDS[context.settings.model]
    if guide is not None and not kind.guided:
        raise MtsimError("A guide sets how a network shares between tasks, so the model must be 'network'.")
    tasks = [task for task in context.cohort.tasks if context.assignment.sources[task.name] == ToFit()]
    if kind.scope == "task" or not tasks:
        return context
    if kind.requires:
        require(kind.requires)
    weights = sharing_weights([task.name for task in tasks], context, guide) if kind.guided else None
    model = kind.load()(
        list(map(in_content_order, tasks)), context.cohort.schema, context.settings, context.progress, weights
    )
    return replace(context, cohort_model=model)
