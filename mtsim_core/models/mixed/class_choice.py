"""Which of several mixtures to believe: the best by BIC, of those that have gaps and are found again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.models.mixed.class_evidence import Candidate, Verdict
from mtsim_core.models.mixed.class_gaps import FEWEST_MEMBERS, evidence_of_a_gap, gaps, sizeable
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate
from mtsim_core.models.mixed.grams import Grams

LEAST_EVIDENCE_OF_MODES = 1.0
"""Evenly spread slopes, the hardest case with one mode, reach it in about one cohort in 25."""
PLAIN_GAP = 8.0
"""Evidence of modes so strong that no refit needs to test it again, which would double its time."""
LEAST_EVIDENCE_OF_A_FURTHER_GAP = 0.3
"""BIC asks for that class too, and the two halves of one skewed group seldom reach 0."""
LEAD_OVER_OWN_SPREADS = 10
"""In deviance. True classes of one spread nearly always lead by more, and the parts of a wide group seldom do."""
ROUNDS_OF_OWN_SPREADS = 3
STRONG_GAIN = 6
"""The fall in BIC from which evidence is called strong (Kass and Raftery, 1995)"""
LEAST_RELIABILITY = 0.25
"""A dimension counts if this share of what the tasks' rows vary by along it is no noise."""
FEWEST_DIMENSIONS = 2
"""A slope and a bend, with which the limits on the evidence of a gap were set"""
REFITS, STEPS_OF_A_REFIT = 10, 3
SAME_CLASS = 0.75
"""The Jaccard index from which a refit's class counts as the same one."""
LEAST_SUPPORT = 0.75


def bic(dimensions: int, mixture: Estimate) -> float:
    """Less a constant. The test of a gap guards the second class, so one parameter is free."""
    tasks, classes = mixture.membership.shape
    return float(max((dimensions + 1) * (classes - 1) - 1, 0) * np.log(tasks) - 2 * mixture.log_likelihood)


def count_dimensions(grams: Grams, structure: Structure, single: Estimate) -> int:
    """Those in which the tasks vary, since a class's mean gains nothing along the others.

    A dip takes many columns, and is one dimension.
    """
    own = np.ix_(structure.by_class, structure.by_class)
    reliabilities = np.linalg.eigvals(
        single.prior.covariance[own] @ single.posterior(grams).marginal.zz.mean(axis=0)[own]
    )
    return min(max(int((reliabilities.real >= LEAST_RELIABILITY).sum()), FEWEST_DIMENSIONS), len(structure.by_class))


