"""The cohort's parameters, by restricted maximum likelihood on the tasks' Gram matrices.

Each step solves the means by generalised least squares, and multiplies each variance by the ratio of observed to
expected squared scores (the Fellner-Schall update). That takes tens of steps where plain EM takes thousands.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

from mtsim_core._utils.arrays import Floats, Ints, read_only
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.parallel import thread_map
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.posterior import Marginal, Posterior, Prior

MOST_STEPS = 300
TOLERANCE = 5e-4
"""On the change of the log-likelihood, for each task."""
TASKS_OF_A_VARIANCE = 15
LEAST_VARIANCE, MOST_VARIANCE = 1e-9, 1e2
"""As multiples of the target's variance within tasks."""
FREE = 1e5
"""A prior this many times as wide as the observed variance has no say."""
LEAST_NOISE = 1e-6
FIRST_VARIANCE = 0.1
FEW_CHANGING = 0.5
"""As a share of the tasks. Where more change, they keep the variance up by themselves."""
TOWARD_ONE_SPREAD = 1
"""The weight of a gamma prior on each class's share of the variance, which keeps a tight class from having none"""
OFF_ZERO = 0.1
"""The weight of a like prior on the means' variances. At 0, a flat curve's band would have no width."""


@dataclass(frozen=True)
class Block:
    """Columns whose deviations are `correlated`, independent with one `shared` variance, or `free` of any prior."""

    columns: Ints
    kind: Literal["correlated", "shared", "free"] = "correlated"
    widening: float = 1
    """A shared variance is kept about this many times as large as the data ask"""


@dataclass(frozen=True, eq=False)
class Structure:
    """What is estimated. The first of the `blocks` is the intercept."""

    blocks: Sequence[Block]
    mean_groups: Ints
    """For each column, the group whose mean coefficients share a prior variance; -1 for a flat prior."""
    mean_scales: Floats
    """Each column's part of that variance."""
    noise_rows: float | None
    """The pseudo-rows that draw a task's noise toward the cohort's. With None, the noise is known."""
    by_class: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """The columns in which each class has a mean of its own."""
    off_zero: float = 0.01
    """The weight c of a prior |S|^(c/2), which keeps variances off 0 (Chung and others, 2015)."""
    tolerance: float = TOLERANCE

    def on_columns(self, kept: Ints) -> "Structure":
        """They include all of the `blocks` and of `by_class`."""
        return replace(
            self,
            blocks=[replace(block, columns=kept.searchsorted(block.columns)) for block in self.blocks],
            mean_groups=self.mean_groups[kept],
            mean_scales=self.mean_scales[kept],
            by_class=kept.searchsorted(self.by_class),
        )

    @memoize
    def loadings(self, classes: int) -> Floats:
        """(classes, columns, parameters). A class's mean is the cohort's, and in `by_class` an offset of its own."""
        size, offsets = len(self.mean_groups), np.tile(self.by_class, classes)
        loadings = np.tile(np.eye(size, size + len(offsets)), (classes, 1, 1))
        loadings[np.arange(classes).repeat(len(self.by_class)), offsets, size + np.arange(len(offsets))] = 1
        return read_only(loadings)

    @memoize
    def mean_priors(self, classes: int) -> tuple[Ints, Floats]:
        """Each parameter's group and scale. The offsets of all classes form groups after the cohort's."""
        offsets = np.tile(self.by_class, classes)
        groups = np.append(self.mean_groups, self.mean_groups[offsets] + self.mean_groups.max() + 1)
        return read_only(groups), read_only(np.append(self.mean_scales, self.mean_scales[offsets]))


