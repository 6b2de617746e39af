"""What the rest of the core asks of a model."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.check import Check
from mtsim_core.cohort.tasks import Task
from mtsim_core.measure import differences_by_prediction

Origin = Literal["fitted", "given"]


class Predictor(ABC):
    """One task's model. It takes encoded feature values, and `rows` are places in that task."""

    kind: str
    origin: Origin
    notes: tuple[Check, ...] = ()

    @abstractmethod
    def predict(self, values: Floats, rows: Ints) -> Floats:
        """One finite number for each row of `values`: the target, or the chosen class's probability."""

    @abstractmethod
    def refit(self, rows: Ints) -> "Predictor | None":
        """A model like this one fitted to `rows`, which may repeat; None if there can be none."""

    def predict_elsewhere(self, other: Task) -> Floats:
        """For the rows of other tasks, as if they were this one's."""
        return self.predict(other.values, np.arange(len(other.values)))

    def own_importances(self) -> Floats | None:
        """The model's own importance of each feature, if it has them for the table's columns."""
        return None

    def out_of_bag(self) -> Floats | None:
        """A prediction for each row by the part of the model that never saw it."""
        return None

    def unseen_rows(self) -> Ints | None:
        """The rows that its training left out."""
        return None

    def differences(self, values: Floats, lower: Floats, upper: Floats) -> Floats:
        return differences_by_prediction(self.predict, values, lower, upper)
