"""Latent classes of several scores together, from the mixed model of each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints, freeze_arrays
from mtsim_core.models.mixed.class_evidence import Candidate, class_separations
from mtsim_core.models.mixed.class_gaps import FEWEST_MEMBERS
from mtsim_core.models.mixed.classes import LEAST_SHARE_OF_VARIANCE, search_mixtures
from mtsim_core.models.mixed.estimation import Block, Estimate, Structure, estimate
from mtsim_core.models.mixed.joint_grams import Score, Visits
from mtsim_core.models.mixed.posterior import Prior
from mtsim_core.models.mixed.results import MixedFit

LEAST_RELIABILITY = 0.4
"""A bend takes part if a task's own rows remove this share of its variance, on average."""
MOST_COLUMNS, TASKS_OF_A_COLUMN = 20, 5
LEAST_INFORMATION = 0.01
OFF_ZERO = 1
"""Scores that move together would else get a correlation of 1, and every task a sure class."""


@dataclass(frozen=True, eq=False)
class JointClasses:
    """The mixture, which is all that placing needs beside each score's own parameters. It holds nothing of a task."""

    scores: tuple[int, ...]
    """Those on which the classes were found"""
    columns: tuple[tuple[int, ...], ...]
    """Of each of those scores' bases, the ones that the `prior` is over"""
    correlation: Floats
    """Of those scores' noise at one visit"""
    prior: Prior
    """The largest share first"""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def probabilities(self, scores: Mapping[int, Score], tasks: int) -> Floats:
        """(tasks, classes), from whichever of the `scores` each task has."""
        present = [place for place, score in enumerate(self.scores) if score in scores]
        if not present:
            return np.tile(self.prior.shares, (tasks, 1))
        visits, columns = Visits([scores[self.scores[p]] for p in present], tasks), [self.columns[p] for p in present]
        grams = visits.grams(self.correlation[np.ix_(present, present)], list(map(np.array, columns)))
        kept = np.isin(np.arange(len(self.scores)).repeat(list(map(len, self.columns))), present)
        return self.prior.on_columns(kept).posterior(grams, np.ones(tasks)).membership


@dataclass(frozen=True, eq=False)
class JointFit:
    classes: JointClasses
    probabilities: Floats
    """(tasks, classes)"""
    candidates: tuple[Candidate, ...]
    """Each number of classes that was tried"""
    separations: Floats
    """(terms, classes, classes), over the features of each score in turn; 0 for a term that took no part"""

    @property
    def separating(self) -> tuple[bool, ...]:
        return tuple(bool(term.any()) for term in self.separations)

    @property
    def gain(self) -> float:
        return self.candidates[self.probabilities.shape[1] - 1].gain


def find_joint_classes(fits: Sequence[MixedFit], places: Sequence[Ints], tasks: int, seed: int) -> JointFit | None:
    """`places` are those of each fit's tasks among all `tasks`. None where tasks differ on no score."""
    scores = [Score(fit.design, fit.posterior, own) for fit, own in zip(fits, places, strict=True)]
    searches, own_classes = list[JointFit](), math.prod(len(fit.cohort.prior.shares) for fit in fits)
    for chosen in filter(None, dict.fromkeys(_choices(fits))):
        searches.append(_search(fits, scores, chosen, tasks, seed))
        if 1 < own_classes <= searches[-1].probabilities.shape[1]:  # so no score's classes were lost
            break
    return max(searches, key=lambda search: search.gain, default=None)


def _choices(fits: Sequence[MixedFit]) -> Iterator[tuple[int, ...]]:
    """The scores on which tasks differ, those that a mixture fits, and those with classes of their own.

    BIC charges each class for every score, so a few scores' classes would be lost among many that have none.
    """
    differing = [place for place, fit in enumerate(fits) if _reliabilities(fit).any()]
    yield tuple(differing)
    yield tuple(place for place in differing if any(each.gain > 0 for each in fits[place].candidates))
    yield tuple(place for place in differing if fits[place].separating.any())


