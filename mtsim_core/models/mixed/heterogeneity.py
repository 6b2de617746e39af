"""Whether tasks differ at all, and on which feature: a score test of each variance."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
from scipy import special, stats

from mtsim_core._utils.arrays import Bools, Floats, Ints, freeze_arrays
from mtsim_core.models.mixed.autocorrelation import NoiseProfile
from mtsim_core.models.mixed.basis import Term
from mtsim_core.models.mixed.design import Design, Noise, Sites
from mtsim_core.models.mixed.drop_out import p_allowing_for_drop_out, with_prior_on_levels
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate, first_guess
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.increments import accumulation, one_rate_p
from mtsim_core.models.mixed.parameters import CohortParameters
from mtsim_core.models.mixed.posterior import Marginal, Prior
from mtsim_core.models.mixed.scales import Transformed, normal_scale
from mtsim_core.models.mixed.score_test import score_test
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
STEPS_ON_THE_SCORE, ROWS_ON_THE_SCORE = 8, 1
BEYOND_DROP_OUT = 1e-6
"""A smaller p is more than drop-out gives among the few hundred tasks of a noise profile."""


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
    design: Design,
    structure: Structure,
    single: Estimate,
    profile: NoiseProfile | None,
    moments: Floats,
    jumps: tuple[Heterogeneity, float] | None = None,
) -> Heterogeneity:
    """`single` is the estimate with one class, and `moments` turns coefficients into the variance of curves.

    `jumps` is what the fit that found some had said, and their p. Tests over time rest on those, since the noise is now
    that of tasks which were picked for being steady.
    """
    p, p_lasting = _p_values(design, structure, single, profile)
    if jumps:
        first, timed = jumps[0], design.follows_time
        assert first.p_lasting is not None
        p, p_lasting = np.where(timed, np.minimum(first.p, jumps[1]), p), np.where(timed, first.p_lasting, p_lasting)
    posterior = single.posterior(design.grams)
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
        _acts(design, structure, single, moments),
        None if design.scale.linear else design.scale.description,
        design.noise.correlation(profile.gap) if profile else 0.0,
        p_lasting,
    )


def _acts(design: Design, structure: Structure, single: Estimate, moments: Floats) -> tuple[bool, ...]:
    """A test of the mean of each feature's smoothest columns, against noise and the spread between tasks."""
    grams, single = with_prior_on_levels(design, structure, single)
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
        weights: Floats,
        timed: bool,
        grams: Grams,
        prior: Prior,
        noises: Floats,
        tested: Ints,
        penalty: Floats | float = 1e-6,
    ) -> float:
        grams = grams if own_noise else grams.over(noises / prior.noise)
        # On another feature, such as a rare symptom, one wild row could be all of a task's line.
        singly = own_noise and timed and len(tested) == 1
        return score_test(grams, prior, penalty, tested, weights, own_noise=own_noise, singly=singly)

    counted = np.flatnonzero(~design.constant | has_stayers(design) | design.constant.all())
    by_feature = list(map(_tested, design.basis.terms, design.basis.columns))
    timed = design.follows_time & (profile is not None)
    tests = [
        (columns, partial(test, weights, own_timed))
        for own, own_timed in zip(by_feature, timed, strict=True)
        for columns, weights in own
    ]
    features = np.arange(len(by_feature)).repeat(list(map(len, by_feature)))

    def with_fitted_noise(
        design: Design, fitted: Estimate, chosen: Bools, *, weighted: bool = False
    ) -> tuple[Floats, Bools]:
        """The p of the `chosen` tests, and whether each rests on changes between visits."""
        between, *within = design.strata()
        strata, p, fuller = [between.without_intercepts(), *within], np.zeros(len(tests)), np.zeros(len(tests), int)
        strata, noises = [each.take(counted) for each in strata], fitted.noises[counted]
        strata = [each.over(noises / fitted.prior.noise) for each in strata] if weighted else strata
        for place, (columns, own_test) in compress(enumerate(tests), chosen):
            fuller[place] = np.argmax([each.zz[:, columns[0], columns[0]].sum() for each in strata])
            p[place] = own_test(strata[fuller[place]], fitted.prior, noises, columns, penalty)
        return p, fuller == 0

    plain, between_visits = with_fitted_noise(design, single, np.ones(len(tests), bool))
    suspects = np.isin(range(len(by_feature)), features[plain < SIGNIFICANCE])
    if suspects.any() and (additive := without_shared_products(design, structure, single, suspects)):
        plain = np.maximum(plain, with_fitted_noise(*additive, plain < SIGNIFICANCE)[0])
    if suspects.any() and design.scale.exact and not design.scale.linear:
        as_scored = _on_the_score_itself(design, structure)  # the noisiest tasks must not set the cohort's curve there
        plain = np.maximum(plain, with_fitted_noise(*as_scored, plain < SIGNIFICANCE, weighted=True)[0])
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
    for feature in np.flatnonzero(timed & (p > BEYOND_DROP_OUT) & (p < SIGNIFICANCE) & design.scale.exact):
        p[feature] = max(p[feature], p_allowing_for_drop_out(design, structure, design.basis.columns[feature]))
    times = (p < SIGNIFICANCE) & timed
    lasting = np.fmax(p, under(profile.unbounded, doubted & times[features]))
    return p, np.maximum(lasting, times * one_rate_p(design.rows)) if accumulation(design.rows) else lasting


def _on_the_score_itself(design: Design, structure: Structure) -> tuple[Design, Estimate]:
    """A link is chosen to even out the noise, and can make tasks differ that change alike in the score's units."""
    y = design.rows.y
    plain = Design.of(design.tasks, design.basis, normal_scale(float(y.mean()), float(y.std())), design.noise)
    structure = replace(structure, noise_rows=ROWS_ON_THE_SCORE)
    return plain, estimate(plain.grams, structure, first_guess(plain.grams, structure), STEPS_ON_THE_SCORE)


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
