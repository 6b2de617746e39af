"""The stage that gives each task its model, or marks it to be fitted."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import pandas as pd

from mtsim_core.cohort.splitting import with_class
from mtsim_core.cohort.tasks import Cohort
from mtsim_core.confined import Children
from mtsim_core.explain.cross_validation import labelled_rows
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.model_assignment import Assignment, assign
from mtsim_core.fitting.model_catalogue import Catalogue, list_models
from mtsim_core.fitting.model_choice import choose_model
from mtsim_core.fitting.model_sources import ToFit, Unusable
from mtsim_core.inputs import Inputs
from mtsim_core.limits import Limits
from mtsim_core.measure import warm_tree_kernels
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.models.external.model import FEWEST_CELLS_FOR_TREES
from mtsim_core.parallel.dask import workers_at
from mtsim_core.pipeline.prepare_cohort import prepare_cohort


@contextmanager
def open_context(table: pd.DataFrame, inputs: Inputs) -> Iterator[FitContext]:
    """Whatever processes the job starts for model files end with it."""
    settings, progress = inputs.resolved_settings, inputs.report_progress
    Limits.read().enforce("max_bins", settings.bins, f"bins is {settings.bins:,}")
    progress("Splitting the table", 0, 1)
    cohort = prepare_cohort(table, inputs)
    rows, given = [len(task.values) for task in cohort.tasks], inputs.models is not None
    settings = replace(settings, model=choose_model(settings, rows, cohort.schema.features, given_models=given))
    with workers_at(inputs.scheduler) as workers, closing(Children()) as children:
        if inputs.models is None:
            catalogue, assignment = Catalogue({}), Assignment({task.name: ToFit() for task in cohort.tasks})
        else:
            catalogue = list_models(inputs.models, children, progress)
            assignment = assign(catalogue, cohort.schema.task_names, can_fit=bool(inputs.columns.targets))
            cohort, assignment = _ready_to_fit(cohort, assignment)
            if catalogue.hashes and any(task.values.size >= FEWEST_CELLS_FOR_TREES for task in cohort.tasks):
                warm_tree_kernels()  # a confined child can read compiled code, but keeps none
        cohort = with_class(cohort, settings.target_class, assignment.classes)
        yield FitContext(cohort, settings, catalogue, assignment, progress, workers)


def _ready_to_fit(cohort: Cohort, assignment: Assignment) -> tuple[Cohort, Assignment]:
    """A given model can use rows with no target; one that mtsim fits cannot."""
    tasks, sources = [], dict(assignment.sources)
    for task in cohort.tasks:
        if isinstance(sources[task.name], ToFit):
            rows = labelled_rows(task)
            if len(rows) < FEWEST_ROWS:
                sources[task.name] = Unusable(f"No model was given, and fewer than {FEWEST_ROWS} rows have a target.")
            else:
                task = replace(task, frame=None).take(rows)
        tasks.append(task)
    return replace(cohort, tasks=tuple(tasks)), replace(assignment, sources=sources)
