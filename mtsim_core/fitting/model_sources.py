"""Where one task's model comes from."""

from dataclasses import dataclass
from typing import Any

from mtsim_core._utils.threads import one_thread
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.confined import Children, ModelFile, Run
from mtsim_core.errors import ModelError, MtsimError, NotAModelError
from mtsim_core.models.builtin.model import BuiltinModel
from mtsim_core.models.external.model import ExternalModel
from mtsim_core.models.predictor import Predictor
from mtsim_core.models.step import Step
from mtsim_core.settings import Settings


@dataclass(frozen=True)
class ToFit:
    def run(self, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
        with one_thread():
            return step.function(BuiltinModel(task, schema, settings), task, schema, settings)


@dataclass(frozen=True)
class Trained:
    """This task's part of a model that was trained on all tasks at once."""

    model: Predictor

    def run(self, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
        return step.function(self.model, task, schema, settings)


@dataclass(frozen=True)
class InMemory:
    """The caller's own object, which runs in the caller's process."""

    model: Any
    shared: bool = False

    def run(self, step: Step, task: Task, schema: Schema, settings: Settings) -> Any:
        return step.function(
            ExternalModel(self.model, task, schema, settings, shared=self.shared), task, schema, settings
        )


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
                try:
                    child.open(self.file)
                except NotAModelError as error:
                    # It opened as the job began, so this machine differs. Which tasks it gets must decide nothing.
                    raise MtsimError(f"'{self.label}': {error}") from None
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


Source = ToFit | Trained | InMemory | InFile | Unusable
