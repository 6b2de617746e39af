"""Noise that is larger at some times than at others, such as at a first visit.

It makes tasks lie farther apart at those times, as if their courses differed.
"""

from dataclasses import replace

import numpy as np
from scipy import special, stats

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate
from mtsim_core.models.mixed.modes import LEAST_EVIDENCE_OF_MODES, evidence_of_modes
from mtsim_core.models.mixed.propagation import Cavities

MOST_STRETCHES, ROWS_OF_A_STRETCH = 16, 20
ROUNDS, STEPS_OF_A_ROUND = 5, 3
SIGNIFICANCE, LEAST_Z = 1e-3, 3
WIDTH_OF_A_HUMP, ROWS_OF_THE_LEAST_EVIDENCE = 0.2, 100
SHARE_OF_A_RESPONSE = 0.6
"""Of the further variance. A threshold for entry moves about half of a noisy baseline's to the other visits."""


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
    if special.chdtrc(len(further), gain) >= SIGNIFICANCE:
        return None
    others, seen = Cavities.of(uneven, fitted.posterior(uneven.grams)), design.sites.variances < further[stretch]
    noisier = (seen & (stretch == each) for each in np.flatnonzero(further > design.noise.total))
    return None if any(_is_a_change(uneven, others, rows) for rows in noisier) else uneven.sites.variances


def _is_a_change(design: Design, others: Cavities, rows: Bools) -> bool:
    """Whether these rows lie off the tasks' other visits in a way that noise does not.

    Where only some tasks respond, the gaps have two humps. A response after the baseline also spreads the tasks at
    their other visits, and not at that one.
    """
    if rows.sum() < ROWS_OF_A_STRETCH:
        return False
    levels, gaps = others.mean[rows], (design.sites.values - others.mean)[rows]
    if _has_two_humps(gaps):
        return True
    # The level's own error is in both, and ties them together even where the gaps are noise.
    errors = (others.variance - design.noise.independent * others.noises)[rows]
    products = (levels.mean() - levels) * (gaps - gaps.mean()) - errors
    excess = gaps.var() - others.variance[rows].mean()
    return bool(products.mean() > max(LEAST_Z * stats.sem(products), SHARE_OF_A_RESPONSE * excess))


def _has_two_humps(gaps: Floats) -> bool:
    low, high = np.quantile(gaps, [0.05, 0.95])
    places = 1.5 * (gaps - (low + high) / 2) / (high - low or 1)  # two humps then lie at about -0.5 and 0.5
    # What a long tail gains by chance grows with the rows.
    needed = LEAST_EVIDENCE_OF_MODES * max(len(gaps) / ROWS_OF_THE_LEAST_EVIDENCE, 1)
    return evidence_of_modes(places, 0 * places, WIDTH_OF_A_HUMP**2) >= needed