@dataclass(frozen=True, eq=False)
class Mixtures:
    grams: Grams
    structure: Structure
    found: Sequence[Estimate]
    """From one class upward"""
    dimensions: int

    def judged(self) -> tuple[Candidate, ...]:
        gains = [bic(self.dimensions, self.found[0]) - bic(self.dimensions, each) for each in self.found]
        allowed = [place for place, each in enumerate(self.found) if not place or len(sizeable(each)) >= 2]
        # The best of all, then the best with fewer classes than that, and so on down to one class
        turns = [place for place in allowed[::-1] if all(gains[place] > gains[k] for k in allowed if k < place)]
        chosen, supports = 0, dict[int, tuple[float, ...]]()
        for best, fewer in self._with_gaps(turns):
            support, mixture = self._support(best, fewer, turns[0]), self.found[best]
            supports[best] = tuple(support[np.argsort(-mixture.prior.shares, kind="stable")].tolist())
            if support[sizeable(mixture)].min() >= LEAST_SUPPORT:
                chosen = best
                break

        def verdict(place: int) -> Verdict:
            if place == chosen:
                return "chosen"
            if place in supports:
                return "not found again"
            if place in allowed:
                return "no gap" if place in turns and place > chosen else "worse"
            return "too small"

        return tuple(Candidate(gain, verdict(place), supports.get(place, ())) for place, gain in enumerate(gains))

    @memoize
    def _gap(self, place: int) -> float:
        return evidence_of_a_gap(self.grams, self.found[place], PLAIN_GAP)

    def _shows(self, evidence: float, *places: int) -> bool:
        """A gap may show along the lines of one mixture and not of another."""
        return any(self._gap(place) >= evidence for place in places)

    def _with_gaps(self, turns: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Each with the next smaller. One that may cut up a group comes last: a group too many is nearer than none."""
        cutting = []
        for best, fewer in pairwise(turns):
            if not self._shows(LEAST_EVIDENCE_OF_MODES, best, fewer, turns[0]):
                break
            if fewer and self._may_cut_a_group(best, fewer):
                cutting.append((best, fewer))
            else:
                yield best, fewer
        yield from reversed(cutting)

    def _may_cut_a_group(self, best: int, fewer: int) -> bool:
        """The classes share one normal spread, so more of them also fit a group better that is skewed, or wide."""
        mixture = self.found[best]
        several = np.flatnonzero(np.bincount(mixture.classes) >= FEWEST_MEMBERS).tolist()
        # Three classes in a line may show no gap in pairs, but then two classes show none either.
        if self._shows(LEAST_EVIDENCE_OF_MODES, fewer) and any(
            self._gap_between(mixture, pair) < LEAST_EVIDENCE_OF_A_FURTHER_GAP for pair in combinations(several, 2)
        ):
            return True
        lead = 2 * (mixture.posterior(self.grams).log_likelihood - self._with_own_spreads(self.found[fewer]))
        pairs = (pair for pair in combinations(np.unique(mixture.classes).tolist(), 2) if set(pair) & set(several))
        return lead < LEAD_OVER_OWN_SPREADS and any(self._gain_of(mixture, pair) < STRONG_GAIN for pair in pairs)

    def _gap_between(self, mixture: Estimate, pair: tuple[int, int]) -> float:
        """Among their own members, since other classes would fill it."""
        kept = np.flatnonzero(np.isin(mixture.classes, pair))
        return next(gaps(self.grams.take(kept), replace(mixture, noises=mixture.noises[kept]), [pair]))

    def _gain_of(self, mixture: Estimate, pair: tuple[int, int]) -> float:
        """In BIC over one class, among their own members, since other classes would set the spread."""
        kept = np.flatnonzero(np.isin(mixture.classes, pair))
        one, two = self._as_one_class(mixture, kept), self._refit(self.grams.take(kept), mixture, kept, None)
        return bic(self.dimensions, one) - bic(self.dimensions, two)

    def _with_own_spreads(self, mixture: Estimate) -> float:
        """Its log-likelihood if each class has a spread of its own, by classification EM."""
        classes = mixture.classes
        for _ in range(ROUNDS_OF_OWN_SPREADS):
            joint = []
            for kept in (np.flatnonzero(classes == each) for each in np.unique(classes)):
                own = replace(self._as_one_class(mixture, kept), noises=mixture.noises).posterior(self.grams)
                joint.append(own.log_joint[:, 0] + np.log(len(kept) / len(classes)))
            classes = np.argmax(joint, axis=0)
        return float(np.logaddexp.reduce(joint).sum()) - self.grams.log_determinant / 2

    def _as_one_class(self, mixture: Estimate, kept: Ints) -> Estimate:
        return self._refit(self.grams.take(kept), replace(mixture, membership=self.found[0].membership), kept, None)

    def _support(self, best: int, fewer: int, top: int) -> Floats:
        """For each class, the share of refits that find it again. Each task is left out of one refit.

        A refit chooses anew between these classes, `fewer` and one, and must show a gap unless that is plain.
        """
        grams, mixture, plain = self.grams, self.found[best], self._shows(PLAIN_GAP, best, fewer, top)
        # Folds take from every class alike, and do not depend on the order of the table.
        folds, again = np.lexsort((grams.yy, mixture.classes)).argsort() % REFITS, []
        for fold in np.unique(folds):
            kept = np.flatnonzero(folds != fold)
            rest = grams.take(kept)
            refits = [self._refit(rest, self.found[place], kept) for place in sorted({0, fewer, best})]
            chosen = min(refits, key=lambda each: bic(self.dimensions, each))
            chances = replace(chosen, noises=mixture.noises).posterior(grams).membership
            pairs = mixture.membership[:, :, None], chances[:, None]
            overlap = np.minimum(*pairs).sum(axis=0) / np.maximum(*pairs).sum(axis=0)
            needed = LEAST_EVIDENCE_OF_MODES * len(kept) / len(folds)
            showing = refits[::-1] + ([] if plain or top == best else [self._refit(rest, self.found[top], kept)])
            apart = plain or any(evidence_of_a_gap(rest, each, needed) >= needed for each in showing)
            again.append((overlap.max(axis=1) >= SAME_CLASS) & apart)
        return np.mean(again, axis=0)

    def _refit(self, rest: Grams, whole: Estimate, kept: Ints, steps: int | None = STEPS_OF_A_REFIT) -> Estimate:
        """On the `kept` tasks, whose Gram matrices are `rest`. A class that has lost all its members is dropped."""
        membership, structure = whole.membership[np.ix_(kept, np.unique(whole.classes[kept]))], self.structure
        if membership.shape[1] == 1:
            structure = replace(structure, by_class=structure.by_class[:0])
        start = replace(whole, noises=whole.noises[kept], membership=membership / membership.sum(axis=1, keepdims=True))
        return estimate(rest, structure, start, steps)
