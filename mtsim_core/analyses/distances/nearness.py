"""Whom a task is most like, as far as the evidence goes. Every sentence, table and legend that says so asks here."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.stability.intervals import distance_intervals
from mtsim_core.study.comparison import Comparison

MOST_NAMED = 5
MARGIN = 0.1
"""A distance that is at most this much longer than the smallest is about equal to it."""
SURE = 0.8
"""The chance, by the resamples, that the nearest is one of those who are named"""


class Nobody(Enum):
    """Why no task is called near. The values are for a table's cell."""

    FEW_VISITS = "too few visits to tell"
    NO_SHARED_DATA = "too little shared data"
    NO_DIFFERENCES = "no sign of differences"


def why_nobody(comparison: Comparison, task: int) -> Nobody | None:
    """It needs no resample, and so is quick for any number of tasks."""
    if comparison.data.little_known[task]:
        return Nobody.FEW_VISITS
    if comparison.row(task).nearest < 0:
        return Nobody.NO_SHARED_DATA
    return None if comparison.has_signal and comparison.tasks_differ else Nobody.NO_DIFFERENCES


@dataclass(frozen=True, eq=False)
class Nearness:
    tasks: Ints
    """Those who are about equally near, by distance. There are none where `nobody` says why."""
    nobody: Nobody | None = None
    stand_out: bool = False
    """Whether they are few enough, beside the rest, to be called the most alike"""

    @property
    def named(self) -> list[int]:
        return self.tasks.tolist() if self.stand_out else []


@memoize
def nearness(comparison: Comparison, task: int) -> Nearness:
    if nobody := why_nobody(comparison, task):
        return Nearness(np.zeros(0, np.intp), nobody)
    row = comparison.row(task)
    distances = row.distances[row.compared]
    count = int(distances.searchsorted((1 + MARGIN) * distances[0], "right"))
    if (found := distance_intervals(comparison, task)) is not None:
        # Of n resamples, k leave a chance of only k / (n + 1) that the truth is like one of them.
        needed = SURE * (1 + 1 / len(comparison.data.resamples or ()))
        count = max(count, 1 + int(found.first[row.compared].cumsum().searchsorted(needed - 1e-9)))
    return Nearness(row.compared[:count], stand_out=count <= np.clip(len(distances) // 2, 1, MOST_NAMED))


def most_alike_cell(comparison: Comparison, task: int) -> str:
    """'14', '14, 37 or 5', or why there is no name."""
    found = nearness(comparison, task)
    if not found.named:
        return found.nobody.value if found.nobody else "none stands out"
    *others, last = (comparison.data.tasks[other] for other in found.named)
    return f"{', '.join(others)} or {last}" if others else last
