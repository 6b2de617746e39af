"""Rows that are not independent of each other, such as the recordings of one visit."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints

WINDOWS = 40
NEGLIGIBLE_GAP = 0.05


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
