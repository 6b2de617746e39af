"""Scores that were copied to the visits after a patient left (last observation carried forward).

They would make those who left a group that has stopped changing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.wording import counted, listing
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.tasks import Task

MOST_TIES, LEAST_REVERSALS = 0.15, 0.01
LEAST_ROUGHNESS = 3
"""The median second difference, in the score's smallest steps. A smoother score, such as a height, can level off."""
MOST_AT_ONE_VALUE, FEWEST_AT_A_BOUND = 0.2, 3
"""Runs that end at one value have met a bound: a share of all runs, and their number"""
OUTER_SHARE = 0.1
"""Runs that mostly end this far out among the other scores may each have met a limit of their own."""
CHANCE_OF_A_RUN, SIGNIFICANCE = 0.02, 1e-6


def without_carried_forward(tasks: Sequence[Task], *, keep_rows: bool) -> tuple[list[Task], list[Check]]:
    """With `keep_rows`, such a row only loses its target."""
    if not all(task.has_time and task.y is not None for task in tasks):
        return list(tasks), []
    sizes = [len(task.values) for task in tasks]
    y, times = np.concatenate([np.array([task.y, task.times]) for task in tasks], axis=1)
    owner = np.arange(len(tasks)).repeat(sizes)
    order = np.lexsort((times, owner))
    order, copied = order[~np.isnan(y + times)[order]], np.zeros(len(y), bool)
    order = order[(np.diff(times[order], prepend=np.nan) != 0) | (np.diff(owner[order], prepend=-1) != 0)]
    copied[order] = _copies(y[order], owner[order]) if len(order) else False
    if not copied.any():
        return list(tasks), []
    names = tuple(tasks[place].name for place in np.unique(owner[copied]))
    message = (
        f"{counted(int(copied.sum()), 'row')} at the end of a record only repeat the score before, which is otherwise "
        f"rare. They were taken as carried forward, and left out. They belong to {listing(names)}."
    )
    kept = [
        replace(task, y=np.where(own, np.nan, np.asarray(task.y))) if keep_rows else task.take(np.flatnonzero(~own))
        for task, own in zip(tasks, np.split(copied, np.cumsum(sizes)[:-1]), strict=True)
    ]
    return kept, [check_catalogue.CARRIED_FORWARD(message, tasks=names)]


def _copies(y: Floats, owner: Ints) -> Bools:
    """Of rows in order of task and time. None are, unless far more records end in a run than ties elsewhere explain."""
    first, changes = np.diff(owner, prepend=-1) != 0, np.diff(y, prepend=np.nan)
    runs = np.cumsum(first | (changes != 0)) - 1
    lasts, starts = np.flatnonzero(np.append(first[1:], True)), np.flatnonzero(np.diff(runs, prepend=-1))
    lengths, changed = lasts - starts[runs[lasts]], ~first[starts[runs[lasts]]]
    trailing, inside = np.isin(runs, runs[lasts]) & ~first & (changes == 0), (y > y.min()) & (y < y.max())
    between, none = changes[~first & ~trailing & inside], np.zeros(len(y), bool)
    tie = ((between == 0).sum() + 1) / (len(between) + 2)
    if tie > MOST_TIES or min((between > 0).mean(), (between < 0).mean()) < LEAST_REVERSALS:
        return none
    shortest = int(np.ceil(np.log(CHANCE_OF_A_RUN) / np.log(tie)))
    long = (lengths >= shortest) & inside[lasts]
    values, counts = np.unique(y[lasts][long], return_counts=True)
    long &= ~np.isin(y[lasts], values[(counts > MOST_AT_ONE_VALUE * long.sum()) & (counts >= FEWEST_AT_A_BOUND)])
    # A task that never changed may be of another kind, and is no evidence.
    if stats.binom.sf((long & changed).sum() - 1, changed.sum(), tie**shortest) >= SIGNIFICANCE:
        return none
    rank = np.mean(y[~np.isin(runs, runs[lasts]) & inside] < np.median(y[lasts][long]))
    if not OUTER_SHARE < rank < 1 - OUTER_SHARE:
        return none
    bends = np.abs(np.diff(changes))[~(first | trailing)[1:] & ~first[:-1]]
    if not len(bends) or np.median(bends) < LEAST_ROUGHNESS * np.diff(np.unique(y)).min():
        return none
    return trailing & np.isin(runs, runs[lasts][long])
