"""A test for each feature of whether the tasks' curves differ, allowing for their differences on all other features."""

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.pooled.design import Grams
from mtsim_core.pooled.posterior import Marginal, Prior


def score_test(
    grams: Grams, prior: Prior, penalty: Floats, columns: Ints, weights: Floats, *, own_noise: bool
) -> float:
    """The p value of no variance between tasks in `columns`, or NaN where the rows cannot tell.

    `grams` are without levels, and `penalty` is the prior precision of the means. With `own_noise`, each task's
    squared score is divided by its own mean squared residual, so a noisy task cannot pass for a different one. The
    sum's first three moments are those of residuals that point in a random direction.
    """
    covariance = prior.covariance.copy()
    for unused in (0, columns):
        covariance[unused] = covariance[:, unused] = 0
    marginal = Marginal(grams, covariance, np.full(len(grams.yy), prior.noise))
    mean_covariance = np.linalg.inv(marginal.zz.sum(axis=0) + np.diag(penalty))
    mean = (mean_covariance @ marginal.zy.sum(axis=0))[None]
    scores = marginal.scores(mean)
    squares = marginal.squares(mean, scores)[:, 0]
    degrees = grams.rows - (marginal.zz * mean_covariance).sum(axis=(1, 2))
    telling = (grams.rows >= 2) & (degrees > 0.5) & (squares > 1e-6 * grams.rows)
    if telling.sum() < 2:
        return np.nan

    root, degrees = np.sqrt(weights), degrees[telling]
    rows = marginal.zz[telling][:, columns] * root[:, None]
    spent = rows @ mean_covariance @ rows.mT
    sizes = np.linalg.eigvalsh(rows[:, :, columns] * root - spent).clip(0)
    first, second, third = ((sizes**power).sum(axis=1) for power in (1, 2, 3))
    statistic = ((scores[telling, 0][:, columns] * root) ** 2).sum(axis=1)
    if own_noise:
        statistic *= degrees / squares[telling]
        second, third = (
            (degrees * second - first**2).clip(0) / (degrees + 2),
            (degrees**2 * third - 3 * degrees * first * second + 2 * first**3) / ((degrees + 2) * (degrees + 4)),
        )
    else:
        statistic *= degrees.sum() / squares[telling].sum()

    # The estimated mean ties the tasks' scores together, which matters where they are few.
    shared = mean_covariance @ np.tensordot(rows, rows, ((0, 1), (0, 1)))
    between = (shared * shared.T).sum() - (spent**2).sum()
    variance = 2 * (second.sum() + between)
    if not (first.sum() > 1e-6 and variance > 1e-9 * first.sum() ** 2):
        return np.nan
    skew = max(8 * third.sum() / variance**1.5, 2 * np.sqrt(variance) / first.sum())
    return float(stats.pearson3.sf(statistic.sum(), skew, first.sum(), np.sqrt(variance)))
