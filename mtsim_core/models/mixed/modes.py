"""Whether values that are measured with error have more than one mode."""

import numpy as np
from scipy.optimize import nnls

from mtsim_core._utils.arrays import Floats

LEAST_EVIDENCE_OF_MODES = 1.0
"""Evenly spread slopes, the hardest case with one mode, reach it in about one cohort in 25."""
GRID = np.linspace(-1.5, 1.5, 61)
TAILS = np.abs(GRID) > 1.25
NARROWEST_MODE = 0.1
CHARGE_FOR_A_PEAK = 2
"""In log-likelihood: about what its freedom gains by chance"""
MOST_VARIANCE = 4
MOST_STEPS = 30


def evidence_of_modes(estimates: Floats, variances: Floats, mode_variance: float) -> float:
    """The log-likelihood of the best distribution of the true values, less that of the best with one mode.

    The scale is such that two modes are suspected at -0.5 and 0.5. The free distribution is a mixture of normals of
    `mode_variance`. One with a single mode is a mixture of uniform distributions that reach that mode (Khinchine).
    """
    near = (np.abs(estimates) < GRID[-1] + np.sqrt(variances)) & (variances < MOST_VARIANCE)
    if near.sum() < 2:
        return 0.0
    # The grid cannot follow measurements that are finer than itself.
    gaps, variances = estimates[near, None] - GRID, np.maximum(variances[near, None], (GRID[1] - GRID[0]) ** 2 / 4)
    # Both sides are blurred alike, or one sharp mode would beat two that are kept wide.
    variances = variances + max(NARROWEST_MODE**2 - mode_variance, 0)
    densities = _normal(gaps, variances)
    # Both get any tails that they like. Values beyond the grid pile up at its ends, and would pass for modes.
    totals, tails = np.pad(densities.cumsum(axis=1), [(0, 0), (1, 0)]), densities[:, TAILS]
    places, modes = np.arange(len(GRID)), np.flatnonzero(np.abs(GRID) <= 1)[::2]

    def unimodal(mode: int) -> Floats:
        low, high = np.minimum(places, mode), np.maximum(places, mode) + 1
        return np.c_[(totals[:, high] - totals[:, low]) / (high - low), tails]

    heights, smooth = [_best_mixture(unimodal(mode)) for mode in modes], _normal(gaps, variances + mode_variance)
    # A tight group beside a wide one needs a peak that is sharper than those normals.
    peaked = _best_mixture(np.c_[smooth, unimodal(modes[np.argmax(heights)])]) - CHARGE_FOR_A_PEAK
    return max(_best_mixture(np.c_[smooth, tails]), peaked) - max(heights)


def _normal(gaps: Floats, variances: Floats) -> Floats:
    return np.exp(-(gaps**2) / (2 * variances)) / np.sqrt(variances)


def _best_mixture(densities: Floats) -> float:
    """The highest log-likelihood of a mixture of the columns, by Wang's constrained Newton method."""
    densities = densities.clip(1e-12)
    count, parts = densities.shape
    mixed = densities.mean(axis=1)
    best = float(np.log(mixed).sum())
    for _ in range(MOST_STEPS):
        system = np.vstack([densities / mixed[:, None] - 2, np.ones(parts)])
        weights = nnls(system, np.append(np.zeros(count), 1), maxiter=100 * parts)[0]
        steps = 0.5 ** np.arange(8)[:, None]
        trials = mixed + steps * (densities @ (weights / weights.sum()) - mixed)
        heights = np.log(trials.clip(1e-300)).sum(axis=1)
        if heights.max() < best + 1e-3:
            break
        mixed, best = trials[heights.argmax()], float(heights.max())
    return best
