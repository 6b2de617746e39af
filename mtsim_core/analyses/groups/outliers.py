"""Tasks that are like no other."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.stability.intervals import noise_floors
from mtsim_core.results.comparison import Comparison

NEIGHBOURS = 3
STANDS_OUT = 4


@dataclass(frozen=True, eq=False)
class Outliers:
    """For each task; NaN for one that can be compared with nobody."""

    distance: Floats
    """The mean distance to its nearest few"""
    score: Floats
    """That distance over the task's noise, as a multiple of the median task's"""
    remote: Bools
    """Whether that distance is beyond the noise, and beyond that of a quarter of all pairs"""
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
    few = int(np.clip((len(data.tasks) - 1) // 4, 1, NEIGHBOURS))
    nearest = np.partition(np.where(comparison.comparable, comparison.distances, np.inf), few - 1, axis=1)[:, :few]
    distance = np.ma.masked_invalid(nearest).mean(axis=1).filled(np.nan)
    noise = noise_floors(comparison)
    measured = noise > 0
    resampled = bool(2 * measured.sum() > len(noise))
    by_size = 1 / np.sqrt([summary.rows for summary in data.summaries])
    noise = np.where(measured, noise, by_size * np.median((noise / by_size)[measured])) if resampled else by_size
    score = distance / np.hypot(noise, np.median(noise))
    remote = (comparison.closer_than(distance) <= 0.75) & (score > (1 if resampled else 0))
    positive = score[score > 0]
    return Outliers(distance, score / np.median(positive) if len(positive) else score, remote, resampled)
