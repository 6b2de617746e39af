"""Each task's coefficients given the cohort's distribution of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri, fdtrc

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.parallel import thread_map
from mtsim_core.models.mixed._matrix_kernels import cholesky, integrate
from mtsim_core.models.mixed.grams import Grams

CELLS_AT_ONCE = 100_000
EVERY_CLASS = slice(None)
SIGNIFICANCE, FEWEST_ROWS, ROWS_OF_THE_COHORTS_NOISE = 1e-3, 4, 3
"""Of the test of one task's own line"""
LEAST_CHI_SQUARE = chdtri(1, SIGNIFICANCE)


@dataclass(frozen=True, eq=False)
class Prior:
    """A task of class k has coefficients from Normal(means[k], covariance), and about `noise` as its noise variance."""

    shares: Floats
    means: Floats
    """(classes, columns)"""
    covariance: Floats
    """(columns, columns); zero in the columns on which tasks do not differ"""
    noise: float
    widths: Floats | None = None
    """(classes, columns): factors on each class's standard deviations. `covariance` is then the classes' mean one."""

    def marginals(self, grams: Grams, noises: Floats) -> list["Marginal"]:
        """One for all classes, or one for each where they differ in spread."""
        if self.widths is None:
            return [Marginal(grams, self.covariance, noises)]
        covariances = self.covariance * self.widths[:, :, None] * self.widths[:, None]
        return [Marginal(grams, own, noises, slice(place, place + 1)) for place, own in enumerate(covariances)]

    def posterior(self, grams: Grams, noises: Floats) -> "Posterior":
        return Posterior(self.marginals(grams, noises), self)

    def of_classes(self, classes: Ints) -> "Prior":
        widths = None if self.widths is None else self.widths[classes]
        return replace(self, shares=self.shares[classes], means=self.means[classes], widths=widths)

    def on_columns(self, kept: Bools) -> "Prior":
        widths = None if self.widths is None else self.widths[:, kept]
        return replace(self, means=self.means[:, kept], covariance=self.covariance[np.ix_(kept, kept)], widths=widths)

    @property
    def total_covariance(self) -> Floats:
        """Within classes and between them, on the columns where tasks differ."""
        varying = self.covariance.diagonal() > 0
        offsets = (self.means - self.shares @ self.means) * varying
        return self.covariance + offsets.T * self.shares @ offsets


def line_p(explained: Floats, left: Floats, degrees: Floats, noise: float) -> Floats:
    """An F test of each task's line. Its noise is at least the cohort's, since rounded scores may lie on a line."""
    degrees = degrees + ROWS_OF_THE_COHORTS_NOISE
    return fdtrc(1, degrees, explained / np.maximum((left + ROWS_OF_THE_COHORTS_NOISE * noise) / degrees, noise))


