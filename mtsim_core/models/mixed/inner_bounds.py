"""Floors and ceilings that hold for only some of the rows, as where two laboratories have two limits of detection."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats
from mtsim_core.models.mixed.rows import Rows

LEAST_SHARE, FEWEST_ROWS = 0.02, 5
NEIGHBOURS, LEAST_EXCESS = 5, 4
"""A pile has this many times the rows of any of the nearest scores on its two sides."""
MOST_PILES = 3
"""More are the round numbers that raters prefer."""
MOST_TASKS = 0.8
"""A score that a larger share of the tasks have is set by definition, as a change from baseline is 0 there."""
SIGNIFICANCE = 0.01


def inner_bounds(tasks: Sequence[Rows]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The floors and the ceilings: piles of one score, which the tasks that have it seldom pass on one side."""
    piles = _piles(np.concatenate([task.y for task in tasks]))
    piles = [pile for pile in piles if np.mean([pile in task.y for task in tasks]) < MOST_TASKS]
    floors, ceilings = (
        tuple(pile for pile in piles if _is_a_floor(tasks, pile, sign)) if len(piles) <= MOST_PILES else ()
        for sign in (1, -1)
    )
    return floors, ceilings


def _piles(y: Floats) -> list[float]:
    levels, counts = (each[1:-1] for each in np.unique(y, return_counts=True))

    def beside(place: int) -> int:
        return int(max([*counts[:place][-NEIGHBOURS:], *counts[place + 1 :][:NEIGHBOURS]], default=len(y)))

    frequent = np.flatnonzero(counts >= max(LEAST_SHARE * len(y), FEWEST_ROWS)).tolist()
    return [float(levels[place]) for place in frequent if counts[place] >= LEAST_EXCESS * beside(place)]


def _is_a_floor(tasks: Sequence[Rows], pile: float, sign: int) -> bool:
    """Of the score times `sign`. A limit may also hold only until a better assay comes."""
    holders = [(sign * (task.y - pile), task.times) for task in tasks if pile in task.y]
    earlier = [gaps[times <= times[gaps == 0].max()] for gaps, times in holders if times is not None]
    return _stay_above([gaps for gaps, _ in holders]) or _stay_above(earlier)


def _stay_above(records: Sequence[Floats]) -> bool:
    """Above 0, by a sign test."""
    passing = sum(bool((gaps < 0).any()) for gaps in records)
    stopped = sum(bool((gaps >= 0).all() and gaps.any()) for gaps in records)
    return bool(
        stopped >= LEAST_EXCESS * passing and stats.binom.sf(stopped - 1, stopped + passing, 0.5) < SIGNIFICANCE
    )
