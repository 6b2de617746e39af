"""One task's model on every task's rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mtsim_core.arrays import Floats
from mtsim_core.errors import ModelError
from mtsim_core.models import Predictor, held_out_trials, squared_error
from mtsim_core.settings import Settings
from mtsim_core.tables import Schema, Task


@dataclass(frozen=True, eq=False)
class Tried:
    errors: Floats
    """The mean squared error on each sample; NaN where the model cannot take its rows."""
    held_out: float | None
    """The same on the task's own rows, by refitted copies."""

    def validate(self, task: Task, schema: Schema, settings: Settings) -> None:
        if self.errors.ndim != 1 or (self.errors < 0).any() or (self.held_out or 0) < 0:
            raise ValueError("the errors are not errors")


def try_on_all(
    model: Predictor,
    task: Task,
    schema: Schema,
    settings: Settings,
    *,
    samples: Sequence[Task],
    untested: Collection[str],
) -> Tried:
    """Only the `untested` tasks lack a held-out loss so far."""
    trials = held_out_trials(model, task, settings.seed) if task.name in untested else None
    return Tried(errors_on(model, samples), squared_error(trials, task) if trials else None)


def errors_on(model: Predictor, samples: Sequence[Task]) -> Floats:
    rows = together(samples)
    try:
        errors = (model.predict_elsewhere(rows) - np.asarray(rows.y)) ** 2
    except ModelError:  # such as a category that it never saw
        return np.concatenate([errors_on(model, [one]) for one in samples]) if samples[1:] else np.array([np.nan])
    sizes = np.array([len(sample.values) for sample in samples])
    return np.add.reduceat(errors, sizes.cumsum() - sizes) / sizes


def together(tasks: Sequence[Task]) -> Task:
    frames = [task.frame for task in tasks if task.frame is not None]
    values, y = np.concatenate([task.values for task in tasks]), np.concatenate([np.asarray(task.y) for task in tasks])
    return Task("", values, y, frame=pd.concat(frames) if len(frames) == len(tasks) else None)
