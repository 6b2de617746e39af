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
from mtsim_core.models.mixed.modes import LEAST_EVIDENCE_OF_MODES

PLAIN_GAP = 8.0
"""Evidence of modes so strong that no refit needs to test it again, which would double its time."""
LEAST_EVIDENCE_OF_A_FURTHER_GAP = 0.5
"""BIC asks for that class too, and the two halves of one skewed group seldom reach 0."""
LEAST_LEAD = 3
"""In BIC, over fewer classes. A few tasks of a wide group often fall into two tight clumps that lead by less."""
TIGHT = 0.1
"""The largest class's standard deviation over the cohort's, in one start of a fit with a spread for each class"""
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
    each = dimensions + 1 + (mixture.prior.widths is not None)
    return float(max(each * (classes - 1) - 1, 0) * np.log(tasks) - 2 * mixture.log_likelihood)


def count_dimensions(grams: Grams, structure: Structure, single: Estimate) -> int:
    """Those in which the tasks vary, since a class's mean gains nothing along the others.

    A dip takes many columns, and is one dimension.
    """
    own = np.ix_(structure.by_class, structure.by_class)
    reliabilities = np.linalg.eigvals(
        single.prior.covariance[own] @ single.posterior(grams).information.mean(axis=0)[own]
    )
    return min(max(int((reliabilities.real >= LEAST_RELIABILITY).sum()), FEWEST_DIMENSIONS), len(structure.by_class))


@dataclass(frozen=True, eq=False)
class Mixtures:
    grams: Grams
    structure: Structure
    found: Sequence[Estimate]
    """From one class upward, with one spread for all classes. Gaps are looked for between these."""
    dimensions: int

    def judged(self) -> tuple[Candidate, ...]:
        gains = [self._gain(each) for each in self.found]
        allowed = [place for place, each in enumerate(self.found) if not place or len(sizeable(each)) >= 2]
        # The best of all, then the best with fewer classes than that, and so on down to one class
        turns = [place for place in allowed[::-1] if all(gains[place] > gains[k] for k in allowed if k < place)]
        chosen, supports = 0, dict[int, tuple[float, ...]]()
        for best, fewer in self._with_gaps(turns):
            support, mixture = self._support(best, fewer, turns[0]), self.fitted(best)
            supports[best] = tuple(support[np.argsort(-mixture.prior.shares, kind="stable")].tolist())
            if support[sizeable(mixture)].min() >= LEAST_SUPPORT:
                chosen = best
                break
        for place in turns if chosen else ():
            gains[place] = self._gain(self.fitted(place))

        def verdict(place: int) -> Verdict:
            if place == chosen:
                return "chosen"
            if place in supports:
                return "not found again"
            if place in allowed:
                return "no gap" if place in turns and place > chosen and gains[place] > gains[chosen] else "worse"
            return "too small"

        return tuple(Candidate(gain, verdict(place), supports.get(place, ())) for place, gain in enumerate(gains))

    def _gain(self, mixture: Estimate) -> float:
        return bic(self.dimensions, self.found[0]) - bic(self.dimensions, mixture)

    @memoize
    def fitted(self, place: int) -> Estimate:
        """With a spread for each class, if BIC prefers that."""
        if not place:
            return self.found[0]
        # A steady majority may have drawn the shared spread to 0, from where it would take too many steps to grow.
        shared, shares = self.found[place], self.found[place].prior.shares
        wide = replace(shared, prior=replace(shared.prior, covariance=self.found[0].prior.covariance))
        tight = np.where(shares == shares.max(), TIGHT, 1)
        starts = shared.with_widths(self.structure), wide.with_widths(self.structure, tight)
        own = (estimate(self.grams, self.structure, start) for start in starts)
        return max([shared, *(each for each in own if len(sizeable(each)) >= 2)], key=self._gain)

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
            # With one spread for all, it takes several classes to fit a wide group.
            lead = self._gain(self.fitted(best)) - max(self._gain(self.fitted(k)) for k in turns if k < best)
            if lead < 0:
                continue
            if fewer and (lead < LEAST_LEAD or self._lacks_a_gap(best, fewer)):
                cutting.append((best, fewer))
            else:
                yield best, fewer
        yield from reversed(cutting)

    def _lacks_a_gap(self, best: int, fewer: int) -> bool:
        """Between some two classes, which then only fit a skewed group better."""
        mixture = self.found[best]
        several = np.flatnonzero(np.bincount(mixture.classes) >= FEWEST_MEMBERS).tolist()
        # Three classes in a line may show no gap in pairs, but then two classes show none either.
        return self._shows(LEAST_EVIDENCE_OF_MODES, fewer) and any(
            self._gap_between(mixture, pair) < LEAST_EVIDENCE_OF_A_FURTHER_GAP for pair in combinations(several, 2)
        )

    def _gap_between(self, mixture: Estimate, pair: tuple[int, int]) -> float:
        """Among their own members, since other classes would fill it."""
        kept = np.flatnonzero(np.isin(mixture.classes, pair))
        return next(gaps(self.grams.take(kept), replace(mixture, noises=mixture.noises[kept]), [pair]))

    def _support(self, best: int, fewer: int, top: int) -> Floats:
        """For each class, the share of refits that find it again. Each task is left out of one refit.

        A refit chooses anew between these classes, `fewer` and one, and must show a gap unless that is plain.
        """
        grams, mixture, plain = self.grams, self.fitted(best), self._shows(PLAIN_GAP, best, fewer, top)
        # Folds take from every class alike, and do not depend on the order of the table.
        folds, again = np.lexsort((grams.yy, mixture.classes)).argsort() % REFITS, []
        # The smallest class that counts must still count without the member that a fold takes.
        fewest = min(FEWEST_MEMBERS, np.bincount(mixture.classes)[sizeable(mixture)].min() - 1)
        for fold in np.unique(folds):
            kept = np.flatnonzero(folds != fold)
            rest = grams.take(kept)
            refits = [self._refit(rest, self.fitted(place), kept) for place in sorted({0, fewer, best})]
            chosen = min(refits, key=lambda each: bic(self.dimensions, each))
            chances = replace(chosen, noises=mixture.noises).posterior(grams).membership
            pairs = mixture.membership[:, :, None], chances[:, None]
            overlap = np.minimum(*pairs).sum(axis=0) / np.maximum(*pairs).sum(axis=0)
            needed = LEAST_EVIDENCE_OF_MODES * len(kept) / len(folds)
            showing = (self._refit(rest, self.found[place], kept) for place in dict.fromkeys([best, fewer, top]))
            apart = plain or any(evidence_of_a_gap(rest, each, needed, fewest) >= needed for each in showing)
            again.append((overlap.max(axis=1) >= SAME_CLASS) & apart)
        return np.mean(again, axis=0)

    def _refit(self, rest: Grams, whole: Estimate, kept: Ints) -> Estimate:
        """On the `kept` tasks, whose Gram matrices are `rest`. A class that has lost all its members is dropped."""
        left, structure = np.unique(whole.classes[kept]), self.structure
        prior, membership = whole.prior.of_classes(left), whole.membership[np.ix_(kept, left)]
        if len(left) == 1:
            prior, structure = replace(prior, widths=None), replace(structure, by_class=structure.by_class[:0])
        membership = membership / membership.sum(axis=1, keepdims=True)
        start = replace(whole, prior=prior, noises=whole.noises[kept], membership=membership)
        return estimate(rest, structure, start, STEPS_OF_A_REFIT)
