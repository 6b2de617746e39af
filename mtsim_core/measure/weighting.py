"""From distances for each feature to one distance for each pair of tasks."""

import numpy as np

from mtsim_core._utils.arrays import Floats

CELLS_AT_ONCE = 200_000
"""Few enough to stay in the processor's cache."""


def normalised(weights: Floats) -> Floats:
    """Rows that sum to 1; a row of zeros stays so."""
    total = weights.sum(axis=-1, keepdims=True)
    return np.divide(weights, total, out=np.zeros(weights.shape), where=total > 0)


def weighted_mean(layers: Floats, weights: Floats) -> Floats:
    """Eq. 5. One layer (references, others) for each column of `weights` (references, features).

    A NaN leaves its feature out of that pair and the other weights are renormalised; with none left, NaN.
    """
    total = np.einsum("fij,if->ij", layers, weights)
    used = weights.sum(axis=1, keepdims=True)
    total /= np.where(used > 0, used, np.nan)
    gappy = np.flatnonzero(np.isnan(total).any(axis=1))
    step = max(CELLS_AT_ONCE // layers[:, :1].size, 1)
    for start in range(0, len(gappy), step):
        rows = gappy[start : start + step]
        columns = np.flatnonzero(np.isnan(total[rows]).any(axis=0))
        total[np.ix_(rows, columns)] = _around_gaps(layers[:, rows].take(columns, axis=2), weights[rows])
    return total


def _around_gaps(layers: Floats, weights: Floats) -> Floats:
    known = ~np.isnan(layers)
    total, used = (np.einsum("fij,if->ij", values, weights) for values in (np.where(known, layers, 0.0), known))
    return np.divide(total, used, out=np.full(total.shape, np.nan), where=used > 0)


def loss_ratios(losses: Floats) -> Floats:
    """Eq. 8 without its epsilon, which depends on the unit: the smaller loss over the larger, and 0/0 is 1."""
    larger = np.maximum.outer(losses, losses)
    return np.divide(np.minimum.outer(losses, losses), larger, out=np.ones(larger.shape), where=larger > 0)
