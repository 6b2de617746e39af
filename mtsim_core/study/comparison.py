"""A study under one set of weights. Everything here is cheap enough to follow a slider."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints, read_only
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import listing
from mtsim_core.errors import MtsimError
from mtsim_core.measure.weighting import normalised
from mtsim_core.study.distances import Pairs, pairs_among, pairs_from, panel_pairs, sample_pairs
from mtsim_core.study.result import StudyData, term_name
from mtsim_core.study.weighted_pairs import Breakdown, Row, WeightedPairs
from mtsim_core.study.weights import Weights

LEAST_R2 = 0.1
"""Above 0, because repeats within a visit lift a model of pure noise that far when no block column is named."""
LEAST_EFFECT = 0.1
LEAST_WEIGHT = 0.1
"""As a share of the largest"""


@memoize
def count_failing_models(data: StudyData) -> int:
    scores = (loss.r2 for summary in data.summaries[data.reference] if (loss := summary.own_loss))
    return sum(score is None or score < LEAST_R2 for score in scores)


def mostly_fails(data: StudyData) -> bool:
    return 2 * count_failing_models(data) > data.reference.stop


def mostly_untested(data: StudyData) -> bool:
    tested = [summary.tested for part in data.parts for summary in part.summaries[part.reference]]
    return 2 * sum(tested) <= len(tested)


@memoize
def real_effects(data: StudyData) -> Bools:
    """The features whose curves may be more than noise. A noisy target can hold a real effect, however low its R²."""
    found, fails = data.heterogeneity, mostly_fails(data)
    if found is None or found.acts is None:
        return np.full(len(data.features), not fails)
    # Repeats that were not named as a block pass for differences between tasks, but not for a mean effect.
    differing = found.differing & (not fails or data.columns.block is not None)
    return np.array(found.acts) | differing | (np.isnan(found.p) & (not fails))


@dataclass(frozen=True, eq=False)
class Comparison:
    data: StudyData
    weights: Weights = field(default_factory=Weights)
    whole: "Comparison | None" = field(default=None, repr=False)
    """Where this is one of several scores, the comparison on them all"""

    def __post_init__(self) -> None:
        if not self.importances.any():
            raise MtsimError(
                "Every weight is zero, so there is nothing to compare. Give at least one feature a weight."
            )
        if self.weights.adjust_for_loss and self.data.scores:
            raise MtsimError("Adjusting for loss needs one loss for each task, and several scores have one each.")
        if self.weights.adjust_for_loss and np.isnan(self.data.losses).any():
            without = np.array(self.data.tasks)[np.isnan(self.data.losses)]
            raise MtsimError(
                f"Adjusting for loss needs a loss for each model; {listing(without)} have none. Name a target."
            )

    @cached_property
    def importances(self) -> Floats:
        """(tasks, features): the weights in force."""
        weights = self.weights.applied(self.data.importances, self.data.feature_names)
        if self.data.settings.match == "best":
            # Other tasks' names for a task's own features are no data that it lacks, and must not lower its coverage.
            weights = normalised(weights * (self.data.curves.lengths > 0))
        return read_only(weights)

    def weigh(self, pairs: Pairs) -> WeightedPairs:
        return WeightedPairs(self.data, pairs, self.importances[pairs.references], self.weights.adjust_for_loss)

    @memoize
    def row(self, task: int) -> Row:
        """One task against all."""
        return Row(self.weigh(pairs_from(self.data, task)))

    def among(self, tasks: Ints) -> WeightedPairs:
        """Among at least these tasks."""
        return self.sample if self.data.has_pairs else self.weigh(pairs_among(self.data, tasks))

    @cached_property
    def sample(self) -> WeightedPairs:
        """Among all tasks, or in a large study among a sample."""
        return self.weigh(sample_pairs(self.data))

    @cached_property
    def panel(self) -> WeightedPairs:
        """From every task to all, or in a large study to a part of the sample."""
        return self.sample if self.data.has_pairs else self.weigh(panel_pairs(self.data))

    @property
    def _everybody(self) -> WeightedPairs:
        self.data.require_pairs("That")
        return self.sample

    @property
    def distances(self) -> Floats:
        """(tasks, tasks). A large study refuses this, and the next four."""
        return self._everybody.distances

    @property
    def coverage(self) -> Floats:
        return self._everybody.coverage

    @property
    def comparable(self) -> Bools:
        return self._everybody.comparable

    @property
    def symmetric(self) -> Floats:
        return self._everybody.symmetric

    @property
    def neighbours(self) -> Ints:
        return self._everybody.neighbours

    @cached_property
    def score_weights(self) -> Floats:
        """(tasks, parts)"""
        return np.column_stack([self.importances[:, terms].sum(axis=1) for terms in self.data.score_terms])

    @property
    def weighted_scores(self) -> list[int]:
        return np.flatnonzero(self.score_weights.any(axis=0)).tolist()

    def of_score(self, score: int) -> "Comparison":
        """One of the study's `parts` under its terms' weights, or under its own if it is switched off."""
        return self._of_scores[score] if self.data.scores else self

    @cached_property
    def _of_scores(self) -> list["Comparison"]:
        def weights(score: int, part: StudyData) -> Weights:
            names, values = {term_name(part, name): name for name in part.feature_names}, self.weights.values
            own = {name: values[term] for term, name in names.items() if term in values}
            return Weights(own, self.weights.mode) if score in self.weighted_scores else Weights()

        return [Comparison(part, weights(score, part), self) for score, part in enumerate(self.data.parts)]

    @property
    def mean_weights(self) -> Floats:
        return normalised(self.importances[self.data.reference].mean(axis=0))

    def ranked(self, task: int) -> Ints:
        return self.row(task).ranked

    @cached_property
    def _sorted_distances(self) -> Floats:
        pairs = self.sample.distances[self.data.reference][self.sample.comparable[self.data.reference]]
        pairs.sort()
        return pairs

    def distance_at(self, share: float) -> float:
        """The distance that this share of the comparable pairs stay within; 0 where there are none."""
        pairs = self._sorted_distances
        return float(pairs[round(share * (len(pairs) - 1))]) if len(pairs) else 0.0

    def closer_than(self, distances: Floats | float) -> Floats:
        """The share of comparable pairs that are farther apart."""
        pairs = self._sorted_distances
        return (len(pairs) - np.searchsorted(pairs, distances, side="right")) / max(len(pairs), 1)

    def percent_farther(self, distances: Floats) -> Ints:
        """`closer_than` in whole percent, rounded down, which is quicker for many."""
        pairs = self._sorted_distances
        steps = pairs[np.arange(100) * len(pairs) // 100] if len(pairs) else pairs
        return len(steps) - np.searchsorted(steps, distances, side="right")

    def breakdown(self, task: int) -> Breakdown:
        return self.row(task).breakdown

    def listed(self, task: int, other: int) -> Ints:
        """The features of a pair, the largest contribution first. Under best match, only those of the reference."""
        order = self.breakdown(task).by_contribution(other)
        own = self.data.curves[task].lengths[order] > 0
        return order[own] if self.data.matches is not None and own.any() else order

    def drawn(self, task: int, other: int) -> Ints:
        """Those of `listed` that have curves. An interaction has a surface."""
        order = self.listed(task, other)
        return order[order < len(self.data.model_features)]

    @cached_property
    def weighted_effect(self) -> float:
        """How far the weighted features move the median task's predictions, as a share of their spread.

        Each counts by its weight over the largest, so that many small weights beside a real effect do not hide it.
        """
        felt = np.linalg.norm(self.importances * self.data.spreads, axis=1)
        whole = self.importances.max(axis=1) * np.sqrt([summary.variance for summary in self.data.summaries])
        return float(np.median(np.divide(felt, whole, out=np.zeros(len(felt)), where=whole > 0)[self.data.reference]))

    def _weighs(self, features: Bools) -> bool:
        """Whether any of these has more than a token weight."""
        return bool((self.mean_weights[features] >= LEAST_WEIGHT * self.mean_weights.max()).any())

    @cached_property
    def tasks_differ(self) -> bool:
        """False where the rows show no difference on the weighted features. Any pattern is then taken for chance."""
        found = self.data.heterogeneity
        return found is None or self._weighs(found.differing | np.isnan(found.p))

    @cached_property
    def has_signal(self) -> bool:
        if self.data.partially_pooled and self.data.heterogeneity:
            return bool(self.data.heterogeneity.differing[self.mean_weights > 0].any())
        if self.data.scores:
            return any(self.of_score(score).has_signal for score in self.weighted_scores)
        return self.weighted_effect >= LEAST_EFFECT and self._weighs(real_effects(self.data))
