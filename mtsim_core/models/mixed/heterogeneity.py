"""Whether tasks differ at all, and on which feature: a score test of each variance."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
from scipy import special, stats

from mtsim_core._utils.arrays import Bools, Floats, Ints, freeze_arrays
from mtsim_core.models.mixed.autocorrelation import NoiseProfile, follows_time
from mtsim_core.models.mixed.basis import Term
from mtsim_core.models.mixed.design import Design, Noise, Sites
from mtsim_core.models.mixed.estimation import Estimate, Structure
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.parameters import CohortParameters
from mtsim_core.models.mixed.posterior import Marginal, Prior
from mtsim_core.models.mixed.scales import Transformed
from mtsim_core.models.mixed.shapes import MOST_OWN_COLUMNS
from mtsim_core.models.mixed.shared_products import without_shared_products
from mtsim_core.models.mixed.stayers import has_stayers

SIGNIFICANCE, SIGNIFICANCE_OF_A_MEAN = 0.05, 0.01
SMOOTHEST_COLUMNS = 3
ROWS_FOR_A_WEIGHT = 40
"""With this many rows, a task's own noise has half the say in its weight."""
LEAST_EFFECT = 0.05
"""Of the target's standard deviation within tasks. With little noise, a test also finds what a spline cannot follow."""
TESTS_OF_A_CURVE = 1.5
"""The two tests of a curve are correlated, and count as this many in Šidák's correction."""


def score_test(
    grams: Grams, prior: Prior, penalty: Floats | float, columns: Ints, weights: Floats, *, own_noise: bool
) -> float:
    """The p value of no variance between tasks in `columns`, or NaN where the rows cannot tell.

    `grams` are without intercepts, and `penalty` is the prior precision of the means. With `own_noise`, each task's
    squared score is divided by its own mean squared residual, so a noisy task cannot pass for a different one. The
    sum's first three moments are those of residuals that point in a random direction.
    """
    covariance = prior.covariance.copy()
    for unused in (0, columns):
        covariance[unused] = covariance[:, unused] = 0
    marginal = Marginal(grams, covariance, np.full(len(grams.yy), prior.noise))
    mean_covariance = np.linalg.inv(marginal.zz.sum(axis=0) + penalty * np.eye(len(covariance)))
    mean = (mean_covariance @ marginal.zy.sum(axis=0))[None]
    scores = marginal.scores(mean)
    squares = marginal.squares(mean, scores)[:, 0]
    degrees = grams.rows - marginal.zz.reshape(len(squares), -1) @ mean_covariance.ravel()
    # A constant task helps to set the mean. With no noise, any gap from that mean would be as sure as a large one.
    telling = grams.changing & (grams.rows >= 2) & (degrees > 0.5) & (squares > 1e-6 * grams.rows)
    if telling.sum() < 2:
        return np.nan

    root, degrees = np.sqrt(weights), degrees[telling]
    rows = marginal.zz.take(columns, 1)[telling] * root[:, None]
    spent = rows @ mean_covariance @ rows.mT
    left = rows.take(columns, 2) * root - spent  # the traces of its powers are the sums of its eigenvalues' powers
    cells, squared = left.reshape(len(left), -1), (left @ left).reshape(len(left), -1)
    first, second, third = left.trace(0, 1, 2), np.vecdot(cells, cells), np.vecdot(cells, squared)
    statistic = scores[:, 0, columns][telling] ** 2 @ weights
    if own_noise:
        statistic *= degrees / squares[telling]
        second, third = (
            (degrees * second - first**2).clip(0) / (degrees + 2),
            (degrees**2 * third - 3 * degrees * first * second + 2 * first**3) / ((degrees + 2) * (degrees + 4)),
        )
        # The estimated mean takes most from the tested directions, which then add less to their own divisor.
        first = first + 2 / degrees * (spent.trace(0, 1, 2) - first * (grams.rows[telling] / degrees - 1)).clip(0)
    else:
        statistic *= degrees.sum() / squares[telling].sum()

    # The estimated mean ties the tasks' scores together, which matters where they are few.
    stacked = rows.reshape(-1, len(covariance))
    shared = mean_covariance @ (stacked.T @ stacked)
    between = (shared * shared.T).sum() - (spent**2).sum()
    variance = 2 * (second.sum() + between)
    if not (first.sum() > 1e-6 and variance > 1e-9 * first.sum() ** 2):
        return np.nan
    skew = max(8 * third.sum() / variance**1.5, 2 * np.sqrt(variance) / first.sum())
    return pearson_tail((statistic.sum() - first.sum()) / np.sqrt(variance), skew)


def pearson_tail(z: float, skew: float) -> float:
    """`stats.pearson3.sf`, which spends longer on its arguments than a whole score test of few tasks takes."""
    shape = 4 / skew**2
    return float(special.gammaincc(shape, max(shape + z * np.sqrt(shape), 0)))


