"""Relation coefficients: the exact solution of the second paper's Eq. 2."""

import numpy as np

from mtsim_core._utils.arrays import Floats


def coefficients(losses: Floats, divergences: Floats, kappa1: float, kappa2: float) -> Floats:
    """Each row is the point of the simplex with the least `row . (losses + kappa2 * divergences) + kappa1 * |row|`.

    A pair with NaN in either gets 0, and so does a whole row that has nothing else.

    >>> coefficients(np.array([[0.0, 0.2, 5.0]]), np.zeros((1, 3)), 1.0, 0.0).round(4)
    array([[0.5714, 0.4286, 0.    ]])
    """
    costs = losses + kappa2 * divergences
    costs = costs - np.fmin.reduce(costs, axis=1, keepdims=True)
    # No weight goes to a cost that is kappa1 above the least, so capping there changes nothing, and bounds the sums.
    gaps = np.where(costs == 0, 0.0, np.fmin(costs, kappa1) / kappa1 if kappa1 else 1.0)
    # The weights are in proportion to max(level - gap, 0), at the level where their norm is 1.
    ordered, counts = np.sort(gaps, axis=1), np.arange(1, gaps.shape[1] + 1)
    means, squares = ordered.cumsum(axis=1) / counts, (ordered**2).cumsum(axis=1) / counts
    levels = means + np.sqrt(np.maximum(1 / counts - (squares - means**2), 0))
    below = (counts * (ordered**2 - 2 * ordered * means + squares) < 1).sum(axis=1, keepdims=True)
    weights = np.maximum(np.take_along_axis(levels, np.maximum(below - 1, 0), axis=1) - gaps, 0) * (gaps < 1)
    totals = weights.sum(axis=1, keepdims=True)
    return np.divide(weights, totals, out=np.zeros(weights.shape), where=totals > 0)
