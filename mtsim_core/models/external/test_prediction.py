"""A quick try of a model before a study is run."""

from dataclasses import dataclass

import numpy as np

from mtsim_core.check import Check
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.models.predictor import Predictor
from mtsim_core.settings import Settings


@dataclass(frozen=True)
class TestPrediction:
    """What the model predicts for one of its task's rows, and the target there."""

    kind: str
    predicted: float
    actual: float | None
    notes: tuple[Check, ...]

    def validate(self, task: Task, schema: Schema, settings: Settings) -> None:
        """Its types say all that there is to check."""


def try_model(model: Predictor, task: Task, schema: Schema, settings: Settings) -> TestPrediction:
    row = np.array([len(task.values) // 2])
    actual = None if task.y is None or np.isnan(task.y[row[0]]) else float(task.y[row[0]])
    return TestPrediction(model.kind, float(model.predict(task.values[row], row)[0]), actual, model.notes)
