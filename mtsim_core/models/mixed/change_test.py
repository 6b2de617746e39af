"""Whether a task responds otherwise in one period than in the one before: a Chow test with the cohort as its prior.

Both periods share the task's curves, and each has a free intercept. For one feature at a time, an F test asks whether
its smoothest columns need a value for each period. The task's own noise is moderated by the cohort's.
Where a visit has several rows, a feature is tested either between visits or within them, against that noise alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.estimation import noise_prior
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.parameters import CohortParameters
from mtsim_core.models.mixed.rows import Rows
from mtsim_core.models.mixed.scales import is_yes_or_no

FREE = 1e6
ROWS_FOR_A_BEND = 15
FARTHEST_RESIDUAL = 2.5
MOST_PRIOR_ROWS = 20
FEWEST_VISITS = 4


@dataclass(frozen=True, eq=False)
class _Pairs:
    """The two periods' Z'Z and Z'y as their sum and half their difference, about the cohort's curves."""

    zz: Floats
    zy: Floats
    zz_gap: Floats
    zy_gap: Floats
    yy: Floats
    rows: Floats


def compare_periods(
    cohort: CohortParameters, earlier: Sequence[Rows], later: Sequence[Rows]
) -> tuple[Floats, Floats, Floats]:
    """The p values (pairs, features) of no change in each curve, the change of intercept, and its p value."""
    count, prior = len(earlier), cohort.prior
    design, posterior = cohort.posterior(cohort.design([*earlier, *later]))
    if cohort.scale.exact:
        shared = posterior.coefficients.copy()  # where only the intercept has changed
        shared[:, 1:] = np.tile((shared[:count, 1:] + shared[count:, 1:]) / 2, (2, 1))
        design = _winsorised(design, shared)
    parts = design.strata()
    grams, *in_visits = (_about(each, prior.shares @ prior.means) for each in parts)
    covariance = prior.total_covariance / prior.noise
    covariance[0] = covariance[:, 0] = 0
    strata = [
        (_paired(each, count), np.median(np.minimum(each.rows[:count], each.rows[count:])) + 1 >= ROWS_FOR_A_BEND)
        for each in (grams.without_intercepts(), *in_visits)
    ]
    p = np.full((count, len(cohort.basis.terms)), np.nan)
    for feature, (term, columns) in enumerate(zip(cohort.basis.terms, cohort.basis.columns, strict=True)):
        if len(columns):
            pairs, bends = strata[np.argmax([each.zz[:, columns[0], columns[0]].sum() for each, _ in strata])]
            p[:, feature] = _test(pairs, covariance, columns if term.categorical else columns[: 1 + bends], cohort)[1]
    intercept, intercept_p = _test(_paired(grams, count), covariance, np.zeros(1, np.intp), cohort)
    return p, intercept[:, 0] * cohort.unit, intercept_p


def _winsorised(design: Design, coefficients: Floats) -> Design:
    """One outlying value at the end of a feature's range would pass for a new slope."""
    rows, gaps = design.rows, design.sites.values - design.linear(coefficients)
    sizes = np.diff(rows.starts)
    gaps -= (rows.by_task(gaps) / sizes)[rows.owner]
    variances = rows.by_task(gaps**2).reshape(2, -1).sum(axis=0) / sizes.reshape(2, -1).sum(axis=0)
    limits = np.tile(FARTHEST_RESIDUAL * np.sqrt(variances), 2)[rows.owner]
    return replace(design, sites=replace(design.sites, values=design.sites.values - gaps + gaps.clip(-limits, limits)))


def _about(grams: Grams, mean: Floats) -> Grams:
    moved = grams.zz @ mean
    return Grams(grams.zz, grams.zy - moved, grams.yy - (2 * grams.zy - moved) @ mean, grams.rows)


def _paired(grams: Grams, count: int) -> _Pairs:
    zz, zy, yy, rows = (part[:count] + part[count:] for part in (grams.zz, grams.zy, grams.yy, grams.rows))
    return _Pairs(zz, zy, grams.zz[count:] - zz / 2, grams.zy[count:] - zy / 2, yy, rows)


def _test(pairs: _Pairs, covariance: Floats, tested: Ints, cohort: CohortParameters) -> tuple[Floats, Floats]:
    """The change in the `tested` columns, and its p value. Their shared part is free of the prior."""
    covariance = covariance.copy()
    covariance[tested] = covariance[:, tested] = 0
    covariance[tested, tested] = FREE
    used = np.flatnonzero(covariance.diagonal())
    zz, zy, cross = pairs.zz[:, used[:, None], used], pairs.zy[:, used], pairs.zz_gap[:, used[:, None], tested]
    solved = np.linalg.solve(zz + np.linalg.inv(covariance[np.ix_(used, used)]), np.dstack([cross, zy]))
    own = pairs.zz[:, tested[:, None], tested]
    information = own / 4 - cross.mT @ solved[..., :-1]
    score = pairs.zy_gap[:, tested] - np.matvec(cross.mT, solved[..., -1])
    sizes, axes = np.linalg.eigh(information)
    told = sizes > 1e-3
    change = np.matvec(axes, np.divide(np.vecmat(score, axes), sizes, out=np.zeros(sizes.shape), where=told))
    explained, rank = np.vecdot(change, score), told.sum(axis=1)
    if is_yes_or_no(cohort.scale) and not cohort.noise.block:
        return change, stats.chi2.sf(explained, rank)
    degrees = pairs.rows - rank - (np.linalg.eigvalsh(own) > 1e-3).sum(axis=1)
    squares = (pairs.yy - np.vecdot(zy, solved[..., -1]) - explained).clip(0)
    prior_rows, noise = 0.0, cohort.prior.noise
    if (told := degrees > 0).sum() >= 5:
        prior_rows, noise = noise_prior(squares[told], degrees[told], MOST_PRIOR_ROWS)
    degrees = prior_rows + degrees.clip(0)
    noises = ((prior_rows * noise + squares) / degrees.clip(1e-9)).clip(1e-6)
    return change, stats.f.sf(explained / rank.clip(1) / noises, rank, degrees)


def serial_correlation(cohort: CohortParameters, tasks: Sequence[Rows], clock: int) -> float:
    """A z-score for the lag-1 correlation along the feature `clock`, about a straight line for each task."""
    coefficients = cohort.posterior(cohort.design(tasks))[1].coefficients
    columns = cohort.basis.columns[clock]
    coefficients[:, columns] = (cohort.prior.shares @ cohort.prior.means)[columns]  # a task's own bends would hide it
    excess, steps = 0.0, 0
    for rows, own in zip(tasks, coefficients, strict=True):
        rows = rows.take(~np.isnan(rows.values[:, clock]))
        block = np.unique(rows.blocks, return_inverse=True)[1]  # recordings minutes apart are one visit
        moments = (np.bincount(block, rows.values[:, clock]) / np.bincount(block))[block]
        times, visit, counts = np.unique(moments, return_inverse=True, return_counts=True)
        if len(times) < FEWEST_VISITS:
            continue
        means = np.bincount(visit, rows.y - cohort.predict(own, rows.values)) / counts
        line = np.linalg.qr(np.vander(times - times.mean(), 2)).Q
        residuals = means - line @ (line.T @ means)
        if variance := residuals @ residuals / (len(times) - 2):
            # Taking out the line makes independent residuals alternate, by the second term.
            excess += residuals[1:] @ residuals[:-1] / variance + (line[1:] * line[:-1]).sum()
            steps += len(times) - 3
    return float(excess / np.sqrt(steps or 1))
