"""Where one task's model comes from."""

from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from mtsim_core.confined import Children, ModelFile, Run
from mtsim_core.errors import ModelError
from mtsim_core.models import FittedModel, GivenModel, Step
from mtsim_core.settings import Settings
from mtsim_core.tables import Schema, Task


@dataclass(frozen=True)
class ToFit:
    def run(self, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
        # Tasks are the unit of parallel work. On a busy machine OpenMP's threads would mostly wait for each other.
        with threadpool_limits(1):
            return step.function(FittedModel(task, schema, settings), task, schema, settings)


@dataclass(frozen=True)
class InMemory:
    """The caller's own object, which runs in the caller's process."""

    model: Any
    shared: bool = False

    def run(self, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
        return step.function(GivenModel(self.model, task, schema, settings, shared=self.shared), task, schema, settings)


@dataclass(frozen=True)
class InFile:
    file: ModelFile
    key: str | None
    children: Children
    shared: bool = False

    @property
    def label(self) -> str:
        return self.file.name if self.key is None else f"{self.file.name} [{self.key}]"

    def run(self, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
        try:
            with self.children.borrow() as child:
                child.open(self.file)
                return child.run(Run(step, self.key, self.shared, task, schema, settings))
        except ModelError as error:
            raise ModelError(f"'{self.label}': {error}") from None


@dataclass(frozen=True)
class Unusable:
    """A task with no model that can run. A `blocking` cause is the user's to settle before the study starts."""

    reason: str
    label: str | None = None
    blocking: bool = False

    def run(self, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
        raise ModelError(self.reason)


Source = ToFit | InMemory | InFile | Unusable