@dataclass(frozen=True, eq=False)
class Heterogeneity:
    """One value for each feature; NaN where the rows cannot tell."""

    spread: Floats
    """The root mean square gap between a task's curve and the cohort's, in the target's units"""
    p: Floats
    """Of no such gap"""
    differs: tuple[bool, ...]
    """Whether p stays under 5% once the number of features is allowed for, and the gap is large enough to matter"""
    acts: tuple[bool, ...] | None = None
    """Likewise, whether the cohort's own curve is not flat"""
    scale: str | None = None
    """What kind of score the target was taken for, unless a normal one"""
    carry_over: float = 0.0
    """The noise's correlation between two visits that are the usual gap apart"""
    p_lasting: Floats | None = None
    """As `p`, but where noise may fade as slowly as in a random walk. None for a study that made no such test."""
    tests: int | None = None
    """How many the verdicts allow for, where those are more than its own because it is one of several scores"""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @property
    def differing(self) -> Bools:
        return np.array(self.differs)

    @property
    def drifting(self) -> Bools:
        """The differing features on which tasks may only have drifted apart by chance, with no lasting trend."""
        p = self.p if self.p_lasting is None else self.p_lasting
        return self.differing & (p * (self.tests or np.count_nonzero(~np.isnan(p))) >= SIGNIFICANCE)

    def take(self, tasks: Ints) -> None:
        """It is a test among all the tasks, and says nothing of some."""

    def extended(self, count: int, new: "Heterogeneity | None") -> "Heterogeneity":
        return self

    def validate(self, tasks: int, features: int) -> None:
        shapes = {self.spread.shape, self.p.shape, self.differing.shape}
        if self.acts is not None:
            shapes.add((len(self.acts),))
        if self.p_lasting is not None:
            shapes.add(self.p_lasting.shape)
        if shapes != {(features,)} or (self.p < 0).any() or (self.p > 1).any():
            raise ValueError("its heterogeneity does not fit its features")


def heterogeneity(
    design: Design, structure: Structure, single: Estimate, profile: NoiseProfile | None, moments: Floats
) -> Heterogeneity:
    """`single` is the estimate with one class, and `moments` turns coefficients into the variance of curves."""
    (p, p_lasting), grams = _p_values(design, structure, single, profile), design.grams
    posterior = single.posterior(grams)
    # Whitened, the rows would show only a fraction of each deviation.
    plain = replace(design, noise=Noise(), sites=Sites(design.rows.y, 0 * design.rows.y)).grams
    within = plain.without_intercepts()
    variances = (single.prior.covariance * within.zz.sum(axis=0)).sum(axis=1) / max(within.rows.sum(), 1)
    felt = np.array([variances[own].sum() for own in design.basis.columns])  # over the tasks' own rows
    differs = (p * np.count_nonzero(~np.isnan(p)) < SIGNIFICANCE) & (felt >= LEAST_EFFECT**2)
    return Heterogeneity(
        _spreads(CohortParameters.of(design, posterior), moments),
        p,
        tuple(differs.tolist()),
        _acts(design, grams, structure, single, moments),
        None if design.scale.linear else design.scale.description,
        design.noise.correlation(profile.gap) if profile else 0.0,
        p_lasting,
    )


def _acts(design: Design, grams: Grams, structure: Structure, single: Estimate, moments: Floats) -> tuple[bool, ...]:
    """A test of the mean of each feature's smoothest columns, against noise and the spread between tasks."""
    # Weights from a few rows' own noise would favour the tasks that happen to fit.
    trust, typical = grams.rows / (grams.rows + ROWS_FOR_A_WEIGHT), np.exp(np.log(single.noises).mean())
    marginal = Marginal(grams, single.prior.covariance, typical * (single.noises / typical) ** trust)
    information, pull, penalty = marginal.zz.sum(axis=0), marginal.zy.sum(axis=0), _penalty(design, structure, single)
    terms = zip(design.basis.terms, design.basis.columns, strict=True)
    smoothest = [columns if term.categorical else columns[:SMOOTHEST_COLUMNS] for term, columns in terms]

    def unshrunk(columns: Ints) -> Floats:
        return np.linalg.inv(information + np.diag(np.where(np.isin(range(len(pull)), columns), 1e-6, penalty)))

    # The fit's own noise is too low on few rows, so it is measured again on what all tested columns leave.
    every = np.concatenate(smoothest)
    degrees = grams.rows.sum() - len(grams.rows) - len(every)
    noise = max(marginal.yy.sum() - pull @ unshrunk(every) @ pull, 1e-9) / max(degrees, 1)
    tested, found = sum(map(bool, map(len, smoothest))), np.zeros(len(smoothest), bool)
    for feature, own in enumerate(smoothest):
        if len(own):
            covariance, part = unshrunk(own), np.ix_(own, own)
            mean = covariance[own] @ pull
            wald = mean @ np.linalg.solve(covariance[part], mean)
            known = structure.noise_rows is None or degrees < 1
            p = stats.chi2.sf(wald, len(own)) if known else stats.f.sf(wald / len(own) / noise, len(own), degrees)
            found[feature] = p * tested < SIGNIFICANCE_OF_A_MEAN and mean @ moments[part] @ mean >= LEAST_EFFECT**2
    return tuple(found.tolist())