def _reliabilities(fit: MixedFit) -> Floats:
    """For each column on which classes may differ, about the share of its variance that a task's rows remove."""
    variances, basis = fit.cohort.prior.total_covariance.diagonal(), fit.cohort.basis
    information = fit.grams.over(fit.estimate.noises).without_intercepts().zz.diagonal(axis1=1, axis2=2).clip(0)
    shares, told = (1 - 1 / (1 + variances * information)).mean(axis=0), np.zeros(basis.size)
    for term, own, differs in zip(basis.terms, basis.columns, fit.heterogeneity.differs, strict=True):
        if differs and variances[own].sum() > LEAST_SHARE_OF_VARIANCE * variances[1:].sum():
            told[own] = shares[own] * ((term.roughness == 0) | (shares[own] >= LEAST_RELIABILITY))
    return told


def _columns(fits: Sequence[MixedFit], tasks: int) -> list[Ints]:
    """Each score's best known column, and the best known of the rest, as far as the tasks allow a covariance."""
    shares = [_reliabilities(fit) for fit in fits]
    ranks = [own + (own == own.max()) for own in shares]
    most = max(min(MOST_COLUMNS, tasks // TASKS_OF_A_COLUMN), len(fits))
    least = np.sort(np.concatenate(ranks))[-most:][0]
    return [np.flatnonzero((own >= least) & (own > 0)) for own in ranks]


def _search(
    fits: Sequence[MixedFit], scores: Sequence[Score], chosen: tuple[int, ...], tasks: int, seed: int
) -> JointFit:
    visits, columns = Visits([scores[place] for place in chosen], tasks), _columns([fits[p] for p in chosen], tasks)
    grams = visits.grams(correlation := visits.noise_correlation(), columns)
    variances = np.concatenate([score.variances[own] for score, own in zip(visits.scores, columns, strict=True)])
    every, terms = np.arange(len(variances)), _terms(fits, dict(zip(chosen, columns, strict=True)))
    # A term's means share a prior variance, so the classes are drawn together on a term that does not part them.
    groups = np.repeat(np.arange(len(terms)), list(map(len, terms)))
    structure = Structure([Block(every)], groups, variances, None, off_zero=OFF_ZERO)

    # A task that has none of these scores, or one visit, would be a member of whichever class is largest.
    told = np.flatnonzero(grams.zz.diagonal(axis1=1, axis2=2) @ variances > LEAST_INFORMATION)
    some = grams.take(told if len(told) >= 2 * FEWEST_MEMBERS else np.arange(tasks))
    prior, ones = Prior(np.ones(1), np.zeros((1, len(every))), np.diag(variances), 1.0), np.ones(len(some.yy))
    single = estimate(some, structure, Estimate(prior, ones, ones[:, None], np.ones(2 * groups.max() + 2)))
    single, structure = (
        replace(single, mean_variances=np.ones(2 * groups.max() + 2)),
        replace(structure, by_class=every),
    )

    # Classes may lie along the axis on which the scores move together, or across it.
    points = single.posterior(some).coefficients / np.sqrt(variances)
    sizes, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
    views = [points, points @ axes / np.sqrt(sizes.clip(LEAST_SHARE_OF_VARIANCE * sizes.max()))]
    best, candidates = search_mixtures(some, structure, single, views, every >= 0, seed)

    order = np.argsort(-best.prior.shares, kind="stable")
    prior = best.prior.of_classes(order)
    separations = class_separations(terms, replace(structure, by_class=every[: len(every) * (len(order) > 1)]), best)
    return JointFit(
        JointClasses(chosen, tuple(tuple(own.tolist()) for own in columns), correlation, prior),
        prior.posterior(grams, np.ones(tasks)).membership,
        candidates,
        separations[:, order][:, :, order],
    )


def _terms(fits: Sequence[MixedFit], columns: Mapping[int, Ints]) -> list[Ints]:
    """For the features of each score in turn, the places of their columns among the stacked `columns`."""
    sizes = [
        np.isin(own, columns.get(place, [])).sum() for place, fit in enumerate(fits) for own in fit.cohort.basis.columns
    ]
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
