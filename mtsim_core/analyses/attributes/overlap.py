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
    """Of an attribute's levels on one feature, for each of `Coded.pairs`."""

    seen: Bools
    """(rows of the attribute, knots)"""
    comparable: Bools
    """(pairs): whether both show a change with the feature, as an arm on placebo does not with the dose"""
    weights: Floats
    """(pairs, knots): the cohort's shares of the knots that both reach, or of all if they have no two in common"""

    @classmethod
    def of(cls, axis: Axis, coverage: Coverage, coded: Coded) -> "Overlap":
        shares = np.array(axis.shares) / sum(axis.shares)
        if coded.step is not None:  # one straight line runs through all the values of a number
            return cls(np.ones((len(coded.rows), len(shares)), bool), np.ones(1, bool), shares[None])
        members, pairs = np.eye(len(coded.levels))[coded.members].T, np.array(coded.pairs)
        counts, varies = members @ coverage.seen[coded.units], members @ coverage.varies[coded.units] > 0
        reached = counts > (0 if axis.categorical else LEAST_SEEN * counts.max(axis=1, keepdims=True))
        common = reached[pairs].all(axis=1)
        overlapping = common.sum(axis=1) >= 2
        comparable = varies[pairs].all(axis=1) & (overlapping | (not axis.categorical))
        return cls(counts > 0, comparable, shares * (common | ~overlapping[:, None]))

    @property
    def partial(self) -> Bools:
        """The pairs that are compared over only a part of the cohort's rows."""
        return self.weights.sum(axis=1) < MOST_OF_THE_ROWS

    @property
    def means(self) -> Floats:
        """The `weights` of a mean."""
        return self.weights / self.weights.sum(axis=1, keepdims=True)

    def stretches(self, axis: Axis) -> Floats:
        """(pairs, 2): the first and last knot of each `partial` one, and else NaN."""
        knots = np.where(self.weights > 0, axis.knots, np.nan)
        ends = np.column_stack([np.nanmin(knots, axis=1), np.nanmax(knots, axis=1)])
        return np.where(self.partial[:, None] & (not axis.categorical), ends, np.nan)
