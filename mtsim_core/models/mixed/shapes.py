"""The one bent shape over time by which tasks differ most, such as a dip that only some have.

Where tasks may differ only by straight lines, such a shape passes for noise that carries over.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.posterior import Posterior

MOST_OWN_COLUMNS = 6
LEAST_SHARE = 0.1
LEAST_INFORMATION = 0.01
"""Of that on the best known column. A shape that hardly shows at the visits could else be the likeliest."""


@dataclass(frozen=True, eq=False)
class Shape:
    feature: int
    bends: Ints
    """Columns of the basis"""
    weights: Floats
    """Of the `bends`, with a length of 1"""
    ratio: float
    """How many times as much the tasks' scores vary along it as the fit expects"""

    @property
    def main_bends(self) -> list[int]:
        return self.bends[self.weights**2 >= LEAST_SHARE].tolist()


def likeliest_shape(posterior: Posterior, basis: Basis, features: Bools) -> Shape | None:
    """Of any of these `features`, from a fit with one class. None if they have no bends."""
    scores, expected, shapes = posterior.scores[:, 0], posterior.information.sum(axis=0), []
    for feature in np.flatnonzero(features).tolist():
        if len(own := basis.columns[feature][:MOST_OWN_COLUMNS]) > 1 and not basis.terms[feature].categorical:
            information = expected[np.ix_(own, own)]
            information += (LEAST_INFORMATION * information.diagonal().max() + 1e-9) * np.eye(len(own))
            ratios, axes = eigh(scores[:, own].T @ scores[:, own], information)
            weights = axes[1:, -1]
            shapes.append(Shape(feature, own[1:], weights / np.linalg.norm(weights).clip(1e-300), float(ratios[-1])))
    return max(shapes, key=lambda shape: shape.ratio, default=None)
