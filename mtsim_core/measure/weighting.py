"""From distances for each feature to one distance for each pair of tasks."""

from collections.abc import Iterable

import numpy as np

from mtsim_core.arrays import Floats


def normalised(weights: Floats) -> Floats:
    """Rows that sum to 1; a row of zeros stays so."""
    total = weights.sum(axis=-1, keepdims=True)
    return np.divide(weights, total, out=np.zeros(weights.shape), where=total > 0)


def weighted_mean(layers: Iterable[Floats], weights: Floats) -> Floats:
    """Eq. 5. One layer (references, others) for each column of `weights` (references, features).

    A NaN leaves its feature out of that pair and the other weights are renormalised; with none left, NaN.
    """
    total: Floats | float = 0.0
    used: Floats | float = 0.0
    for layer, column in zip(layers, weights.T, strict=True):
        weight = column[:, None]
        if np.isnan(layer.sum()):
            known = ~np.isnan(layer)
            layer, weight = np.where(known, layer, 0.0), weight * known
        total += layer * weight
        used = used + weight
    return np.divide(total, used, out=np.full(np.shape(total), np.nan), where=np.greater(used, 0))


def loss_ratios(losses: Floats) -> Floats:
    """Eq. 8 without its epsilon, which depends on the unit: the smaller loss over the larger, and 0/0 is 1."""
    larger = np.maximum.outer(losses, losses)
    return np.divide(np.minimum.outer(losses, losses), larger, out=np.ones(larger.shape), where=larger > 0)
