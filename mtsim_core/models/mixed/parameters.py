"""What the mixed model has learnt of a cohort, and the predictions that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed._matrix_kernels import interpolated
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.design import Centring, Design, Noise
from mtsim_core.models.mixed.posterior import Posterior, Prior
from mtsim_core.models.mixed.propagation import Cavities, propagated
from mtsim_core.models.mixed.rows import Rows
from mtsim_core.models.mixed.scales import Scale, Transformed

ROUNDS = 6
POINTS, FARTHEST = 801, 8


@dataclass(frozen=True, eq=False)
class EvenTable:
    """A function that is straight between evenly spaced points, and beyond them. With no search, it is quick."""

    first: float
    step: float
    values: Floats

    def __call__(self, x: Floats) -> Floats:
        places = (np.ravel(x) - self.first) / self.step
        return interpolated(places, np.array(self.values, float)).reshape(np.shape(x))


@dataclass(frozen=True, eq=False)
class CohortParameters:
    """All that the model has learnt of the cohort. It holds nothing of any one task."""

    basis: Basis
    scale: Scale
    noise: Noise
    prior: Prior
    intercepts: tuple[float, float] | None = None
    """Their mean and variance over the tasks; by default those of the prior"""
    centring: Centring | None = None

    @classmethod
    def of(cls, design: Design, posterior: Posterior) -> "CohortParameters":
        own = posterior.coefficients[:, 0]
        doubt = (posterior.root[:, 0] ** 2).sum(axis=1).mean()
        # A prior draws the intercepts together by as much as it leaves them in doubt. Without one, that spreads them.
        intercepts = float(own.mean()), float(max(own.var() + (doubt if design.scale.bounded else -doubt), 0))
        return cls(design.basis, design.scale, design.noise, posterior.prior, intercepts, design.centring)

    @property
    def level(self) -> float:
        return self.intercepts[0] if self.intercepts else float(self.prior.shares @ self.prior.means[:, 0])

    @property
    def level_variance(self) -> float:
        return self.intercepts[1] if self.intercepts else float(self.prior.covariance[0, 0])

    @property
    def correlated_levels(self) -> bool:
        """Whether the prior relates a task's curves to its level."""
        return bool(self.prior.covariance[0, 1:].any())

    def _mean_score(self, scale: Scale, variance: float) -> Callable[[Floats], Floats]:
        """As a function of the latent mean, where the latent value has this `variance` beside the noise's."""
        variance += self.prior.noise * self.noise.total
        curves = (self.prior.shares @ self.prior.means**2 + self.prior.covariance.diagonal())[1:].sum()
        reach = FARTHEST * np.sqrt(self.level_variance + curves + variance)
        points = self.level + np.linspace(-reach, reach, 2 if self.scale.linear else POINTS)
        return EvenTable(points[0], points[1] - points[0], scale.expected(points, variance))

    @cached_property
    def response(self) -> Callable[[Floats], Floats]:
        """From a latent mean to the mean score."""
        return self._mean_score(self.scale, 0)

    @cached_property
    def _averaged(self) -> Callable[[Floats], Floats]:
        scale = self.scale.as_far_as_seen() if isinstance(self.scale, Transformed) else self.scale
        return self._mean_score(scale, self.level_variance)

    def at_the_cohorts_levels(self, curves: Floats) -> Floats:
        """The mean score of the cohort's tasks, if each had these latent values of the curves on top of its level."""
        return self._averaged(self.level + curves)

    @cached_property
    def unit(self) -> float:
        """How much of the target one latent unit is, for the cohort as a whole."""
        half = np.sqrt((self.prior.shares @ self.prior.means**2)[1:].sum() + self.prior.noise * self.noise.total)
        return float(np.diff(self.at_the_cohorts_levels(np.array([-half, half])))[0] / (2 * half))

    def predict(self, coefficients: Floats, values: Floats) -> Floats:
        return self.response(self.basis(values) @ coefficients)

    def design(self, tasks: Sequence[Rows]) -> Design:
        return replace(Design.of(tasks, self.basis, self.scale, self.noise), centring=self.centring)

    def held_out(self, tasks: Sequence[Rows], folds: Sequence[Ints]) -> list[Floats]:
        """A prediction for each row from the curves that the task's rows in the other folds give."""
        design, narrow = self._narrowed(self.design(tasks))
        fold, predictions = np.concatenate(folds)[design.rows.order], np.empty(len(design.rows.y))
        for number in np.unique(fold):
            coefficients = narrow.posterior(design.without(hidden := fold == number))[1].coefficients
            predictions[hidden] = self.response(design.linear(coefficients)[hidden])
        return design.rows.as_given(predictions)

    def _narrowed(self, design: Design) -> tuple[Design, "CohortParameters"]:
        """The same model in fewer columns: those on which all tasks agree become one, whose coefficient is 1."""
        means, covariance = self.prior.means, self.prior.covariance
        own = (covariance.diagonal() > 0) | (np.ptp(means, axis=0) > 0)
        matrix = np.concatenate([np.c_[z[:, own], z @ (means[0] * ~own)] for z, _ in design.by_batch()])
        prior = self.prior.on_columns(own)
        ones = np.ones(len(means))
        widths = None if prior.widths is None else np.c_[prior.widths, ones]
        prior = Prior(prior.shares, np.c_[prior.means, ones], np.pad(prior.covariance, (0, 1)), prior.noise, widths)
        return replace(design, matrix=matrix), replace(self, prior=prior)

    def posterior(self, design: Design, noises: Floats | None = None) -> tuple[Design, Posterior]:
        """Each task's own, with the sites that go with it. By default all have the cohort's noise."""
        noises = np.full(len(design.tasks), self.prior.noise) if noises is None else noises

        def given(design: Design) -> Posterior:
            return self.prior.posterior(design.grams, noises)

        for _ in range(0 if self.scale.exact else ROUNDS):
            design = propagated(design, Cavities.of(design, given(design)))
        return design, given(design)