@dataclass(frozen=True, eq=False)
class Estimate:
    prior: Prior
    noises: Floats
    """Each task's noise variance"""
    membership: Floats
    mean_variances: Floats
    """The prior variance of each group of mean coefficients"""
    mean_covariance: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """Of the free parameters of the means"""
    log_likelihood: float = -np.inf
    converged: bool = False

    @property
    def classes(self) -> Ints:
        """Each task's likeliest"""
        return self.membership.argmax(axis=1)

    def with_widths(self, structure: Structure, factors: Floats | float = 1) -> "Estimate":
        """A start from which each class of the `membership` gets a spread of its own."""
        widths = np.ones((self.membership.shape[1], len(self.prior.covariance)))
        widths[:, structure.by_class] = np.reshape(factors, (-1, 1))
        return replace(self, prior=replace(self.prior, widths=widths), log_likelihood=-np.inf)

    def posterior(self, grams: Grams) -> Posterior:
        return self.prior.posterior(grams, self.noises)


def first_guess(grams: Grams, structure: Structure) -> Estimate:
    tasks, size = grams.zy.shape
    variances = np.zeros(size)
    for block in structure.blocks:
        variances[block.columns] = FIRST_VARIANCE / len(structure.blocks)
    variances[0] = max(float(np.var(grams.zy[:, 0] / grams.zz[:, 0, 0])), 1.0) * (
        FREE if structure.blocks[0].kind == "free" else 1
    )
    noise = 1.0 if structure.noise_rows is None else 0.5
    prior = Prior(np.ones(1), np.zeros((1, size)), np.diag(variances), noise)
    mean_variances = np.full(2 * structure.mean_groups.max() + 2, FIRST_VARIANCE)
    return Estimate(prior, np.full(tasks, noise), np.ones((tasks, 1)), mean_variances)


def estimate(grams: Grams, structure: Structure, start: Estimate, steps: int | None = None) -> Estimate:
    before, current, still = start, start, 0
    variances = sum(len(block.columns) ** 2 if block.kind == "correlated" else 1 for block in structure.blocks)
    # Chance alone adds to the likelihood with each variance, so among many the last digits mean nothing.
    enough = structure.tolerance * max(len(grams.yy), 50, TASKS_OF_A_VARIANCE * variances)
    for _ in range(MOST_STEPS if steps is None else steps):
        earlier, before, current = before, current, _step(grams, structure, current)
        # A task whose line is only just plain (`noise_squares`) can send the fit back and forth for ever.
        small = any(abs(current.log_likelihood - each.log_likelihood) < enough for each in (before, earlier))
        # The likelihood need not rise at every step, so one small change may be a turning point.
        if (still := still + 1 if small else 0) == 2:
            return replace(current, converged=True)
    return current


def estimate_variances(grams: Grams, structure: Structure, start: Estimate, steps: int) -> Estimate:
    """With one class, and with the means held in all columns on which tasks agree, which is several times quicker."""
    kept, means = start.prior.covariance.diagonal() > 0, start.prior.means.copy()
    columns, covariance = np.flatnonzero(kept), np.zeros(start.prior.covariance.shape)
    few = replace(start, prior=start.prior.on_columns(kept))
    few = estimate(grams.given(columns, means[0]), structure.on_columns(columns), few, steps)
    means[:, kept], covariance[np.ix_(kept, kept)] = few.prior.means, few.prior.covariance
    return replace(start, prior=replace(few.prior, means=means, covariance=covariance), noises=few.noises)


def _step(grams: Grams, structure: Structure, current: Estimate) -> Estimate:
    marginals = current.prior.marginals(grams, current.noises)
    loadings = structure.loadings(current.membership.shape[1])
    means, mean_covariance, mean_variances, determined = _means(marginals, structure, current, loadings)
    shares = (current.membership.sum(axis=0) + 0.5) / (len(grams.yy) + len(means) / 2)
    posterior = Posterior(marginals, replace(current.prior, shares=shares, means=means))

    doubts, widths = loadings @ mean_covariance @ loadings.mT, current.prior.widths
    squares = np.array([_squared_scores(posterior, marginal, doubts) for marginal in marginals])
    if widths is not None:
        squares *= (widths[:, :, None] * widths[:, None])[:, None]
    (observed, expected, spent), covariance = squares.sum(axis=0), np.zeros(current.prior.covariance.shape)
    for block in structure.blocks:
        if block.kind == "correlated" and len(block.columns) > 1:
            part = block.columns[:, None], block.columns
            present = current.prior.covariance[part]
            covariance[part] = _covariance(present, observed[part], expected[part], structure.off_zero)
        else:
            variance = _variance(current.prior.covariance, observed, expected, block, structure.off_zero)
            covariance[block.columns, block.columns] = variance

    noise, noises = current.prior.noise, current.noises if grams.noises is None else grams.noises
    if structure.noise_rows is not None and grams.noises is None:
        noise, noises = _noises(posterior, determined - (spent * current.prior.covariance).sum(), structure.noise_rows)
    prior = Prior(shares, means, covariance, noise)
    if widths is not None:
        prior = _next_widths(prior, widths, structure.by_class, (squares[:, :2] * current.prior.covariance).sum(axis=3))
    return Estimate(prior, noises, posterior.membership, mean_variances, mean_covariance, posterior.log_likelihood)


