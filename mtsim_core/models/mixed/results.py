"""A fitted mixed model, with its posterior and draws from that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core.models.mixed.autocorrelation import NoiseProfile
from mtsim_core.models.mixed.class_evidence import Candidate
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.drop_out import with_mean_course
from mtsim_core.models.mixed.estimation import Estimate, Structure
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.heterogeneity import Heterogeneity
from mtsim_core.models.mixed.parameters import CohortParameters
from mtsim_core.models.mixed.posterior import Posterior
from mtsim_core.models.mixed.propagation import converge
from mtsim_core.models.mixed.variance_draws import with_drawn_variances

DRAWS_FOR_MEMBERSHIP = 40
DRAWS_OF_THE_VARIANCES = 6
DOUBT_OF_THE_SMOOTHING = 10
"""A factor on the means' prior variances, each of which was learnt from a handful of coefficients."""
LEAST_INFORMATION = 0.25
"""The share of what is known of the means that is left, at least, where the classes are in doubt."""


@dataclass(frozen=True, eq=False)
class MixedFit:
    cohort: CohortParameters
    design: Design
    grams: Grams
    structure: Structure
    estimate: Estimate
    heterogeneity: Heterogeneity
    own_shares: Floats
    """For each task, the share of the prior variance of its curves that its own rows remove"""
    candidates: tuple[Candidate, ...] = ()
    """Each number of classes that was tried"""
    profile: NoiseProfile | None = None

    @cached_property
    def posterior(self) -> Posterior:
        return self.estimate.posterior(self.grams)

    @property
    def coefficients(self) -> Floats:
        """(tasks, columns)"""
        return self.posterior.coefficients

    @property
    def separating(self) -> Bools:
        """The features on which the classes have means of their own."""
        return np.array([np.isin(columns, self.structure.by_class).any() for columns in self.cohort.basis.columns])

    def with_estimate(self, structure: Structure, design: Design, found: Estimate) -> "MixedFit":
        cohort = CohortParameters.of(design, found.posterior(design.grams))
        return replace(self, cohort=cohort, design=design, grams=design.grams, structure=structure, estimate=found)

    def membership(self, seed: int) -> Floats:
        """(tasks, classes), allowing for the doubt about the classes' means."""
        posteriors = self._posteriors(self.posterior, DRAWS_FOR_MEMBERSHIP, np.random.default_rng(seed))
        return np.mean([posterior.membership for posterior in posteriors], axis=0)

    def draws(self, count: int, seed: int) -> Floats:
        """(draws, tasks, columns). The tasks of one draw share a draw of the cohort's curves and variances.

        The models behind the draws have other means than this fit. Every other draw is moved to the far side of this
        fit by that gap, so that the draws' spread takes it in.
        """
        fits = list(self._with_plausible_noises()) or [self]
        parts = zip(fits, np.array_split(np.arange(count), len(fits)), strict=True)
        drawn = [each for fit, part in parts for each in fit._with_means(len(part), seed + int(part[0]))]
        draws, means = map(np.stack, zip(*drawn, strict=True))
        draws[1::2] -= 2 * (means[1::2] - self.coefficients)
        return draws

    def _with_plausible_noises(self) -> Iterator["MixedFit"]:
        """Noise that carries over is hard to tell from a course over time, so no one fit of it will do."""
        if self.profile and self.design.noise.serial and self.profile.design.follows_time.any():
            for noise in self.profile.unbounded.plausible():
                design, found = converge(self.design.with_noise(noise), self.structure, self.estimate)
                found = with_mean_course(design, found, self.estimate)
                yield replace(self, design=design, grams=design.grams, estimate=found)

    def each_draw(self, count: int, seed: int) -> Iterator[Floats]:
        """Under the fitted noise, and one by one, for where they would not fit in memory together."""
        return (draw for draw, _ in self._with_means(count, seed))

    def _with_means(self, count: int, seed: int) -> Iterator[tuple[Floats, Floats]]:
        """Each draw, and the posterior mean under the variances that were drawn for it."""
        random = np.random.default_rng(seed)
        parts = np.array_split(np.arange(count), min(count, DRAWS_OF_THE_VARIANCES))
        known_noise = self.structure.noise_rows is None
        drawn = with_drawn_variances(self.posterior, self.cohort.basis, len(parts), random, known_noise=known_noise)
        for given, part in zip(drawn, parts, strict=True):
            for posterior in self._posteriors(given, len(part), random):
                yield posterior.draw(random), given.coefficients

    def _posteriors(self, given: Posterior, count: int, random: np.random.Generator) -> Iterator[Posterior]:
        prior, loadings = given.prior, self.structure.loadings(len(given.prior.shares))
        for error in random.standard_normal((count, len(self._mean_root))) @ self._mean_root:
            yield Posterior(given.marginals, replace(prior, means=prior.means + loadings @ error))

    @cached_property
    def _mean_root(self) -> Floats:
        """R, where R'R is the covariance of the means' parameters. Nobody's class is taken as known (Louis, 1982)."""
        weights = self.posterior.membership
        loadings = self.structure.loadings(weights.shape[1])
        groups, scales = self.structure.mean_priors(weights.shape[1])
        variances = DOUBT_OF_THE_SMOOTHING * self.estimate.mean_variances[groups] * scales
        totals = np.concatenate([own.totals(weights) for own in self.posterior.marginals])
        complete = (loadings.mT @ totals @ loadings).sum(axis=0)
        complete += np.diag(np.where(groups >= 0, 1 / variances, 0))
        scores = self.posterior.scores.swapaxes(0, 1) @ loadings
        scores = (scores - (weights.T[:, :, None] * scores).sum(axis=0)) * np.sqrt(weights.T[:, :, None])
        missing = np.tensordot(scores, scores, ((0, 1), (0, 1)))
        sizes, axes = np.linalg.eigh(complete)
        root = axes / np.sqrt(sizes.clip(1e-8)) @ axes.T
        lost, axes = np.linalg.eigh(root @ missing @ root.T)
        return axes / np.sqrt((1 - lost).clip(LEAST_INFORMATION)) @ axes.T @ root
