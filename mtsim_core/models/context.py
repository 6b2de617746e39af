"""A cohort with a model for each task, ready for steps to be taken on all of them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.parallel import Answers, Backend, Call, Cores, Workers, reported
from mtsim_core.cohort.cohort import Cohort
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.errors import ModelError
from mtsim_core.model_kinds import MODEL_KINDS, Model
from mtsim_core.models.assignment import Assignment
from mtsim_core.models.fit_cache import CachedFit, FitCache
from mtsim_core.models.predictor import Step, in_content_order
from mtsim_core.models.sources import Catalogue, Cloned, InFile, InMemory, Source, ToFit, Trained
from mtsim_core.models.tree_ensembles import is_tree_ensemble
from mtsim_core.progress import Progress
from mtsim_core.settings import Settings

if TYPE_CHECKING:
    from mtsim_core.models.protocol import FittedModel

FEWEST_CELLS_FOR_PROCESSES = 250_000
"""Forests take about twice as long on so many cells as a process takes to import the libraries."""
CELLS_OF_A_TASKS_OVERHEAD = 1_500
COST_OF_A_REFIT = 0.3

Groups = Mapping[str, Floats]
"""By task, its chance of each of the mixed model's groups"""


@dataclass(frozen=True)
class FitContext:
    """A cohort with a source of a model for each task, and the workers that take a `Step` on all of them."""

    cohort: Cohort
    settings: Settings
    catalogue: Catalogue
    assignment: Assignment
    progress: Progress
    workers: Workers = field(default_factory=Cores)
    fit: "FittedModel | None" = None
    sharing_weights: Floats | None = None
    """(tasks to fit, tasks to fit), for a model that takes a guide; None for equal sharing"""
    fits: FitCache | None = None
    """Only for the step that explains."""
    named: bool = True
    """Whether the settings named the model, and did not leave it to mtsim"""
    cache: Any = None
    """The folder in which the trial of two models keeps its forests"""
    placed_in: Any = None
    """The finished study, where the tasks are new ones that join it"""
    groups: Groups | None = None
    """Where there are several"""

    @property
    def model(self) -> Model:
        return MODEL_KINDS[self.settings.model]

    @property
    def fitted(self) -> "FittedModel":
        assert self.fit is not None
        return self.fit

    @property
    def to_fit(self) -> list[Task]:
        """The tasks that have no model of the user's."""
        return [task for task in self.cohort.tasks if self.assignment.sources[task.name] == ToFit()]

    @property
    def _sources(self) -> dict[str, Source]:
        return self.fit.sources if self.fit else self.assignment.sources

    def with_fit_cache(self, folder: Any) -> "FitContext":
        fitted = [task for task in self.cohort.tasks if self._sources[task.name] == ToFit()]
        return replace(self, fits=FitCache(folder, fitted, self.cohort.schema, self.settings))

    def take(self, step: Step, stage: str, tasks: list[Task] | None = None) -> dict[str, Any]:
        """For each task the step's result, or the ModelError that stopped it."""
        tasks = list(self.cohort.tasks) if tasks is None else tasks
        with reported(self._outcomes(step, tasks), self.progress, stage, len(tasks)) as outcomes:
            results = {name: self.fits.keep(outcome) if self.fits else outcome for name, outcome in outcomes}
        return {task.name: results[task.name] for task in tasks}

    def _outcomes(self, step: Step, tasks: list[Task]) -> Answers:
        sources, here = self._sources, Cores()
        groups: dict[tuple[Workers, Backend], list[Task]] = defaultdict(list)
        for task in tasks:
            match sources[task.name]:
                case ToFit() if self.fits and self.fits.has(task):
                    groups[self.workers, "threads"].append(task)
                case ToFit():
                    groups[self.workers, "processes"].append(task)
                case Cloned():  # a cluster may lack its package
                    groups[here, "processes"].append(task)
                case InFile() | Trained():
                    groups[self.workers, "threads"].append(task)
                case InMemory(model) if is_tree_ensemble(model):  # nothing says that others are safe on threads
                    groups[here, "threads"].append(task)
                case _:
                    groups[here, "in turn"].append(task)
        for (workers, backend), group in groups.items():
            cells = (1 + COST_OF_A_REFIT * (step.effort - 1)) * sum(
                task.values.size + CELLS_OF_A_TASKS_OVERHEAD for task in group
            )
            if backend == "processes" and cells < FEWEST_CELLS_FOR_PROCESSES:
                backend = "in turn"
            yield from workers.each(((task.name, self._call(step, task)) for task in group), backend)

    def _call(self, step: Step, task: Task) -> Call:
        source: Source | CachedFit = self._sources[task.name]
        if self.fits and isinstance(source, ToFit):
            source = self.fits.source(task)
        return partial(_attempt, source, step, task, self.cohort.schema, self.settings)


def _attempt(source: Source | CachedFit, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
    try:
        return source.run(step, in_content_order(task), schema, settings)
    except ModelError as error:
        return error