def _squared_scores(posterior: Posterior, marginal: Marginal, doubts: Floats) -> Floats:
    """Of the marginal's classes: those observed, those expected, and what the means' `doubts` take from the latter."""
    varying, weights, doubts = marginal.varying, posterior.membership[:, marginal.classes], doubts[marginal.classes]
    scores = (posterior.scores[:, marginal.classes, varying] * np.sqrt(weights)[:, :, None]).reshape(-1, len(varying))

    def spent_on_means(part: slice) -> Floats:
        rows = marginal.zz[part, varying]
        if posterior.membership.shape[1] > 1:
            return (rows @ np.tensordot(weights[part], doubts, 1) @ rows.mT).sum(axis=0)
        stacked = rows.swapaxes(0, 1).reshape(len(varying), -1)
        return (stacked.reshape(-1, rows.shape[2]) @ doubts[0]).reshape(stacked.shape) @ stacked.T

    squares, spent = np.zeros((3, *marginal.covariance.shape)), sum(thread_map(spent_on_means, marginal.parts))
    total, inner = marginal.totals(posterior.membership).sum(axis=0), (varying[:, None], varying)
    squares[:, *inner] = scores.T @ scores, total[inner] - spent, spent
    if (constant := ~marginal.grams.changing).any():
        # Their scores lack the part that noise gives, which would draw the variance of all tasks to 0.
        zz = marginal.zz[np.ix_(constant, varying, varying)]
        squares[0][inner] += np.tensordot(weights[constant].sum(axis=1), zz - zz @ marginal.covariance[inner] @ zz, 1)
    return squares


def _next_widths(prior: Prior, widths: Floats, columns: Ints, squares: Floats) -> Prior:
    """One ratio of variances for each class. `squares` are (classes, observed and expected, columns)."""
    ratios, (seen, foreseen) = widths[:, columns[0]] ** 2, squares[..., columns].sum(axis=2).clip(0).T
    # The covariance has taken the step that all classes share.
    foreseen = foreseen * seen.sum() / foreseen.sum().clip(LEAST_VARIANCE)
    ratios = ratios * (seen + TOWARD_ONE_SPREAD) / (foreseen + TOWARD_ONE_SPREAD * ratios)
    scales, widths = np.ones(widths.shape[1]), np.ones(widths.shape)
    scales[columns] = mean = np.sqrt(prior.shares @ ratios)
    widths[:, columns] = np.sqrt(ratios)[:, None] / mean
    return replace(prior, covariance=prior.covariance * np.outer(scales, scales), widths=widths)


def _means(
    marginals: Sequence[Marginal], structure: Structure, current: Estimate, loadings: Floats
) -> tuple[Floats, Floats, Floats, float]:
    """The means, their covariance, their next prior variances, and how many of them the data determine.

    The prior variances are learnt too, which smooths the cohort's curves and steadies collinear features.
    """
    groups, scales = structure.mean_priors(len(loadings))
    members = groups[:, None] == np.arange(len(current.mean_variances))
    penalty = 1 / np.where(groups >= 0, members @ current.mean_variances * scales, 1e14)
    totals = np.concatenate([own.totals(current.membership) for own in marginals])
    covariance = np.linalg.inv((loadings.mT @ totals @ loadings).sum(axis=0) + np.diag(penalty))
    pulls = np.concatenate([current.membership[:, own.classes].T @ own.zy for own in marginals])
    pull = np.vecmat(pulls, loadings).sum(axis=0)
    free, determined = covariance @ pull, 1 - covariance.diagonal() * penalty
    squares, degrees = np.array([free**2 / scales, determined]) @ members
    variances = (squares + OFF_ZERO * current.mean_variances) / np.maximum(degrees, OFF_ZERO)
    return loadings @ free, covariance, np.maximum(variances, LEAST_VARIANCE), float(determined.sum())


