"""One task's part of a trained network. It predicts in numpy, so that only training needs PyTorch."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.predictor import Predictor
from mtsim_core.models.scaling import Scaling

ROWS_AT_ONCE = 2048
"""Their hidden values stay in the processor's cache."""

Layer = tuple[Floats, Floats]
"""Weights (inputs, outputs) and biases."""


@dataclass(eq=False)
class Network(Predictor):
    """ReLU between its `layers`. With no `scale` it gives a logit; else the target is `level + scale * output`."""

    kind: str
    scaling: Scaling
    layers: list[Layer]
    level: float
    scale: float | None
    held_out: Ints
    origin = "fitted"

    def predict(self, values: Floats, rows: Ints) -> Floats:
        parts = np.split(self.scaling(values), range(ROWS_AT_ONCE, len(values), ROWS_AT_ONCE))
        outputs = np.concatenate([self._forward(part) for part in parts])
        return expit(outputs) if self.scale is None else self.level + self.scale * outputs

    def _forward(self, hidden: Floats) -> Floats:
        for weights, biases in self.layers[:-1]:
            hidden = hidden @ weights
            hidden += biases
            np.maximum(hidden, 0, out=hidden)
        weights, biases = self.layers[-1]
        return (hidden @ weights + biases)[:, 0]

    def refit(self, rows: Ints) -> None:
        """Not without the other tasks."""

    def unseen_rows(self) -> Ints:
        return self.held_out
