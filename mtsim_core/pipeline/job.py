"""A cohort with a model for each task, ready for steps to be taken on all of them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from mtsim_core.confined import Children
from mtsim_core.errors import ModelError
from mtsim_core.fitting.choice import choose_model
from mtsim_core.limits import Limits
from mtsim_core.measure import warm_walks
from mtsim_core.models import FEWEST_CELLS_FOR_TREES, Step, in_content_order, is_tree_ensemble, labelled_rows
from mtsim_core.pipeline.assignment import Assignment, assign
from mtsim_core.pipeline.catalogue import Catalogue, catalogue_of
from mtsim_core.pipeline.cluster import workers_at
from mtsim_core.pipeline.encoding import cohort_of
from mtsim_core.pipeline.kept import Keeping, KeptFits
from mtsim_core.pipeline.plan import Plan
from mtsim_core.pipeline.sources import InFile, InMemory, Source, ToFit, Trained, Unusable
from mtsim_core.pipeline.workers import Answers, Call, Cores, Manner, Workers, reported
from mtsim_core.progress import Progress
from mtsim_core.settings import Settings
from mtsim_core.tables import FEWEST_ROWS, Cohort, Schema, Task, with_class

FEWEST_CELLS_FOR_PROCESSES = 40_000
CELLS_OF_A_TASKS_OVERHEAD = 2_500


@dataclass(frozen=True)
class Job:
    cohort: Cohort
    settings: Settings
    catalogue: Catalogue
    assignment: Assignment
    progress: Progress
    workers: Workers = field(default_factory=Cores)
    fits: KeptFits | None = None
    """Only for the step that explains."""

    def keeping_fits(self, folder: Any) -> "Job":
        fitted = [task for task in self.cohort.tasks if self.assignment.sources[task.name] == ToFit()]
        return replace(self, fits=KeptFits(folder, fitted, self.cohort.schema, self.settings))

    def take(self, step: Step, stage: str, tasks: list[Task] | None = None) -> dict[str, Any]:
        """For each task the step's result, or the ModelError that stopped it."""
        tasks = list(self.cohort.tasks) if tasks is None else tasks
        with reported(self._outcomes(step, tasks), self.progress, stage, len(tasks)) as outcomes:
            results = {name: self.fits.keep(outcome) if self.fits else outcome for name, outcome in outcomes}
        return {task.name: results[task.name] for task in tasks}

    def _outcomes(self, step: Step, tasks: list[Task]) -> Answers:
        sources, here = self.assignment.sources, Cores()
        groups: dict[tuple[Workers, Manner], list[Task]] = defaultdict(list)
        for task in tasks:
            match sources[task.name]:
                case ToFit() if self.fits and self.fits.has(task):
                    groups[self.workers, "threads"].append(task)
                case ToFit():
                    groups[self.workers, "processes"].append(task)
                case InFile() | Trained():
                    groups[self.workers, "threads"].append(task)
                case InMemory(model) if is_tree_ensemble(model):  # nothing says that others are safe on threads
                    groups[here, "threads"].append(task)
                case _:
                    groups[here, "in turn"].append(task)
        for (workers, manner), group in groups.items():
            # Starting processes takes a second or two, which a small study would never win back.
            cells = step.effort * sum(task.values.size + CELLS_OF_A_TASKS_OVERHEAD for task in group)
            if manner == "processes" and cells < FEWEST_CELLS_FOR_PROCESSES:
                manner = "in turn"
            yield from workers.each(((task.name, self._call(step, task)) for task in group), manner)

    def _call(self, step: Step, task: Task) -> Call:
        source: Source | Keeping = self.assignment.sources[task.name]
        if self.fits and isinstance(source, ToFit):
            source = self.fits.source(task)
        return partial(_attempt, source, step, task, self.cohort.schema, self.settings)


def _attempt(source: Source | Keeping, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
    try:
        return source.run(step, in_content_order(task), schema, settings)
    except ModelError as error:
        return error


@contextmanager
def prepared(table: pd.DataFrame, plan: Plan, progress: Progress) -> Iterator[Job]:
    """Whatever processes the job starts for model files end with it."""
    settings = plan.settings.resolved()
    Limits.read().enforce("max_bins", settings.bins, f"bins is {settings.bins:,}")
    progress("Splitting the table", 0, 1)
    cohort = cohort_of(table, plan, settings, progress)
    rows, given = [len(task.values) for task in cohort.tasks], plan.models is not None
    settings = replace(settings, model=choose_model(settings, rows, cohort.schema.features, given_models=given))
    with workers_at(plan.scheduler) as workers, closing(Children()) as children:
        if plan.models is None:
            catalogue, assignment = Catalogue({}), Assignment({task.name: ToFit() for task in cohort.tasks})
        else:
            catalogue = catalogue_of(plan.models, children, progress)
            assignment = assign(catalogue, cohort.schema.task_names, can_fit=bool(plan.columns.targets))
            cohort, assignment = _ready_to_fit(cohort, assignment)
            if catalogue.hashes and any(task.values.size >= FEWEST_CELLS_FOR_TREES for task in cohort.tasks):
                warm_walks()  # a confined child can read compiled code, but keeps none
        cohort = with_class(cohort, settings.target_class, assignment.classes)
        yield Job(cohort, settings, catalogue, assignment, progress, workers)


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
