"""Tasks that are like no other."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.groups.number_of_groups import group_tasks
from mtsim_core.analyses.groups.placement import placed_tasks
from mtsim_core.analyses.stability.intervals import noise_floors
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData

NEIGHBOURS = 3
STANDS_OUT = 4
BEYOND_THE_GROUPS = 3


@dataclass(frozen=True, eq=False)
class Outliers:
    """For each task; NaN for one that is not placed."""

    distance: Floats
    """The mean distance to its nearest few"""
    score: Floats
    """That distance over the task's noise, as a multiple of the median task's"""
    remote: Bools
    """Whether that distance is beyond the noise, a quarter of all pairs, and the spread within groups"""
    resampled: bool
    """Whether the noise was measured, or is taken to fall with the root of the rows"""

    @property
    def ranked(self) -> Ints:
        return np.argsort(-self.score, kind="stable")[: np.count_nonzero(~np.isnan(self.score))]

    @property
    def clear(self) -> Ints:
        return self.ranked[((self.score >= STANDS_OUT) & self.remote)[self.ranked]]


@memoize
def score_outliers(comparison: Comparison) -> Outliers:
    """By distance alone the smallest tasks would always win, since their curves are the noisiest."""
    data = comparison.data
    few = int(np.clip((data.reference.stop - 1) // 4, 1, NEIGHBOURS))
    nearest = np.partition(np.where(comparison.comparable, comparison.distances, np.inf), few - 1, axis=1)[:, :few]
    distance = np.ma.masked_invalid(nearest).mean(axis=1).filled(np.nan)
    distance[~placed_tasks(comparison)] = np.nan
    noise = noise_floors(comparison)
    measured = (noise > 0) & ~data.is_new
    resampled = bool(2 * measured.sum() > data.reference.stop)
    by_size = 1 / np.sqrt([summary.rows for summary in data.summaries])
    noise = np.where(measured, noise, by_size * np.median((noise / by_size)[measured])) if resampled else by_size
    score = distance / np.hypot(noise, np.median(noise[data.reference]))
    remote = (comparison.closer_than(distance) <= 0.75) & (score > (1 if resampled else 0)) & comparison.tasks_differ
    remote &= (distance >= BEYOND_THE_GROUPS * _within_groups(comparison)) & ~np.isin(
        data.tasks, _with_wild_values(data)
    )
    positive = score[score > 0]
    return Outliers(distance, score / np.median(positive) if len(positive) else score, remote, resampled)


def _within_groups(comparison: Comparison) -> float:
    """The median distance between two tasks of one group. The last of an even spread is far from its nearest too."""
    groups = group_tasks(comparison, "ward").groups()
    distances = comparison.distances[
        comparison.comparable & (groups[:, None] == groups) & ~comparison.data.is_new[:, None]
    ]
    return float(np.median(distances)) if len(distances) else 0.0


def _with_wild_values(data: StudyData) -> list[str]:
    return [task for check in data.checks if check.code == "wild_value" for task in check.tasks]
