"""Latent classes: whether the prior is a mixture, and of how many."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.cluster.vq import ClusterError, kmeans2

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.class_evidence import Candidate
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.modes import evidence_of_modes

MOST_CLASSES = 8
LEAST_SHARE_OF_VARIANCE = 0.05
FEWEST_MEMBERS, LEAST_SHARE = 3, 0.05
STARTS, STEPS_OF_A_START = 3, 6
LEAST_EVIDENCE_OF_MODES = 1.0
"""Evenly spread slopes, the hardest case with one mode, reach it in about one cohort in 25."""
LEAST_EVIDENCE_OF_A_FURTHER_GAP = 0.3
"""BIC asks for that class too, and the two halves of one wide group seldom reach 0."""
PLAIN_GAP = 8.0
"""Evidence of modes so strong that no refit needs to test it again, which would double its time."""
REFITS, STEPS_OF_A_REFIT = 10, 3
SAME_CLASS = 0.75
"""The Jaccard index from which a refit's class counts as the same one."""
LEAST_SUPPORT = 0.75


@dataclass(frozen=True, eq=False)
class ClassSearch:
    candidates: tuple[Candidate, ...] = ()
    start: tuple[Structure, Estimate] | None = None
    """For the mixture that was chosen; None where that is one class"""


def find_classes(
    grams: Grams, structure: Structure, single: Estimate, basis: Basis, moments: Floats, seed: int
) -> ClassSearch:
    """For the mixture with the best BIC, of those whose classes are found again without some of the tasks.

    `single` is the estimate with one class, and `moments` turns coefficients into the variance of curves.
    """
    between = np.array([(single.prior.covariance * moments)[block.columns].sum() for block in structure.blocks])
    carrying = between > LEAST_SHARE_OF_VARIANCE * between.sum()
    if not carrying.any():
        return ClassSearch()
    by_class = np.concatenate([block.columns for block, kept in zip(structure.blocks, carrying, strict=True) if kept])
    # The search holds the noise and the columns on which tasks do not differ, which makes it many times quicker.
    varying = np.flatnonzero(single.prior.covariance.diagonal())
    few, narrow, start = _restricted(grams, replace(structure, by_class=by_class), single, varying)
    points = single.posterior(grams).coefficients[:, by_class]
    found, candidates = search_mixtures(few, narrow, start, [points], varying > 0, seed)
    if not (chosen := [each.verdict for each in candidates].index("chosen")):
        return ClassSearch(candidates)
    best, covariance = found[chosen], np.zeros(single.prior.covariance.shape)
    covariance[np.ix_(varying, varying)] = best.prior.covariance
    membership = best.membership[:, np.argsort(-best.prior.shares, kind="stable")]
    # The classes' curves may bend in any way that their many rows support.
    whole = np.concatenate([columns for columns in basis.columns if np.isin(columns, by_class).any()])
    mixture = replace(single, prior=replace(single.prior, covariance=covariance), membership=membership)
    return ClassSearch(candidates, (replace(structure, by_class=whole), mixture))


