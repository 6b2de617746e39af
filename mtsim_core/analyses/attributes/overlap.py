"""The values of a feature at which an attribute's levels can be compared, because each has rows there."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.analyses.attributes.coding import Coded
from mtsim_core.measure.metric import Axis

LEAST_SEEN = 0.1
"""A level reaches as far as it has this share of the units that it has at its fullest knot."""
MOST_OF_THE_ROWS = 0.75


@dataclass(frozen=True, eq=False)
class Coverage:
    """Of one feature, by each unit's own rows."""

    seen: Bools
    """(units, knots)"""
    varies: Bools

    @classmethod
    def of(cls, axis: Axis, values: Floats, owner: Ints, units: int) -> "Coverage":
        """`owner` is the unit of each of the `values`."""
        knots, low, high = np.array(axis.knots), np.full(units, np.nan), np.full(units, np.nan)
        np.fmin.at(low, owner, values)
        np.fmax.at(high, owner, values)
        if axis.categorical:
            seen = np.array([np.bincount(owner, values == knot, units) > 0 for knot in knots]).T
        else:
            seen = (low[:, None] <= knots) & (knots <= high[:, None])
        return cls(seen, low < high)


@dataclass(frozen=True, eq=False)
class Overlap:
    known: Bools
    """(rows of the attribute, knots): where a change can be read, as that with a dose cannot under placebo"""
    weights: Floats
    """The cohort's shares of the knots that all levels reach. Where they have no two in common, of all knots."""
    is_whole: bool
    """Whether every level has a curve over most of the cohort's rows"""

    @classmethod
    def of(cls, axis: Axis, coverage: Coverage, coded: Coded) -> "Overlap":
        shares = np.array(axis.shares) / sum(axis.shares)
        if coded.step is not None:  # one straight line runs through all the values of a number
            return cls(np.ones((len(coded.rows), len(shares)), bool), shares, is_whole=True)
        members = np.eye(len(coded.levels))[coded.members].T
        counts, varies = members @ coverage.seen[coded.units], members @ coverage.varies[coded.units] > 0
        known = varies[:, None] & ((counts > 0) | (not axis.categorical))
        reached = known if axis.categorical else counts >= LEAST_SEEN * counts.max(axis=1, keepdims=True)
        weights = shares * reached[varies].all(axis=0)
        is_whole = bool(known.all() and weights.sum() >= MOST_OF_THE_ROWS)
        return cls(known, weights / weights.sum() if np.count_nonzero(weights) > 1 else shares, is_whole)

    @property
    def has_a_contrast(self) -> bool:
        """Whether some two rows are known at the same two knots."""
        known = self.known.astype(int)
        return bool(np.triu(known @ known.T, 1).max() >= 2)

    @property
    def has_two_means(self) -> bool:
        return bool(self.known[:, self.weights > 0].all(axis=1).sum() >= 2)
