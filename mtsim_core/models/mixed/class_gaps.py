"""Whether the tasks thin out between the classes of a mixture.

A mixture also fits a skewed or heavy-tailed spread better than one normal does, and BIC cannot tell those apart.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from mtsim_core._utils.arrays import Ints
from mtsim_core.models.mixed.estimation import Estimate
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.modes import evidence_of_modes
from mtsim_core.models.mixed.posterior import Marginal

FEWEST_MEMBERS, LEAST_SHARE = 3, 0.05


def sizeable(mixture: Estimate, fewest: int = FEWEST_MEMBERS) -> Ints:
    """The classes that are more than a few stray tasks. None are where any class is empty."""
    sizes = np.bincount(mixture.classes, minlength=mixture.membership.shape[1])
    return np.flatnonzero((sizes >= max(fewest, LEAST_SHARE * sizes.sum())) & sizes.all())


def evidence_of_a_gap(grams: Grams, mixture: Estimate, enough: float, fewest: int = FEWEST_MEMBERS) -> float:
    """Along the line between some two classes. The search ends once there is `enough`."""
    best, pairs = 0.0, list(combinations(sizeable(mixture, fewest), 2))
    for gap in gaps(grams, mixture, pairs) if pairs else ():
        # Each pair is another chance of a false gap.
        if (best := max(best, gap - np.log(len(pairs)))) >= enough:
            break
    return best


def gaps(grams: Grams, mixture: Estimate, pairs: Iterable[tuple[int, int]]) -> Iterator[float]:
    """The evidence of two modes along the line through each of the `pairs` of classes."""
    marginal, prior = Marginal(grams, mixture.prior.covariance, mixture.noises), mixture.prior
    for one, other in (prior.means[list(pair)] for pair in pairs):
        line = one - other
        weights = marginal.zz @ line
        information = (weights @ line).clip(1e-12)
        places = marginal.scores((one + other)[None] / 2)[:, 0] @ line / information
        # All that a class's members truly differ by in these places. Taken for error, it would make false modes.
        projection = weights.sum(axis=0) / information.sum()
        within = projection @ prior.covariance @ projection
        yield evidence_of_modes(places, (1 / information - within).clip(0), within)
