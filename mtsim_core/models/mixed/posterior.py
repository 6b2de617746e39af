"""Each task's coefficients given the cohort's distribution of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.parallel import thread_map
from mtsim_core.models.mixed._matrix_kernels import cholesky, integrate
from mtsim_core.models.mixed.grams import Grams

CELLS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Prior:
    """A task of class k has coefficients from Normal(means[k], covariance), and about `noise` as its noise variance."""

    shares: Floats
    means: Floats
    """(classes, columns)"""
    covariance: Floats
    """(columns, columns); zero in the columns on which tasks do not differ"""
    noise: float

    @property
    def total_covariance(self) -> Floats:
        """Within classes and between them, on the columns where tasks differ."""
        varying = self.covariance.diagonal() > 0
        offsets = (self.means - self.shares @ self.means) * varying
        return self.covariance + offsets.T * self.shares @ offsets


def _times(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` as one large product, where numpy would make one for each task."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], matrix.shape[1])


class Marginal:
    """Each task's rows with its own deviations integrated out: y ~ Normal(Z mean, V), with V = Z S Z' + noise I.

    Z lies about each task's own centre, if the Gram matrices name one. Posterior coefficients never do.
    """

    def __init__(self, grams: Grams, covariance: Floats, noises: Floats) -> None:
        self.grams, self.noises = grams, noises
        # A copy of one type and layout, so that one compiled version serves.
        self.varying, self._prior_root = varying, root = cholesky(np.array(covariance, float, order="C"))
        self.zz = np.empty((zz := grams.centred.zz).shape)
        """Z'V⁻¹Z"""
        self.zy, self.yy = np.divide(grams.centred.zy, noises[:, None], order="C"), grams.yy / noises
        self._inverses = inverses = np.empty((len(noises), len(varying), len(varying)))
        sizes, step = np.zeros((len(noises), 2)), 1 + CELLS_AT_ONCE // len(covariance) ** 2
        self.parts = [slice(start, start + step) for start in range(0, len(noises), step)]
        """A few tasks at a time stay in the processor's cache."""

        def integrated(part: slice) -> None:
            np.multiply(zz[part], 1 / noises[part, None, None], out=self.zz[part])
            if len(varying):
                integrate(self.zz[part], self.zy[part], self.yy[part], varying, root, inverses[part], sizes[part])

        thread_map(integrated, self.parts)
        self.log_determinants = grams.rows * np.log(noises) + sizes[:, 0]
        self.own_parameters = sizes[:, 1]
        """How many degrees of freedom each task's deviations take from its rows."""

    @cached_property
    def root(self) -> Floats:
        """R, where RR' is the posterior covariance of a task's deviations from its class's mean."""
        return self.grams.uncentred(self._inverses @ self._prior_root.T, self.varying).mT

    def scores(self, means: Floats) -> Floats:
        """(tasks, classes, columns): Z'V⁻¹(y - Z mean)"""
        return np.subtract(self.zy[:, None], _times(self.zz, means.T).mT, order="C")

    def squares(self, means: Floats, scores: Floats) -> Floats:
        """(tasks, classes): r'V⁻¹r for r = y - Z mean"""
        return self.yy[:, None] - np.vecdot(self.zy[:, None] + scores, means)


class Posterior:
    """Under one prior: each task's class probabilities, and its expected coefficients in each class."""

    def __init__(self, marginal: Marginal, prior: Prior) -> None:
        self.marginal, self.prior = marginal, prior
        self.scores = marginal.scores(prior.means)
        self.squares = marginal.squares(prior.means, self.scores)
        self.log_joint = joint = np.log(prior.shares) - (self.squares + marginal.log_determinants[:, None]) / 2
        """(tasks, classes): of the class and the rows, less a constant"""
        totals = np.logaddexp.reduce(joint, axis=1, keepdims=True)
        self.membership = np.exp(joint - totals) if marginal.grams.membership is None else marginal.grams.membership
        self.log_likelihood = float(totals.sum()) - marginal.grams.log_determinant / 2
        """Of the mixture, even where the membership is given: it then only shows when a fit has settled"""

    @cached_property
    def deviations(self) -> Floats:
        """(tasks, classes, columns)"""
        means = self.prior.means
        return self.marginal.grams.uncentred(means + _times(self.scores, self.prior.covariance)) - means

    @cached_property
    def coefficients(self) -> Floats:
        """(tasks, columns): the posterior mean."""
        return np.vecmat(self.membership, self.prior.means + self.deviations)

    @property
    def residual_squares(self) -> Floats:
        """For each task, the sum of squares that its own curves leave."""
        left = np.maximum(self.squares - np.vecdot(_times(self.scores, self.prior.covariance), self.scores), 0)
        return np.vecdot(self.membership, left) * self.marginal.noises

    def draw(self, random: np.random.Generator) -> Floats:
        """(tasks, columns): a class for each task, and then its coefficients."""
        tasks, varying = np.arange(len(self.membership)), self.marginal.varying
        classes = (random.random((len(tasks), 1)) > self.membership.cumsum(axis=1)[:, :-1]).sum(axis=1)
        drawn = self.prior.means[classes] + self.deviations[tasks, classes]
        drawn[:, varying] += np.matvec(self.marginal.root, random.standard_normal((len(tasks), len(varying))))
        return drawn