def _penalty(design: Design, structure: Structure, single: Estimate) -> Floats:
    """The prior precision of the means."""
    penalty, shrunk = np.full(design.basis.size, 1e-6), structure.mean_groups >= 0
    penalty[shrunk] = 1 / (single.mean_variances[structure.mean_groups[shrunk]] * structure.mean_scales[shrunk])
    return penalty


def _spreads(cohort: CohortParameters, moments: Floats) -> Floats:
    variances = (cohort.prior.covariance * moments).sum(axis=1)
    return cohort.unit * np.sqrt([variances[own].sum() if len(own) else np.nan for own in cohort.basis.columns])


def _p_values(
    design: Design, structure: Structure, single: Estimate, profile: NoiseProfile | None
) -> tuple[Floats, Floats]:
    """Each feature's `p` and `p_lasting`, from changes within tasks alone, so that intercepts play no part."""
    penalty = _penalty(design, structure, single)

    # A few grades or counts say too little of a task's noise to divide by it, so its moderated noise stands in.
    own_noise = isinstance(design.scale, Transformed)

    def test(
        weights: Floats, grams: Grams, prior: Prior, noises: Floats, tested: Ints, penalty: Floats | float = 1e-6
    ) -> float:
        grams = grams if own_noise else grams.over(noises / prior.noise)
        return score_test(grams, prior, penalty, tested, weights, own_noise=own_noise)

    counted = np.flatnonzero(~design.constant | has_stayers(design) | design.constant.all())
    by_feature = list(map(_tested, design.basis.terms, design.basis.columns))
    tests = [(columns, partial(test, weights)) for own in by_feature for columns, weights in own]
    features = np.arange(len(by_feature)).repeat(list(map(len, by_feature)))

    def with_fitted_noise(design: Design, fitted: Estimate, chosen: Bools) -> tuple[Floats, Bools]:
        """The p of the `chosen` tests, and whether each rests on changes between visits."""
        between, *within = design.strata()
        strata, p, fuller = [between.without_intercepts(), *within], np.zeros(len(tests)), np.zeros(len(tests), int)
        strata, noises = [each.take(counted) for each in strata], fitted.noises[counted]
        for place, (columns, own_test) in compress(enumerate(tests), chosen):
            fuller[place] = np.argmax([each.zz[:, columns[0], columns[0]].sum() for each in strata])
            p[place] = own_test(strata[fuller[place]], fitted.prior, noises, columns, penalty)
        return p, fuller == 0

    plain, between_visits = with_fitted_noise(design, single, np.ones(len(tests), bool))
    suspects = np.isin(range(len(by_feature)), features[plain < SIGNIFICANCE])
    if suspects.any() and (additive := without_shared_products(design, structure, single, suspects)):
        plain = np.maximum(plain, with_fitted_noise(*additive, plain < SIGNIFICANCE)[0])
    doubted = between_visits & (plain < SIGNIFICANCE)

    def under(noises: NoiseProfile | None, chosen: Bools) -> Floats:
        p = plain.copy()
        if noises and chosen.any():
            p[chosen] = np.maximum(p[chosen], noises.p_values(list(compress(tests, chosen))))
        p = np.array([_combined(p[features == feature]) for feature in range(len(by_feature))])
        if noises and noises.shape:  # the score tests take much of a shape for each task's own noise
            p[noises.shape.feature] = np.fmin(p[noises.shape.feature], noises.shape_p)
        return p

    if profile and doubted.any():
        profile = profile.uneven
    p = under(profile, doubted)
    if profile is None:
        return p, p
    times = (p < SIGNIFICANCE) & follows_time(profile.design)
    return p, np.fmax(p, under(profile.unbounded, doubted & times[features]))


def _tested(term: Term, columns: Ints) -> list[tuple[Ints, Floats]]:
    """The columns of each of a feature's tests, and their weights."""
    if term.categorical or len(columns) <= 1:
        return [(columns, np.ones(len(columns)))] if len(columns) else []
    # Bends are hard to tell from noise that carries over, so the straight line has a test of its own.
    columns = columns[:MOST_OWN_COLUMNS]
    return [(columns[:1], np.ones(1)), (columns, 1 / np.arange(1, len(columns) + 1))]


def _combined(p: Floats) -> float:
    """Of one feature's tests."""
    least = np.fmin.reduce(p, initial=np.nan)
    return special.betainc(1, TESTS_OF_A_CURVE, least) if len(p) > 1 else least
