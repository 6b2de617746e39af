"""The score test of a variance between tasks."""

import numpy as np
from scipy import special

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.posterior import FEWEST_ROWS, Marginal, Prior, line_p

SHARE_OF_THE_LEVEL = 0.1
"""That which the tests of each task alone may add"""


def score_test(
    grams: Grams,
    prior: Prior,
    penalty: Floats | float,
    columns: Ints,
    weights: Floats,
    *,
    own_noise: bool,
    singly: bool = False,
) -> float:
    """The p value of no variance between tasks in `columns`, or NaN where the rows cannot tell.

    `grams` are without intercepts, and `penalty` is the prior precision of the means. With `own_noise`, each task's
    squared score is divided by its own mean squared residual, so a noisy task cannot pass for a different one. The
    sum's first three moments are those of residuals that point in a random direction. That limits what any one task can
    add, so with `singly` each is also tested alone on the one column.
    """
    covariance = prior.covariance.copy()
    for unused in (0, columns):
        covariance[unused] = covariance[:, unused] = 0
    marginal = Marginal(grams, covariance, np.full(len(grams.yy), prior.noise))
    mean_covariance = np.linalg.inv(marginal.zz.sum(axis=0) + penalty * np.eye(len(covariance)))
    mean = (mean_covariance @ marginal.zy.sum(axis=0))[None]
    scores = marginal.scores(mean)
    squares = marginal.squares(mean, scores)[:, 0]
    degrees = grams.rows - marginal.zz.reshape(len(squares), -1) @ mean_covariance.ravel()
    # A constant task helps to set the mean. With no noise, any gap from that mean would be as sure as a large one.
    telling = grams.changing & (grams.rows >= 2) & (degrees > 0.5) & (squares > 1e-6 * grams.rows)
    if telling.sum() < 2:
        return np.nan

    # Against a variance as large as the fitted one, a task that is known less well tells nearly as much.
    known = marginal.zz[:, columns, columns][telling] @ prior.covariance.diagonal()[columns]
    task_weights = (1 + known.mean()) / (1 + known)
    root, degrees = np.sqrt(task_weights[:, None, None] * weights), degrees[telling]
    rows = marginal.zz.take(columns, 1)[telling] * root.mT
    spent = rows @ mean_covariance @ rows.mT
    left = rows.take(columns, 2) * root - spent  # the traces of its powers are the sums of its eigenvalues' powers
    cells, squared = left.reshape(len(left), -1), (left @ left).reshape(len(left), -1)
    first, second, third = left.trace(0, 1, 2), np.vecdot(cells, cells), np.vecdot(cells, squared)
    statistic = scores[:, 0, columns][telling] ** 2 @ weights * task_weights
    alone, explained = 1.0, statistic / first.clip(1e-9)
    if singly:
        each = line_p(explained, squares[telling] - explained, degrees - 1, 1)
        alone = each.min(initial=1, where=grams.rows[telling] + 1 >= FEWEST_ROWS) * len(each) / SHARE_OF_THE_LEVEL
    if own_noise:
        statistic *= degrees / squares[telling]
        second, third = (
            (degrees * second - first**2).clip(0) / (degrees + 2),
            (degrees**2 * third - 3 * degrees * first * second + 2 * first**3) / ((degrees + 2) * (degrees + 4)),
        )
        # The estimated mean takes most from the tested directions, which then add less to their own divisor.
        first = first + 2 / degrees * (spent.trace(0, 1, 2) - first * (grams.rows[telling] / degrees - 1)).clip(0)
    else:
        statistic *= degrees.sum() / squares[telling].sum()

    # The estimated mean ties the tasks' scores together, which matters where they are few.
    stacked = rows.reshape(-1, len(covariance))
    shared = mean_covariance @ (stacked.T @ stacked)
    between = (shared * shared.T).sum() - (spent**2).sum()
    variance = 2 * (second.sum() + between)
    if not (first.sum() > 1e-6 and variance > 1e-9 * first.sum() ** 2):
        return np.nan
    skew = max(8 * third.sum() / variance**1.5, 2 * np.sqrt(variance) / first.sum())
    return min(pearson_tail((statistic.sum() - first.sum()) / np.sqrt(variance), skew), alone)


def pearson_tail(z: float, skew: float) -> float:
    """`stats.pearson3.sf`, which spends longer on its arguments than a whole score test of few tasks takes."""
    shape = 4 / skew**2
    return float(special.gammaincc(shape, max(shape + z * np.sqrt(shape), 0)))
