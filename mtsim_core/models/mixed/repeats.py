"""Several rows of one visit: the variance that they share, and how to find them where no column names the visit."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed.design import Design, Noise
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate
from mtsim_core.models.mixed.rows import Rows

MOST_BLOCK_WEIGHT = 99
"""The most that differences within a block may outweigh those between blocks. Closer repeats count as fewer rows."""
MOST_BLOCK_VARIANCE, AT_THE_LIMIT = 1e6, 0.8
NEAR, LEAST_SHARE = 0.05, 0.25
"""Rows are repeats if their squared step is this share of the mean step, and this many more are than by chance."""
WIDEST_STEP = 20


def block_noise(variance: float) -> Noise:
    """`variance` is that of the effect which a block's rows share, over that of their own noise."""
    weight = min(variance, MOST_BLOCK_WEIGHT)
    return Noise(block=float(weight), repeat=weight / variance if variance else 1.0)


def with_unnamed_repeats(tasks: Sequence[Rows]) -> list[Rows] | None:
    """With a block for each run of rows whose features are all but equal. None where the table has no such runs."""
    if any(task.times is None or task.has_time for task in tasks):
        return None
    unit = np.nan_to_num(np.concatenate([task.values for task in tasks])).std(axis=0)
    random = np.random.default_rng(0)
    ordered = [task.take(np.argsort(task.times)) for task in tasks if task.times is not None]

    def steps(values: Floats) -> Floats:
        return np.nansum((np.diff(values, axis=0) / np.where(unit, unit, 1)) ** 2, axis=1)

    own = [steps(task.values) for task in ordered]
    every, by_chance = np.concatenate(own), np.concatenate([steps(random.permutation(task.values)) for task in ordered])
    if not len(every) or (every < (limit := NEAR * every.mean())).mean() < (by_chance < limit).mean() + LEAST_SHARE:
        return None
    # Visits that happen to be alike must stay apart, so the limit is set by the steps between the repeats themselves.
    limit = min(limit, WIDEST_STEP * np.median(every[every < limit]))
    blocks = (np.cumsum(np.append(0, each > limit)) for each in own)
    pairs = zip(tasks, blocks, strict=True)
    return [replace(task, blocks=each[np.argsort(np.argsort(np.asarray(task.times)))]) for task, each in pairs]


def whole_blocks(tasks: Sequence[Rows], total: int, seed: int) -> list[Rows]:
    """About `total` rows, in whole blocks of up to 300 tasks."""
    random = np.random.default_rng(seed)
    chosen = [tasks[place] for place in np.sort(random.permutation(len(tasks))[:300])]
    share = total / sum(len(task.y) for task in chosen)

    def kept(task: Rows) -> Ints:
        names = np.unique(task.blocks)
        return np.flatnonzero(np.isin(task.blocks, random.permutation(names)[: max(int(share * len(names)), 5)]))

    return [task.take(kept(task)) for task in chosen]


def estimate_repeats(design: Design, fit: Callable[[Design, bool], tuple[Design, Structure, Estimate]]) -> Noise:
    """By profile likelihood. `fit` fits one class, with bends of the tasks' own or without."""
    rows = design.rows
    if not design.scale.exact and not np.diff(rows.y)[~rows.opens[1:]].any():
        return block_noise(MOST_BLOCK_VARIANCE)
    # Bends that were added under too small a variance would take up the blocks' effects for good.
    lines = fit(design.with_noise(block_noise(1.0)), False)
    variance = _profile(*lines)
    if variance >= AT_THE_LIMIT * MOST_BLOCK_WEIGHT and design.scale.exact:
        close, _, fitted = fit(design.with_noise(block_noise(MOST_BLOCK_VARIANCE)), True)
        if (beyond := _of_close_repeats(close, fitted)) > MOST_BLOCK_WEIGHT:
            return block_noise(beyond)
    bent = fit(design.with_noise(block_noise(variance)), True)
    return block_noise(variance if bent[1] is lines[1] and design.scale.exact else _profile(*bent))


def _profile(design: Design, structure: Structure, fitted: Estimate) -> float:
    def deviance(logarithm: float) -> float:
        nonlocal fitted
        fitted = estimate(design.with_noise(block_noise(np.expm1(logarithm))).grams, structure, fitted, steps=8)
        return -fitted.log_likelihood

    bounds = (0, np.log1p(MOST_BLOCK_WEIGHT))
    return float(np.expm1(minimize_scalar(deviance, bounds=bounds, method="bounded", options={"xatol": 0.05}).x))


def _of_close_repeats(design: Design, fitted: Estimate) -> float:
    """By moments, since the likelihood has no maximum where the rows of a block share their target."""
    own, within = fitted.posterior(design.grams).coefficients, design.with_noise(Noise()).strata()[1]
    squares = max((within.yy - np.vecdot(own, 2 * within.zy - np.matvec(within.zz, own))).sum(), 1e-12)
    noise = fitted.prior.noise - squares / design.grams.rows.sum()
    return float(min(MOST_BLOCK_WEIGHT * noise * within.rows.sum() / squares, MOST_BLOCK_VARIANCE))
