"""The stage that gives each task its model, or marks it to be fitted."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core.cohort.classes import with_class
from mtsim_core.cohort.cohort import Cohort
from mtsim_core.confined import Children
from mtsim_core.explain.cross_validation import labelled_rows
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.model_assignment import Assignment, assign
from mtsim_core.fitting.model_catalogue import Catalogue, list_models
from mtsim_core.fitting.model_choice import choose_model
from mtsim_core.fitting.model_names import tasks_named
from mtsim_core.fitting.model_sources import InFile, InMemory, ToFit, Unusable
from mtsim_core.inputs import Inputs
from mtsim_core.limits import Limits
from mtsim_core.measure import warm_tree_kernels
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.models.external.model import FEWEST_CELLS_FOR_TREES
from mtsim_core.parallel.dask import workers_at
from mtsim_core.pipeline.prepare_cohort import prepare_cohort
from mtsim_core.settings import Settings


@contextmanager
def open_context(table: pd.DataFrame, inputs: Inputs) -> Iterator[FitContext]:
    """Whatever processes the job starts for model files end with it."""
    settings, progress = inputs.resolved_settings, inputs.report_progress
    Limits.read().enforce("max_bins", settings.bins, f"bins is {settings.bins:,}")
    progress("Splitting the table", 0, 1)
    with context_for(prepare_cohort(table, inputs), inputs, settings) as context:
        yield context


@contextmanager
def context_for(cohort: Cohort, inputs: Inputs, settings: Settings) -> Iterator[FitContext]:
    progress = inputs.report_progress
    rows, given = [len(task.values) for task in cohort.tasks], inputs.models is not None
    settings = replace(settings, model=choose_model(settings, rows, cohort.schema.features, given_models=given))
    with workers_at(inputs.scheduler) as workers, closing(Children()) as children:
        if inputs.models is None:
            catalogue, assignment = Catalogue({}), Assignment({task.name: ToFit() for task in cohort.tasks})
        else:
            catalogue = list_models(inputs.models, children, progress)
            assignment = _assigned(catalogue, cohort)
            cohort, assignment = _ready_to_fit(cohort, assignment)
            if catalogue.hashes and any(task.values.size >= FEWEST_CELLS_FOR_TREES for task in cohort.tasks):
                warm_tree_kernels()  # a confined child can read compiled code, but keeps none
        cohort = with_class(cohort, settings.target_class, assignment.classes)
        yield FitContext(cohort, settings, catalogue, assignment, progress, workers)


def _assigned(catalogue: Catalogue, cohort: Cohort) -> Assignment:
    """Where no model names a period, a task's model serves all its periods."""
    can_fit, periods = bool(cohort.schema.columns.targets), cohort.periods
    if periods is None:
        return assign(catalogue, cohort.schema.task_names, can_fit=can_fit)
    named = tasks_named({label: each.name for label, each in catalogue.candidates.items()}, periods.names)
    if any(named.values()):
        return assign(catalogue, periods.names, can_fit=can_fit)
    found = assign(catalogue, cohort.schema.task_names, can_fit=can_fit)
    # A copy that was fitted again to one period would be another model.
    own = {
        name: replace(s, shared=True) if isinstance(s, InFile | InMemory) else s for name, s in found.sources.items()
    }
    note = check_catalogue.PERIODS(
        "One model of yours serves all of a task's periods, so their curves can hardly differ.",
        remedy=f"Give a model for each period, named as in '{periods.names[0]}'. The test of change goes by the rows.",
        level="warning",
    )
    sources = {name: own[whose] for name, whose in zip(periods.names, periods.whose, strict=True)}
    return replace(found, sources=sources, checks=(*found.checks, note))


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
