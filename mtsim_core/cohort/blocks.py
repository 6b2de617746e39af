"""Rows that are not independent of each other, such as the recordings of one visit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.wording import counted, listing
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.encoding import in_days, labelled
from mtsim_core.cohort.tasks import Task
from mtsim_core.io.column_names import split_words

WINDOWS = 40
NEGLIGIBLE_GAP = 0.05
SAME_VISIT_IN_DAYS, SAME_VISIT_IN_FRACTIONS, SAME_VISIT_IN_WHOLE_NUMBERS = 0.05, 0.01, 0.002
"""The longest gap within a visit, as a share of the usual gap between visits. An unknown unit calls for more care."""
REPEATS_IN_THE_COHORT, REPEATS_IN_A_TASK, FEWEST_IN_A_TASK = 0.02, 0.4, 4
"""Fewer repeats than these are slips, such as the hour that comes twice when the clocks go back."""
TIMES_CHANCE, BEYOND_CHANCE = 2, 3


@dataclass(frozen=True, eq=False)
class VisitColumn:
    """A visit or time column as floats, with NaN for a blank."""

    values: Floats
    ordered: bool = True
    in_days: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> "VisitColumn":
        if column.dtype.kind in "mM":
            return cls(in_days(column), in_days=True)
        if types.is_numeric_dtype(column):
            values = column.to_numpy(float, na_value=np.nan)
            named = bool({"day", "days"} & set(split_words(column.name)))
            return cls(np.where(np.isfinite(values), values, np.nan), in_days=named)
        codes = labelled(column)[1]
        return cls(np.where(codes < 0, np.nan, codes), ordered=False)

    def visits(self, owner: Ints) -> Ints:
        """Each row's visit, numbered through the whole cohort; -1 where the row has no value or no task."""
        rows = np.flatnonzero((owner >= 0) & ~np.isnan(self.values))
        rows = rows[np.lexsort((self.values[rows], owner[rows]))]
        gaps, within = np.diff(self.values[rows]), np.diff(owner[rows]) == 0
        starts = ~within | (gaps > 0)
        if self.ordered and (starts & within).any():
            starts &= ~self._negligible(gaps, starts & within)
        visits = np.full(len(owner), -1)
        visits[rows] = np.append(0, np.cumsum(starts))[: len(rows)]
        return visits

    def _negligible(self, gaps: Floats, steps: Bools) -> Bools:
        """The steps between recordings of one visit. They must stand apart from all others, as random times do not."""
        sizes = np.sort(gaps[steps])
        usual = sizes[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)]  # half of all time passes in longer gaps
        if self.in_days:
            limit = min(SAME_VISIT_IN_DAYS * usual, 0.25)
        else:
            limit = usual * (SAME_VISIT_IN_FRACTIONS if (sizes % 1).any() else SAME_VISIT_IN_WHOLE_NUMBERS)
        short, middling = np.diff(np.searchsorted(sizes, [0, limit, 4 * limit]))
        # Hourly readings before and after a long pause are a series, and not two visits.
        brief = sizes[:short].sum() < 5 * limit * (len(sizes) - short)
        return steps & (gaps < limit) & (brief and short > max(4 * middling, REPEATS_IN_THE_COHORT * len(sizes)))


def repeated_share(visits: Ints, owner: Ints) -> float:
    """The share of rows whose visit an earlier row has too; 0 where they are too few to matter."""
    known = visits >= 0
    if not known.any():
        return 0.0
    rows = np.bincount(owner[known])
    repeats = rows - np.bincount(owner[known][np.unique(visits[known], return_index=True)[1]])
    share = float(repeats.sum() / rows.sum())
    in_a_task = (repeats >= np.maximum(REPEATS_IN_A_TASK * rows, FEWEST_IN_A_TASK)).any()
    return share if share >= REPEATS_IN_THE_COHORT or in_a_task else 0.0


def block_values(column: pd.Series, owner: Ints) -> tuple[Floats, bool]:
    """What `assign_blocks` takes: the visits where they repeat, and else the column, to be cut into stretches."""
    found = VisitColumn.of(column)
    visits = found.visits(owner)
    if repeated_share(visits, owner):
        return np.where(visits < 0, np.nan, visits), False
    return found.values, found.ordered


def assign_blocks(values: Floats, ordered: bool) -> Ints:
    """Each row's block, from one task's visit or time column. Rows where it is blank form one block.

    A time is cut into at most about WINDOWS stretches, each cut at the widest gap nearby, so that recordings
    made minutes apart stay together whatever the unit.
    """
    times = np.unique(values[~np.isnan(values)])
    if ordered and len(times) > 2:
        gaps = np.diff(times)
        window = ((times[:-1] + gaps / 2 - times[0]) / (times[-1] - times[0]) * WINDOWS).astype(int)
        by_window = np.lexsort((-gaps, window))
        widest = by_window[np.append(True, np.diff(window[by_window]) > 0)]
        cuts = widest[gaps[widest] >= NEGLIGIBLE_GAP * np.quantile(gaps[widest], 0.75)]
        values = np.where(np.isnan(values), np.nan, np.searchsorted(times[cuts], values))
    return np.unique(values, return_inverse=True)[1]


def with_copies_in_blocks(tasks: Sequence[Task]) -> tuple[list[Task], list[Check]]:
    """Features with few values give equal rows by chance, so copies count only if a shuffled target has far fewer."""
    if any(task.y is None for task in tasks):
        return list(tasks), []
    random, numbers, by_chance = np.random.default_rng(0), [], 0
    for task in tasks:
        features, target = _hashes(task.values), _hashes(np.asarray(task.y)[:, None])
        numbers.append(pd.factorize(features * np.uint64(31) + target)[0])
        if _copies(numbers[-1]):
            by_chance += _copies(pd.factorize(features * np.uint64(31) + random.permutation(target))[0])
    copies = list(map(_copies, numbers))
    if sum(copies) < TIMES_CHANCE * by_chance + BEYOND_CHANCE * np.sqrt(by_chance) or not sum(copies):
        return list(tasks), []
    names = tuple(task.name for task, count in zip(tasks, copies, strict=True) if count)
    message = (
        f"{counted(sum(copies), 'row')} of {sum(map(len, numbers)):,} repeat{'s' * (sum(copies) == 1)} another in the "
        f"task, the target and every feature. They belong to {listing(names)}."
    )
    blocked = [
        replace(task, blocks=number if task.blocks is None else task.blocks, has_copies=True) if count else task
        for task, number, count in zip(tasks, numbers, copies, strict=True)
    ]
    return blocked, [check_catalogue.DUPLICATE_ROWS(message, tasks=names)]


def _hashes(values: np.ndarray) -> np.ndarray:
    cells = pd.util.hash_array(values.ravel() + 0.0).reshape(values.shape)
    return cells @ np.uint64(1_000_003) ** np.arange(values.shape[1], dtype=np.uint64)


def _copies(numbers: Ints) -> int:
    return len(numbers) - 1 - int(numbers.max(initial=-1))
