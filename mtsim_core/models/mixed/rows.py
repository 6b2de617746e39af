"""Each task's rows, and those of all tasks in order of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints

ROWS_AT_ONCE = 4096
ROUNDING_ERROR = 1e-12


@dataclass(frozen=True, eq=False)
class Rows:
    """One task's feature values (rows, features), its target, and the block and the time of each row."""

    values: Floats
    y: Floats
    blocks: Ints
    times: Floats | None = None
    has_time: bool = True
    """False where `times` are only the rows' places in the table"""

    def take(self, rows: Ints | Bools) -> "Rows":
        times = None if self.times is None else self.times[rows]
        return Rows(self.values[rows], self.y[rows], self.blocks[rows], times, self.has_time)


def sample_rows(tasks: Sequence[Rows], total: int, seed: int, least: int = 1) -> list[Rows]:
    """About `total` rows. The longest tasks give up rows first, and none keeps fewer than `least` for that reason."""
    sizes = np.sort([len(task.y) for task in tasks])
    if sizes.sum() <= total:
        return list(tasks)
    shares = (total - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)
    most = max(int(shares.max()), least)
    # Rows come in order of the target. If tasks drew alike, all would keep, say, their highest score.
    random = np.random.default_rng(seed)
    return [task.take(np.sort(random.permutation(len(task.y))[:most])) for task in tasks]


@dataclass(frozen=True, eq=False)
class OrderedRows:
    """The rows of all tasks, by task, time and block. A block's time is the mean of its rows'."""

    order: Ints
    """Each row's place among the tasks' rows as they were given"""
    owner: Ints
    starts: Ints
    """Each task's first row, and then the number of rows"""
    opens: Bools
    """Whether a row is its block's first"""
    times: Floats
    y: Floats

    @classmethod
    def of(cls, tasks: Sequence[Rows]) -> "OrderedRows":
        sizes = [len(task.y) for task in tasks]
        owner, blocks = np.arange(len(tasks)).repeat(sizes), np.concatenate([task.blocks for task in tasks])
        blocks = np.unique(owner * (blocks.max(initial=0) + 1) + blocks, return_inverse=True)[1]
        times = np.concatenate([np.full(len(task.y), np.nan) if task.times is None else task.times for task in tasks])
        times = (np.bincount(blocks, times) / np.bincount(blocks))[blocks]
        order, y = np.lexsort((blocks, times, owner)), np.concatenate([task.y for task in tasks]).astype(float)
        opens = np.diff(blocks[order], prepend=-1) != 0
        return cls(order, owner, np.cumsum([0, *sizes]), opens, times[order], y[order])

    @cached_property
    def gaps(self) -> Floats:
        """The time since the row before; infinite for a task's first, and where a time is blank."""
        gaps = np.diff(self.times, prepend=np.nan)
        return np.where(np.isnan(gaps) | (np.diff(self.owner, prepend=-1) != 0), np.inf, gaps)

    @cached_property
    def rounding_error(self) -> float:
        """Two scores that lie no farther apart count as equal."""
        return ROUNDING_ERROR * float(np.abs(self.y).max(initial=0))

    @property
    def smallest_step(self) -> float:
        """Between two scores that are not equal"""
        steps = np.diff(np.unique(self.y))
        return float(steps.min(initial=np.ptp(self.y), where=steps > self.rounding_error))

    def by_task(self, values: Floats | Bools) -> Floats:
        return np.bincount(self.owner, values, len(self.starts) - 1).astype(float)

    def as_given(self, values: Floats) -> list[Floats]:
        """For each task, in the order of its own rows."""
        given = np.empty_like(values)
        given[self.order] = values
        return np.split(given, self.starts[1:-1])

    @cached_property
    def batches(self) -> list[slice]:
        """Tasks that have a few thousand rows between them."""
        cuts = 1 + np.flatnonzero(np.diff(self.starts[1:] // ROWS_AT_ONCE))
        return [slice(*ends) for ends in pairwise([0, *cuts, len(self.starts) - 1])]

    def of_batch(self, batch: slice) -> slice:
        return slice(self.starts[batch.start], self.starts[batch.stop])
