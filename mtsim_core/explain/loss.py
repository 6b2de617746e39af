"""A model's error, and the rows that it was measured on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.explain.cross_validation import blocks_among, labelled_rows

LossBasis = Literal["out-of-bag", "held out", "held out by block", "on the given rows", "supplied"]


@dataclass(frozen=True)
class Loss:
    """RMSE, or the Brier score for a class. `of_the_mean` is the loss of always predicting the task's mean."""

    value: float
    of_the_mean: float | None
    basis: LossBasis
    squared: bool

    @classmethod
    def measured(cls, mean_squared_error: float, task: Task, schema: Schema, basis: LossBasis) -> "Loss":
        assert task.y is not None
        squared = schema.target.chosen is not None
        power = 1 if squared else 0.5
        variance = 0.0 if np.nanmin(task.y) == np.nanmax(task.y) else float(np.nanvar(task.y))
        return cls(mean_squared_error**power, variance**power, basis, squared)

    @property
    def in_sample(self) -> bool:
        """Whether it is from rows that the model may have been fitted to."""
        return self.basis == "on the given rows"

    @property
    def held_out(self) -> bool:
        """Whether mtsim measured it on rows that the model had not seen."""
        return not self.in_sample and self.basis != "supplied"

    @property
    def mean_squared_error(self) -> float:
        return self.value ** (1 if self.squared else 2)

    @property
    def r2(self) -> float | None:
        return 1 - (self.value / self.of_the_mean) ** (1 if self.squared else 2) if self.of_the_mean else None


def held_out_basis(task: Task) -> LossBasis:
    return "held out" if blocks_among(task, labelled_rows(task)) is None else "held out by block"
