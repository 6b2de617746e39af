"""Draws of the variances, which a few visits leave in doubt. Bands that take them as known are too narrow."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.posterior import Posterior
from mtsim_core.models.mixed.shapes import MOST_OWN_COLUMNS

GRID = (np.arange(60) + 0.5) / 60
STANDARD_ERRORS = 5
SHAPES = 128
SPREADS_OF_A_SHAPE = np.array([0, 0.15, 0.25, 0.35, 0.5, 0.8])
"""Between tasks, in SDs of the noise, and equally likely. The fit itself finds a larger one."""
ROWS_OF_THE_COHORTS_NOISE = 20


def with_drawn_variances(
    posterior: Posterior, basis: Basis, count: int, random: np.random.Generator, *, known_noise: bool
) -> Iterator[Posterior]:
    """Each under one draw of how far the tasks' slopes spread, and with room for bends that the fit has missed."""
    fitted = posterior.prior.covariance
    drawn, missed = np.tile(fitted.diagonal(), (count, 1)), np.zeros(fitted.shape)
    for term, columns in zip(basis.terms, basis.columns, strict=True):
        if not len(columns) or (term.categorical and len(columns) > 1):  # a category's columns share one variance
            continue
        # Few draws are made, so each takes a stratum of its own.
        shares = (random.permutation(count) + random.random(count)) / count
        drawn[:, columns[0]] = _spread_quantiles(posterior, columns[0], shares) ** 2
        if len(bends := columns[1:MOST_OWN_COLUMNS]):
            missed[np.ix_(bends, bends)] = _missed_bends(posterior, bends, known_noise=known_noise)
    for factors in np.sqrt(drawn / np.where(fitted.diagonal() > 0, fitted.diagonal(), 1)):
        prior = replace(posterior.prior, covariance=fitted * np.outer(factors, factors) + missed)
        yield prior.posterior(posterior.grams, posterior.noises)


def _spread_quantiles(posterior: Posterior, column: int, shares: Floats) -> Floats:
    """Of the posterior of the tasks' standard deviation in one column, under a prior that is flat on the variance.

    All else is held, so the covariance changes along one direction, and the likelihood has a closed form.
    """
    fitted = posterior.prior.covariance[column]
    variance, columns = fitted[column], np.flatnonzero(fitted)
    information, squares = (each[:, 0] for each in posterior.along(fitted[None, columns] / variance, columns))
    if (size := information @ information) < 1e-6:
        return np.full(len(shares), np.sqrt(variance))
    likeliest, reach = max(variance + (squares - information).sum() / size, 0), STANDARD_ERRORS * np.sqrt(2 / size)
    low, high = np.sqrt([max(min(variance, likeliest) - reach, 0), max(variance, likeliest) + reach])
    spreads = low + GRID * (high - low)
    changes = (spreads**2 - variance)[:, None]
    growth = (1 + changes * information).clip(1e-12)
    heights = (changes * squares / growth - np.log(growth)).sum(axis=1) / 2
    masses = softmax(heights + np.log(spreads))
    return np.interp(shares, masses.cumsum() - masses / 2, spreads)


def _missed_bends(posterior: Posterior, bends: Ints, *, known_noise: bool) -> Floats:
    """The posterior mean of the covariance that one further shape adds, such as a dip that is too slight to be sure of.

    The prior is a sample of shapes, which favours smooth ones. The fit has taken such a shape for noise, so each task's
    noise is integrated out again, and the cohort's is estimated again.
    """
    shapes = np.random.default_rng(0).standard_normal((SHAPES, len(bends))) / np.sqrt(np.arange(1, len(bends) + 1))
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    information, squares = posterior.along(shapes, bends)
    ratios = posterior.noises[:, None] / posterior.prior.noise
    total = (ratios * np.vecdot(posterior.membership, posterior.squares)[:, None]).clip(1e-9)
    degrees, variances = (posterior.grams.rows[:, None] - 1).clip(0), SPREADS_OF_A_SHAPE**2 * posterior.prior.noise

    def deviances(variance: float) -> Floats:
        growth = 1 + variance * ratios * information
        left = (total - variance * ratios**2 * squares / growth).clip(1e-9)
        if not known_noise:
            noise, rows = left.sum(axis=0) / total.sum(), ROWS_OF_THE_COHORTS_NOISE
            left = degrees * np.log(noise) + (rows + degrees) * np.log(rows + left / noise)
        return (np.log(growth) + left).sum(axis=0)

    covariance = shapes.T * (variances @ softmax(-np.array(list(map(deviances, variances))) / 2)) @ shapes
    return covariance + 1e-9 * posterior.prior.noise * np.eye(len(bends))  # one sure shape alone would be singular