def _times(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` as one large product, where numpy would make one for each task."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], matrix.shape[1])


class Marginal:
    """Each task's rows with its own deviations integrated out: y ~ Normal(Z mean, V), with V = Z S Z' + noise I.

    Z lies about each task's own centre, if the Gram matrices name one. Posterior coefficients never do.
    """

    def __init__(self, grams: Grams, covariance: Floats, noises: Floats, classes: slice = EVERY_CLASS) -> None:
        self.grams, self.covariance, self.noises, self.classes = grams, covariance, noises, classes
        # A copy of one type and layout, so that one compiled version serves.
        self.varying, self._prior_root = varying, root = cholesky(np.array(covariance, float, order="C"))
        self.zz = np.empty((zz := grams.centred.zz).shape)
        """Z'V⁻¹Z"""
        self.zy, self.yy = np.divide(grams.centred.zy, noises[:, None], order="C"), grams.centred.yy / noises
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

    def totals(self, membership: Floats) -> Floats:
        """(its classes, columns, columns): Z'V⁻¹Z of each one's members together"""
        return (membership[:, self.classes].T @ self.zz.reshape(len(self.zz), -1)).reshape(-1, *self.zz.shape[1:])

    def scores(self, means: Floats) -> Floats:
        """(tasks, classes, columns): Z'V⁻¹(y - Z mean)"""
        return np.subtract(self.zy[:, None], _times(self.zz, means.T).mT, order="C")

    def squares(self, means: Floats, scores: Floats) -> Floats:
        """(tasks, classes): r'V⁻¹r for r = y - Z mean"""
        return self.yy[:, None] - np.vecdot(self.zy[:, None] + scores, means)


class Posterior:
    """Under one prior: each task's class probabilities, and its expected coefficients in each class."""

    def __init__(self, marginals: Sequence[Marginal], prior: Prior) -> None:
        self.marginals, self.prior = marginals, prior
        self.grams, self.noises, self.varying = marginals[0].grams, marginals[0].noises, marginals[0].varying
        self.scores = self._by_class(lambda own: own.scores(prior.means[own.classes]))
        self.squares = self._by_class(lambda own: own.squares(prior.means[own.classes], self.scores[:, own.classes]))
        log_determinants = self._by_class(lambda own: own.log_determinants[:, None])
        joint = np.log(prior.shares) - (self.squares + log_determinants) / 2
        totals = np.logaddexp.reduce(joint, axis=1, keepdims=True)
        self.membership = np.exp(joint - totals) if self.grams.membership is None else self.grams.membership
        self.log_likelihood = float(totals.sum()) - self.grams.log_determinant / 2
        """Of the mixture, even where the membership is given: it then only shows when a fit has settled"""

    def _by_class(self, part: Callable[[Marginal], Floats]) -> Floats:
        parts = list(map(part, self.marginals))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _averaged(self, part: Callable[[Marginal], Floats]) -> Floats:
        """Over each task's classes."""
        parts = list(map(part, self.marginals))
        return parts[0] if len(parts) == 1 else np.einsum("tk,kt...->t...", self.membership, parts)

    @cached_property
    def information(self) -> Floats:
        """(tasks, columns, columns): Z'V⁻¹Z"""
        return self._averaged(lambda own: own.zz)

    def along(self, directions: Floats, columns: Ints) -> tuple[Floats, Floats]:
        """(tasks, directions): the information and the squared score of a further deviation in these `columns`."""
        widths = np.ones((1, len(columns))) if self.prior.widths is None else self.prior.widths[:, columns]

        def information(own: Marginal) -> Floats:
            scaled = directions * widths[own.classes]
            products = (scaled[:, :, None] * scaled[:, None]).reshape(len(scaled), -1)
            return own.zz[:, columns[:, None], columns].reshape(len(own.zz), -1) @ products.T

        scores = (self.scores[:, :, columns] * widths) @ directions.T
        return self._averaged(information).clip(0), np.vecmat(self.membership, scores**2)

    @property
    def own_parameters(self) -> Floats:
        return self._averaged(lambda own: own.own_parameters)

    @cached_property
    def root(self) -> Floats:
        """As that of a `Marginal`, for the mean of the classes' covariances."""
        if len(self.marginals) == 1:
            return self.marginals[0].root
        stacked = self._by_class(lambda own: own.root.mT * np.sqrt(self.membership[:, own.classes, None]))
        return np.linalg.qr(stacked).R.mT

    @cached_property
    def _centred_deviations(self) -> Floats:
        return self._by_class(lambda own: _times(self.scores[:, own.classes], own.covariance))

    @cached_property
    def deviations(self) -> Floats:
        """(tasks, classes, columns)"""
        deviations = self.grams.uncentred(self.prior.means + self._centred_deviations) - self.prior.means
        if self.grams.levels is not None:
            deviations[..., 0] += self.grams.levels[:, None]
        return deviations

    @cached_property
    def coefficients(self) -> Floats:
        """(tasks, columns): the posterior mean."""
        return np.vecmat(self.membership, self.prior.means + self.deviations)

    @property
    def residual_squares(self) -> Floats:
        """For each task, the sum of squares that its own curves leave."""
        left = np.maximum(self.squares - np.vecdot(self._centred_deviations, self.scores), 0)
        return np.vecdot(self.membership, left) * self.noises

    @property
    def noise_squares(self) -> Floats:
        """`residual_squares`, less what the prior has taken from a course that the task's own rows plainly show.

        Taken for noise, a steep course would be drawn in farther still, until all of it passed for noise.
        """
        squares, own, zz = self.residual_squares, self.varying[1:], self.grams.centred.zz
        tasks = np.flatnonzero((self.grams.rows >= FEWEST_ROWS) & (squares > self.prior.noise))
        if not (len(tasks) and len(own)):
            return squares
        pulls = np.vecmat(self.membership, self.scores) * self.noises[:, None]
        means = zz[:, 0, own] / zz[:, :1, 0].clip(1e-12)
        sizes = (zz[:, own, own] - means * zz[:, 0, own]).clip(1e-9)
        # By how much each column's coefficient would grow, if it had no prior
        lost = (pulls[:, own] - means * pulls[:, :1]) / sizes
        whole = lost + np.vecmat(self.membership, self._centred_deviations)[:, own]
        tasks = tasks[(whole**2 * sizes)[tasks].max(axis=1) > LEAST_CHI_SQUARE * self.prior.noise]  # F tests are slow
        best = tasks, (lost**2 * sizes)[tasks].argmax(axis=1)
        taken = np.minimum((lost**2 * sizes)[best], squares[tasks])
        p = line_p((whole**2 * sizes)[best], squares[tasks] - taken, self.grams.rows[tasks] - 2, self.prior.noise)
        squares[tasks] -= (taken - self.prior.noise).clip(0) * (p * len(own) < SIGNIFICANCE)
        return squares

    def draw(self, random: np.random.Generator) -> Floats:
        """(tasks, columns): a class for each task, and then its coefficients."""
        tasks = np.arange(len(self.membership))
        classes = (random.random((len(tasks), 1)) > self.membership.cumsum(axis=1)[:, :-1]).sum(axis=1)
        drawn = self.prior.means[classes] + self.deviations[tasks, classes]
        errors = random.standard_normal((len(tasks), len(self.varying)))
        errors = self._by_class(lambda own: np.matvec(own.root, errors)[:, None])
        drawn[:, self.varying] += np.broadcast_to(errors, (*self.membership.shape, errors.shape[2]))[tasks, classes]
        return drawn
