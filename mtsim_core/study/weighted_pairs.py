"""Some pairs of tasks under one set of weights: their distances, their coverage, and whether they count."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints, read_only
from mtsim_core.measure.clustering import symmetrised
from mtsim_core.measure.weighting import loss_ratios, normalised, weighted_mean
from mtsim_core.study.distances import Pairs
from mtsim_core.study.result import StudyData

ENOUGH_COVERAGE = 0.5


def may_be_neighbours(data: StudyData, rows: Ints, others: Ints | None = None) -> Bools:
    """(rows, others). A task that was placed later is a neighbour only to the other periods of the same patient."""
    others = np.arange(len(data.tasks)) if others is None else others
    allowed = ~data.is_new[others]
    if data.periods and data.new_tasks:
        whose = np.array(data.periods.whose)
        allowed = allowed | (whose[rows, None] == whose[others])
    return allowed & (rows[:, None] != others)


@dataclass(frozen=True, eq=False)
class WeightedPairs:
    """Its arrays are (references, others)."""

    data: StudyData
    pairs: Pairs
    importances: Floats
    """(references, features)"""
    adjust_for_loss: bool

    @property
    def references(self) -> Ints:
        return self.pairs.references

    @property
    def others(self) -> Ints:
        return self.pairs.others

    def at(self, tasks: Ints) -> Ints:
        """Where these tasks stand among the `others`."""
        return self.others.searchsorted(tasks)

    @cached_property
    def adjustment(self) -> Floats | None:
        if not self.adjust_for_loss:
            return None
        return loss_ratios(self.data.losses[self.references], self.data.losses[self.others])

    @cached_property
    def distances(self) -> Floats:
        """NaN where a pair shares no weighted feature."""
        distances = weighted_mean(self.pairs.distances, self.importances)
        if self.adjustment is not None:
            distances *= self.adjustment
        distances[np.intersect1d(self.references, self.others, True, return_indices=True)[1:]] = 0.0
        return read_only(distances)

    @cached_property
    def coverage(self) -> Floats:
        """The weighted overlap. It is 0 for a task that is left out."""
        coverage = np.einsum("fij,if->ij", self.pairs.overlap, self.importances)
        coverage[self.data.left_out[self.references]] = coverage[:, self.data.left_out[self.others]] = 0
        return read_only(coverage)

    @cached_property
    def comparable(self) -> Bools:
        """The pairs of different tasks whose distance counts."""
        data, references, others = self.data, self.references, self.others
        if data.certainty:  # an expected distance allows for what is not known, and needs no data over the same values
            comparable = ~(data.left_out[others] | data.left_out[references, None])
        else:
            comparable = self.coverage >= ENOUGH_COVERAGE - 1e-12
        comparable &= may_be_neighbours(data, references, others) & ~np.isnan(self.distances)
        if not data.has_score.all():  # on few of the scores, a task would be somebody's nearest by chance
            weights = np.column_stack([self.importances[:, terms].sum(axis=1) for terms in data.score_terms])
            comparable &= weights @ data.has_score[others].T >= ENOUGH_COVERAGE - 1e-12
        return read_only(comparable)

    @cached_property
    def symmetric(self) -> Floats:
        """Where the references are the others."""
        return read_only(symmetrised(self.distances))

    @cached_property
    def neighbours(self) -> Ints:
        """Each reference's nearest comparable task, or -1."""
        nearest = self.others[np.where(self.comparable, self.distances, np.inf).argmin(axis=1)]
        return read_only(np.where(self.comparable.any(axis=1), nearest, -1))

    def top_features(self, rows: Ints, columns: Ints) -> Ints:
        """(rows, columns): the feature that contributes most to each distance, or -1 where none does."""
        largest = np.zeros((len(rows), len(columns)))
        top = np.full(largest.shape, -1)
        for feature in np.flatnonzero(self.importances.any(axis=0)):
            part = self.pairs.distances[feature, rows].take(columns, axis=1)
            part *= self.importances[rows, feature, None]
            np.putmask(top, part > largest, feature)
            np.fmax(largest, part, out=largest)
        return top


@dataclass(frozen=True, eq=False)
class Breakdown:
    """One reference task against all, as arrays of shape (others, features). Contributions sum to the distance."""

    distance: Floats
    weight: Floats
    contribution: Floats
    overlap: Floats

    def by_contribution(self, other: int) -> Ints:
        """The features from the largest contribution to the smallest, those that cannot be compared last."""
        return np.lexsort((-np.nan_to_num(self.distance[other], nan=-1), -self.contribution[other]))


class Row:
    """One reference task against all. Its arrays have a value for each task."""

    def __init__(self, weighted: WeightedPairs) -> None:
        self._weighted, self._task = weighted, weighted.references[0]
        self.distances: Floats = weighted.distances[0]
        self.coverage: Floats = np.where(weighted.pairs.exact_overlap, weighted.coverage[0], np.nan)
        """NaN in a large study, as the breakdown's overlap is"""
        self.comparable: Bools = weighted.comparable[0]
        self.adjustment: Floats | None = None if weighted.adjustment is None else weighted.adjustment[0]
        self.nearest = int(weighted.neighbours[0])
        """The nearest comparable task, or -1"""

    @cached_property
    def ranked(self) -> Ints:
        """The other tasks: the comparable ones from nearest to farthest, then the rest likewise."""
        order = np.lexsort((self.distances, ~self.comparable))
        return read_only(order[order != self._task])

    @property
    def compared(self) -> Ints:
        """The comparable tasks, from nearest to farthest."""
        return self.ranked[: self.comparable.sum()]

    @property
    def breakdown(self) -> Breakdown:
        pairs = self._weighted.pairs
        distance = pairs.distances[:, 0].T
        weight = normalised(self._weighted.importances[0] * ~np.isnan(distance))
        contribution = weight * np.nan_to_num(distance)
        if self.adjustment is not None:
            contribution *= self.adjustment[:, None]
        return Breakdown(distance, weight, contribution, np.where(pairs.exact_overlap, pairs.overlap[:, 0].T, np.nan))
