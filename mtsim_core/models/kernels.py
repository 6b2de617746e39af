"""Compiling every kernel ahead of need, for processes that cannot keep what they compile."""

import numpy as np

from mtsim_core.measure import warm_measure_kernels
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.parameters import EvenTable
from mtsim_core.models.mixed.posterior import Prior
from mtsim_core.models.mixed.propagation import Cavities
from mtsim_core.models.mixed.rows import Rows
from mtsim_core.models.mixed.scales import normal_scale


def warm_kernels() -> None:
    warm_measure_kernels()
    values = np.arange(2.0)[:, None]
    design = Design.of([Rows(values, np.zeros(2), np.arange(2))], Basis.of(values, [False], 1), normal_scale(0, 1))
    prior = Prior(np.ones(1), np.zeros((1, 2)), np.eye(2), 1.0)
    Cavities.of(design, prior.posterior(design.grams, np.ones(1)))
    EvenTable(0, 1, np.ones(2))(values)
