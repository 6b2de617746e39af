"""Draws of the variances, which a few visits leave in doubt. Bands that take them as known are too narrow."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from mtsim_core._utils.arrays import Floats
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.posterior import Posterior

SMOOTHEST_COLUMNS = 3
GRID = (np.arange(60) + 0.5) / 60
STANDARD_ERRORS = 5


def with_drawn_variances(
    posterior: Posterior, basis: Basis, noise_rows: float | None, count: int, random: np.random.Generator
) -> Iterator[Posterior]:
    """Each under one draw of the tasks' noises and of the covariance. With no `noise_rows`, the noise is known."""
    degrees = np.minimum((posterior.grams.rows - posterior.own_parameters).clip(0) + (noise_rows or 0), 1e12)
    for covariance in _covariances(posterior, basis, count, random):
        factors = 1 if noise_rows is None else degrees / random.chisquare(degrees)
        yield replace(posterior.prior, covariance=covariance).posterior(posterior.grams, posterior.noises * factors)


def _covariances(posterior: Posterior, basis: Basis, count: int, random: np.random.Generator) -> Floats:
    """(draws, columns, columns). Tasks may also differ on the smoothest bends that the fit did not give them."""
    fitted = posterior.prior.covariance
    drawn = np.tile(fitted.diagonal(), (count, 1))
    for term, columns in zip(basis.terms, basis.columns, strict=True):
        if term.categorical and len(columns) > 1:  # its columns share one variance
            continue
        for bend, column in enumerate(columns[:SMOOTHEST_COLUMNS]):
            # Few draws are made, so each takes a stratum of its own.
            shares = (random.permutation(count) + random.random(count)) / count
            drawn[:, column] = _spread_quantiles(posterior, column, shares, straight=not bend) ** 2
    spreads = np.sqrt(np.where(fitted.diagonal() > 0, fitted.diagonal(), 1))
    correlations = fitted / np.outer(spreads, spreads)
    np.fill_diagonal(correlations, 1)
    return correlations * np.sqrt(drawn[:, :, None] * drawn[:, None])


def _spread_quantiles(posterior: Posterior, column: int, shares: Floats, *, straight: bool) -> Floats:
    """Of the posterior of the tasks' standard deviation in one column, under a prior that is flat on it.

    For a `straight` line the prior is flat on the variance, or bands would cover too little on few visits.
    All else is held, so the covariance changes along one direction, and the likelihood has a closed form.
    """
    fitted = posterior.prior.covariance[column]
    variance = fitted[column]
    direction = fitted / variance if variance else np.eye(len(fitted))[column]
    information = (posterior.information @ direction @ direction).clip(0)
    squares = np.vecdot(posterior.membership, (posterior.scores @ direction) ** 2)
    if (size := information @ information) < 1e-6:
        return np.full(len(shares), np.sqrt(variance))
    likeliest, reach = max(variance + (squares - information).sum() / size, 0), STANDARD_ERRORS * np.sqrt(2 / size)
    low, high = np.sqrt([max(min(variance, likeliest) - reach, 0), max(variance, likeliest) + reach])
    spreads = low + GRID * (high - low)
    changes = (spreads**2 - variance)[:, None]
    growth = (1 + changes * information).clip(1e-12)
    heights = (changes * squares / growth - np.log(growth)).sum(axis=1) / 2
    masses = softmax(heights + (np.log(spreads) if straight else 0))
    return np.interp(shares, masses.cumsum() - masses / 2, spreads)
