"""A cohort with a model for each task, ready for steps to be taken on all of them."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from joblib import Parallel, cpu_count, delayed

from mtsim_core.confined import Children
from mtsim_core.errors import ModelError
from mtsim_core.limits import Limits
from mtsim_core.models import Step, in_content_order, labelled_rows
from mtsim_core.pipeline.assignment import Assignment, assign
from mtsim_core.pipeline.catalogue import Catalogue, catalogue_of
from mtsim_core.pipeline.sources import InFile, Source, ToFit, Unusable
from mtsim_core.progress import Progress
from mtsim_core.settings import Settings
from mtsim_core.tables import FEWEST_ROWS, Cohort, Columns, Schema, Task, split_tasks, with_class

FEWEST_CELLS_FOR_PROCESSES = 40_000
CELLS_OF_A_TASKS_OVERHEAD = 2_500


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What the user asked for. `models` is None, `ModelFiles`, or anything that `analyze` takes."""

    columns: Columns
    settings: Settings = field(default_factory=Settings)
    models: Any = None
    importances: Any = None
    """The user's own, like `losses`: a DataFrame, a Series, a dict, a path or a `TableFile`."""
    losses: Any = None
    resamples: int = 0


@dataclass(frozen=True)
class Job:
    cohort: Cohort
    settings: Settings
    catalogue: Catalogue
    assignment: Assignment
    progress: Progress

    def take(self, step: Step, stage: str, tasks: list[Task] | None = None) -> dict[str, Any]:
        """For each task the step's result, or the ModelError that stopped it."""
        tasks = list(self.cohort.tasks) if tasks is None else tasks
        results: dict[str, Any] = {}
        self.progress(stage, 0, len(tasks))
        outcomes = self._outcomes(step, tasks)
        for name, result in outcomes:
            results[name] = result
            try:
                self.progress(stage, len(results), len(tasks))
            except BaseException as stop:
                outcomes.throw(stop)  # ends the workers; merely closing it makes joblib warn
        return {task.name: results[task.name] for task in tasks}

    def _outcomes(self, step: Step, tasks: list[Task]) -> Generator[tuple[str, Any], None, None]:
        calls = [(self.assignment.sources[task.name], step, task, self.cohort.schema, self.settings) for task in tasks]
        to_fit = [call for call in calls if isinstance(call[0], ToFit)]
        # Starting processes takes a second or two, which a small study would never win back.
        cells = step.effort * sum(call[2].values.size + CELLS_OF_A_TASKS_OVERHEAD for call in to_fit)
        processes = Parallel(
            cpu_count() if cells >= FEWEST_CELLS_FOR_PROCESSES else 1, return_as="generator_unordered", max_nbytes=None
        )
        yield from processes(delayed(_attempt)(*call) for call in to_fit)
        threads = ThreadPoolExecutor(cpu_count())
        try:
            for future in as_completed(
                [threads.submit(_attempt, *call) for call in calls if isinstance(call[0], InFile)]
            ):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        yield from (_attempt(*call) for call in calls if not isinstance(call[0], ToFit | InFile))


def _attempt(source: Source, step: Step, task: Task, schema: Schema, settings: Settings) -> tuple[str, Any]:
    try:
        return task.name, source.run(step, in_content_order(task), schema, settings)
    except ModelError as error:
        return task.name, error


@contextmanager
def prepared(table: pd.DataFrame, plan: Plan, progress: Progress) -> Iterator[Job]:
    """Whatever processes the job starts for model files end with it."""
    settings = plan.settings.resolved()
    Limits.read().enforce("max_bins", settings.bins, f"bins is {settings.bins:,}")
    progress("Splitting the table", 0, 1)
    cohort = split_tasks(table, plan.columns, for_given_models=plan.models is not None)
    with closing(Children()) as children:
        if plan.models is None:
            catalogue, assignment = Catalogue({}), Assignment({task.name: ToFit() for task in cohort.tasks})
        else:
            catalogue = catalogue_of(plan.models, children, progress)
            assignment = assign(catalogue, cohort.schema.task_names, can_fit=bool(plan.columns.targets))
            cohort, assignment = _ready_to_fit(cohort, assignment)
        yield Job(
            with_class(cohort, settings.target_class, assignment.classes), settings, catalogue, assignment, progress
        )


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
