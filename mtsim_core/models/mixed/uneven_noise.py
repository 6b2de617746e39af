"""Noise that is larger at some times than at others, such as at a first visit.

It makes tasks lie farther apart at those times, as if their courses differed.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from mtsim_core._utils.arrays import Floats
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate
from mtsim_core.models.mixed.propagation import Cavities

MOST_STRETCHES, ROWS_OF_A_STRETCH = 16, 20
ROUNDS, STEPS_OF_A_ROUND = 5, 3
SIGNIFICANCE = 1e-3


def uneven_variances(design: Design, structure: Structure, fitted: Estimate) -> Floats | None:
    """The sites' own, and a further one for each stretch of time, by Fisher scoring. None unless those clearly help."""
    times, even = design.rows.times, estimate(design.grams, structure, fitted)
    count = np.clip(len(times) // ROWS_OF_A_STRETCH, 2, MOST_STRETCHES)
    cuts = np.nanquantile(times, np.arange(1, count) / count)
    stretch = np.unique(cuts.searchsorted(times), return_inverse=True)[1]
    uneven, fitted, further = design, even, np.zeros(stretch.max() + 1)
    for _ in range(ROUNDS):
        others = Cavities.of(uneven, fitted.posterior(uneven.grams))
        squares, weights = (design.sites.values - others.mean) ** 2 * others.precision, others.precision * others.noises
        steps = np.bincount(stretch, weights * (squares - 1)) / np.bincount(stretch, weights**2).clip(1e-12)
        further = (further + steps).clip(0)
        uneven = replace(design, sites=replace(design.sites, variances=design.sites.variances + further[stretch]))
        fitted = estimate(uneven.grams, structure, fitted, STEPS_OF_A_ROUND)
    gain = max(2 * (fitted.log_likelihood - even.log_likelihood), 0)
    return uneven.sites.variances if special.chdtrc(len(further), gain) < SIGNIFICANCE else None
