"""Whether the tasks that never change are of another kind than the rest, as the stayers of a mover-stayer model are.

If they are constant only by chance, the rest were picked for having changed, and so seem to differ from them.
"""

import numpy as np
from scipy import stats

from mtsim_core.models.mixed.design import Design

SIGNIFICANCE = 1e-3
LEAST_RANGE = 2
"""Of the median task that changes, in the score's smallest steps. Rounding can hide a smaller change."""


def has_stayers(design: Design) -> bool:
    """Whether more tasks are constant than one chance of a tie between two visits gives, or than rounding explains."""
    rows, ranges = design.rows, design.ranges
    moving, staying = ranges > rows.rounding_error, design.constant
    # Ties at a floor or a ceiling say nothing of those elsewhere.
    follows = rows.opens & (np.diff(rows.owner, prepend=-1) == 0) & (moving | staying)[rows.owner]
    steps = rows.by_task(follows)
    staying = staying & (steps > 0)
    if not (moving.any() and staying.any()):
        return False
    tie = np.mean(np.abs(np.diff(rows.y, prepend=0))[follows] <= rows.rounding_error)
    counted = steps[steps > 0]
    too_many = stats.binom.sf(staying.sum() - 1, len(counted), np.mean(tie**counted)) < SIGNIFICANCE
    return bool(too_many and np.median(ranges[moving]) > LEAST_RANGE * rows.smallest_step)