def _variance(present: Floats, observed: Floats, expected: Floats, block: Block, off_zero: float) -> float:
    """The one that a block's columns share, from the matrices of all columns."""
    columns = block.columns.tolist()
    variance = present.item(columns[0], columns[0])
    if block.kind == "free":
        return variance
    pull = off_zero * len(columns) / variance
    seen, foreseen = (sum(squares[column, column] for column in columns) for squares in (observed, expected))
    # What is expected is kept above the prior's pull, so a variance that the data say nothing about stays as it is.
    return min(max(block.widening * variance * (seen + pull) / max(foreseen, pull), LEAST_VARIANCE), MOST_VARIANCE)


def _covariance(present: Floats, observed: Floats, expected: Floats, off_zero: float) -> Floats:
    """As `_variance`, for correlated columns: S becomes M S M', with M the root of expected⁻¹ observed."""
    variances, axes = np.linalg.eigh(present)
    anchor = off_zero * axes / variances.clip(LEAST_VARIANCE) @ axes.T  # a plain inverse may not stay positive definite
    observed = observed + anchor
    floors, axes = eigh(expected, anchor)
    inverse = np.linalg.inv(axes)
    ratios, axes = eigh(observed, inverse.T @ np.diag(np.maximum(floors, 1)) @ inverse)
    move = axes * np.sqrt(ratios.clip(0)) @ np.linalg.inv(axes)
    variances, axes = np.linalg.eigh(move @ present @ move.T)
    return axes * variances.clip(LEAST_VARIANCE, MOST_VARIANCE) @ axes.T


def _noises(posterior: Posterior, spent: float, noise_rows: float) -> tuple[float, Floats]:
    """`spent` is the degrees of freedom that the means take from the noise."""
    grams, prior, changing = posterior.grams, posterior.prior, posterior.grams.changing
    if 0 < (share := changing.mean()) < FEW_CHANGING:
        # The variance is then that of the few who change. Drawn toward the rest, their courses would pass for noise.
        posterior = replace(prior, covariance=prior.covariance / share).posterior(grams, posterior.noises)
    squares = posterior.noise_squares
    degrees = np.maximum(grams.rows - posterior.own_parameters, LEAST_VARIANCE)
    degrees *= max(1 - spent / degrees.sum(), 0.01)
    own = min(noise_rows, 1e12)
    # Each task counts by its precision, so that one outlying task does not set the cohort's noise.
    say = changing / ((own + degrees) * posterior.noises)
    noise = max(float(say @ squares / (say @ degrees)), LEAST_NOISE) if changing.any() else LEAST_NOISE
    return noise, np.maximum(np.where(changing, (own * noise + squares) / (own + degrees), noise), LEAST_NOISE)


def noise_prior(squares: Floats, degrees: Floats, most_rows: float) -> tuple[float, float]:
    """How many rows the cohort's noise counts for, and its variance, by the moments of the logs (Smyth, 2004)."""
    logs = np.log((squares / degrees).clip(1e-9)) - digamma(degrees / 2) + np.log(degrees / 2)
    excess, rows = logs.var(ddof=1) - polygamma(1, degrees / 2).mean(), float(most_rows)
    if excess > polygamma(1, rows / 2):
        rows = brentq(lambda rows: polygamma(1, rows / 2) - excess, 1e-3, rows)
    return rows, float(np.exp(logs.mean() + digamma(rows / 2) - np.log(rows / 2)))
