"""Latent classes: whether the prior is a mixture, and of how many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.vq import ClusterError, kmeans2

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.class_choice import Mixtures, bic, count_dimensions
from mtsim_core.models.mixed.class_evidence import Candidate
from mtsim_core.models.mixed.class_gaps import FEWEST_MEMBERS
from mtsim_core.models.mixed.estimation import FIRST_VARIANCE, Estimate, Structure, estimate
from mtsim_core.models.mixed.grams import Grams

MOST_CLASSES = 8
LEAST_SHARE_OF_VARIANCE = 0.05
STARTS, STEPS_OF_A_START = 3, 6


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
    best, candidates = search_mixtures(few, narrow, start, [points], varying > 0, seed)
    if len(best.prior.shares) == 1:
        return ClassSearch(candidates)
    covariance, order = np.zeros(single.prior.covariance.shape), np.argsort(-best.prior.shares, kind="stable")
    covariance[np.ix_(varying, varying)] = best.prior.covariance
    # The classes' curves may bend in any way that their many rows support.
    whole = np.concatenate([columns for columns in basis.columns if np.isin(columns, by_class).any()])
    structure = replace(structure, by_class=whole)
    mixture = replace(single, prior=replace(single.prior, covariance=covariance), membership=best.membership[:, order])
    if best.prior.widths is not None:
        mixture = mixture.with_widths(structure, best.prior.widths[order, narrow.by_class[0]])
    return ClassSearch(candidates, (structure, mixture))


def search_mixtures(
    grams: Grams, structure: Structure, single: Estimate, views: Sequence[Floats], narrowed: Bools, seed: int
) -> tuple[Estimate, tuple[Candidate, ...]]:
    """The chosen fit, and the verdict on each number of classes, from one upward.

    Each of the `views` has a point for each task, to start from. Classes start narrow in the `narrowed` columns.
    """
    found = [estimate(grams, replace(structure, by_class=structure.by_class[:0]), single)]
    dimensions = count_dimensions(grams, structure, found[0])
    for count in range(2, min(MOST_CLASSES, len(grams.yy) // FEWEST_MEMBERS) + 1):
        # Three classes in a line gain nothing from a second one, and four in a square nothing from a third.
        if len(found) - np.argmin([bic(dimensions, each) for each in found]) > 2:
            break
        if not (starts := [each for points in views for each in _starts(found[0], points, narrowed, count, seed)]):
            break
        tried = (estimate(grams, structure, each, STEPS_OF_A_START) for each in starts)
        found.append(estimate(grams, structure, max(tried, key=lambda each: each.log_likelihood)))
    candidates = (mixtures := Mixtures(grams, structure, found, dimensions)).judged()
    return mixtures.fitted([each.verdict for each in candidates].index("chosen")), candidates


def _restricted(
    grams: Grams, structure: Structure, single: Estimate, varying: Ints
) -> tuple[Grams, Structure, Estimate]:
    narrow = replace(structure.on_columns(varying), noise_rows=None)
    prior = replace(single.prior, covariance=single.prior.covariance[np.ix_(varying, varying)])
    variances = np.full(2 * narrow.mean_groups.max() + 2, max(FIRST_VARIANCE, prior.covariance.diagonal()[1:].max()))
    start = replace(single, prior=prior, mean_variances=variances)
    # Constant tasks are given no noise here, so that they may form a class with no spread at all.
    return replace(grams.given(varying, single.prior.means[0]), constant=None), narrow, start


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