def search_mixtures(
    grams: Grams, structure: Structure, single: Estimate, views: Sequence[Floats], narrowed: Bools, seed: int
) -> tuple[list[Estimate], tuple[Candidate, ...]]:
    """The fit and the verdict of each number of classes, from one upward.

    Each of the `views` has a point for each task, to start from. Classes start narrow in the `narrowed` columns.
    """
    found = [estimate(grams, replace(structure, by_class=structure.by_class[:0]), single)]
    charges, criteria = _charges(grams, structure), [-2 * found[0].log_likelihood]
    for count in range(2, min(MOST_CLASSES, len(grams.yy) // FEWEST_MEMBERS) + 1):
        # Three classes in a line gain nothing from a second one, and four in a square nothing from a third.
        if len(criteria) - np.argmin(criteria) > 2:
            break
        if not (starts := [each for points in views for each in _starts(found[0], points, narrowed, count, seed)]):
            break
        tried = (estimate(grams, structure, each, STEPS_OF_A_START) for each in starts)
        found.append(estimate(grams, structure, max(tried, key=lambda each: each.log_likelihood)))
        criteria.append(charges[count - 1] - 2 * found[-1].log_likelihood)
    return found, _judged(grams, structure, found, criteria[0] - np.array(criteria))


def _charges(grams: Grams, structure: Structure) -> Floats:
    """What BIC charges for one class, two, and so on. The test of a gap guards the second, so one parameter is free."""
    return ((len(structure.by_class) + 1) * np.arange(MOST_CLASSES) - 1).clip(0) * np.log(len(grams.yy))


def _judged(grams: Grams, structure: Structure, found: list[Estimate], gains: Floats) -> tuple[Candidate, ...]:
    """The best must have a gap. Where it splits a group or is not found again, the best with fewer has its turn."""
    allowed = [place for place, each in enumerate(found) if place == 0 or len(_sizeable(each.membership)) >= 2]
    judged = [Candidate(float(gain), "worse" if place in allowed else "too small") for place, gain in enumerate(gains)]
    top, gave_way = max(allowed, key=gains.__getitem__), []

    def survives(best: int, fewer: int, gap: float) -> bool:
        rivals = [found[place] for place in sorted({0, fewer})]
        support = _support(grams, structure, found[best], rivals, found[top], plain=gap >= PLAIN_GAP)
        again = bool(support[_sizeable(found[best].membership)].min() >= LEAST_SUPPORT)
        support = support[np.argsort(-found[best].prior.shares, kind="stable")]
        judged[best] = Candidate(judged[best].gain, "chosen" if again else "not found again", (*support.tolist(),))
        return again

    while best := max(allowed, key=gains.__getitem__):
        allowed = allowed[: allowed.index(best)]
        fewer, judged[best] = max(allowed, key=gains.__getitem__), replace(judged[best], verdict="no gap")
        showing = [found[place] for place in dict.fromkeys([best, fewer, top])]
        if (gap := _evidence_of_a_gap(grams, showing, PLAIN_GAP)) < LEAST_EVIDENCE_OF_MODES:
            break
        if _splits_a_group(grams, found[best], found[fewer]):
            gave_way.append((best, fewer, gap))
        elif survives(best, fewer, gap):
            return tuple(judged)
    # There is a gap, so one group too many is nearer the truth than none.
    if any(survives(*each) for each in reversed(gave_way)):
        return tuple(judged)
    return Candidate(0.0, "chosen"), *judged[1:]


def _support(
    grams: Grams, structure: Structure, mixture: Estimate, rivals: list[Estimate], top: Estimate, *, plain: bool
) -> Floats:
    """For each class, the share of refits that find it again. Each task is left out of one refit.

    A refit chooses anew between the `mixture` and its smaller `rivals`, and must show a gap unless that is `plain`.
    The gap may show in the `top` mixture, which has the best BIC.
    """
    # Folds take from every class alike, and do not depend on the order of the table.
    folds, again = np.lexsort((grams.yy, _classes(mixture))).argsort() % REFITS, []
    charges = _charges(grams, structure)
    for fold in np.unique(folds):
        kept = np.flatnonzero(folds != fold)
        rest = grams.take(kept)
        refits = [_refit(rest, structure, each, kept) for each in (*rivals, mixture)]
        best = min(refits, key=lambda each: charges[len(each.prior.shares) - 1] - 2 * each.log_likelihood)
        chances = replace(best, noises=mixture.noises).posterior(grams).membership
        pairs = mixture.membership[:, :, None], chances[:, None]
        overlap = np.minimum(*pairs).sum(axis=0) / np.maximum(*pairs).sum(axis=0)
        needed = LEAST_EVIDENCE_OF_MODES * len(kept) / len(folds)
        showing = refits[::-1] + ([] if plain or top is mixture else [_refit(rest, structure, top, kept)])
        apart = plain or _evidence_of_a_gap(rest, showing, needed) >= needed
        again.append((overlap.max(axis=1) >= SAME_CLASS) & apart)
    return np.mean(again, axis=0)


def _refit(rest: Grams, structure: Structure, whole: Estimate, kept: Ints) -> Estimate:
    """A class that has lost all its members is dropped."""
    membership = whole.membership[np.ix_(kept, np.unique(_classes(whole)[kept]))]
    if membership.shape[1] == 1:
        structure = replace(structure, by_class=structure.by_class[:0])
    start = replace(whole, noises=whole.noises[kept], membership=membership / membership.sum(axis=1, keepdims=True))
    return estimate(rest, structure, start, STEPS_OF_A_REFIT)


def _classes(mixture: Estimate) -> Ints:
    return mixture.membership.argmax(axis=1)


def _restricted(
    grams: Grams, structure: Structure, single: Estimate, varying: Ints
) -> tuple[Grams, Structure, Estimate]:
    narrow = replace(
        structure,
        blocks=[replace(block, columns=varying.searchsorted(block.columns)) for block in structure.blocks],
        mean_groups=structure.mean_groups[varying],
        mean_scales=structure.mean_scales[varying],
        noise_rows=None,
        by_class=varying.searchsorted(structure.by_class),
    )
    prior = replace(single.prior, covariance=single.prior.covariance[np.ix_(varying, varying)])
    variances = np.full(2 * narrow.mean_groups.max() + 2, max(0.1, prior.covariance.diagonal()[1:].max()))
    start = replace(single, prior=prior, mean_variances=variances)
    return grams.given(varying, single.prior.means[0]), narrow, start


def _starts(single: Estimate, points: Floats, narrowed: Bools, count: int, seed: int) -> Iterator[Estimate]:
    """From k-means on the tasks' coefficients. Runs that agree give one start."""
    if len(np.unique(points.round(9), axis=0)) < count:
        return
    factors = np.where(narrowed, 2 * count, 1)  # wider classes would merge before they have parted
    covariance = single.prior.covariance / np.outer(factors, factors)
    runs = dict(_k_means(points, count, seed))
    for spread in sorted(runs)[:STARTS]:
        membership = 0.98 * (runs[spread][:, None] == np.arange(count)) + 0.02 / count
        yield replace(single, prior=replace(single.prior, covariance=covariance), membership=membership)


def _k_means(points: Floats, count: int, seed: int) -> Iterator[tuple[float, Ints]]:
    random = np.random.default_rng(seed)
    for _ in range(3 * STARTS):
        try:
            centres, labels = kmeans2(points, count, minit="++", missing="raise", rng=random)
        except ClusterError:
            continue
        yield float(((points - centres[labels]) ** 2).sum()), labels


def _sizeable(membership: Floats) -> Ints:
    """The classes that are more than a few stray tasks. None are where any class is empty."""
    sizes = np.bincount(membership.argmax(axis=1), minlength=membership.shape[1])
    return np.flatnonzero((sizes >= max(FEWEST_MEMBERS, LEAST_SHARE * len(membership))) & sizes.all())


def _evidence_of_a_gap(grams: Grams, mixtures: Sequence[Estimate], enough: float) -> float:
    """That the tasks thin out along the line between some two classes. The search ends once there is `enough`.

    A mixture also fits a skewed or heavy-tailed spread better than one normal does, and BIC cannot tell those apart.
    A gap may show along the lines of one mixture and not of another, so any of the `mixtures` may show it.
    """
    best = 0.0
    for mixture in mixtures:
        pairs = list(combinations(_sizeable(mixture.membership), 2))
        for gap in _gaps(grams, mixture, pairs) if pairs else ():
            # Each pair is another chance of a false gap.
            if (best := max(best, gap - np.log(len(pairs)))) >= enough:
                return best
    return best


def _splits_a_group(grams: Grams, mixture: Estimate, fewer: Estimate) -> bool:
    """Whether `fewer` classes have a gap too, and the `mixture` may only cut up a group that is wide or skewed."""
    apart = _evidence_of_a_gap(grams, [fewer], LEAST_EVIDENCE_OF_MODES) >= LEAST_EVIDENCE_OF_MODES
    return apart and not _each_is_apart(grams, mixture)


def _each_is_apart(grams: Grams, mixture: Estimate) -> bool:
    """Whether the tasks thin out between each class and the one that is nearest to it."""
    classes = np.flatnonzero(np.bincount(_classes(mixture)) >= FEWEST_MEMBERS)
    lines = mixture.prior.means[classes, None] - mixture.prior.means[classes]
    squares = np.vecdot(lines, lines @ np.linalg.inv(mixture.prior.covariance))
    pairs = np.unique(np.sort(classes[squares.argsort(axis=1)[:, :2]]), axis=0)
    for pair in pairs:
        kept = np.flatnonzero(np.isin(_classes(mixture), pair))  # other classes would fill the gap
        gaps = _gaps(grams.take(kept), replace(mixture, noises=mixture.noises[kept]), [pair])
        if next(gaps) < LEAST_EVIDENCE_OF_A_FURTHER_GAP:
            return False
    return True


def _gaps(grams: Grams, mixture: Estimate, pairs: Iterable[tuple[int, int]]) -> Iterator[float]:
    marginal, prior = mixture.posterior(grams).marginal, mixture.prior
    for one, other in (prior.means[list(pair)] for pair in pairs):
        line = one - other
        weights = marginal.zz @ line
        information = (weights @ line).clip(1e-12)
        places = marginal.scores((one + other)[None] / 2)[:, 0] @ line / information
        # All that a class's members truly differ by in these places. Taken for error, it would make false modes.
        projection = weights.sum(axis=0) / information.sum()
        within = projection @ prior.covariance @ projection
        yield evidence_of_modes(places, (1 / information - within).clip(0), within)
