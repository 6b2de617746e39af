"""Whether tasks differ for good in a score that only accumulates, such as a count of events so far.

Such a score is a random walk with rare steps. A normal model takes the tasks that happened to step for a kind apart.
"""

import numpy as np
from scipy import special

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed.rows import OrderedRows

LEAST_TIES, MOST_REVERSALS = 0.2, 0.02
"""As shares of all changes between two visits, and of those that are no tie"""
DEGREE = 3


def _changes(rows: OrderedRows) -> tuple[Ints, Floats]:
    """The rows that follow an earlier visit, and the change since then."""
    later = np.flatnonzero(np.isfinite(rows.gaps) & (rows.gaps > 0))
    return later, rows.y[later] - rows.y[later - 1]


def accumulation(rows: OrderedRows) -> int:
    """1 for a score that often stays and otherwise rises, -1 for one that otherwise falls, and else 0."""
    changes = _changes(rows)[1]
    rises, falls = (int((sign * changes > rows.rounding_error).sum()) for sign in (1, -1))
    one_way = min(rises, falls) <= MOST_REVERSALS * (rises + falls) <= MOST_REVERSALS * (1 - LEAST_TIES) * len(changes)
    return one_way * int(np.sign(rises - falls))


def one_rate_p(rows: OrderedRows) -> float:
    """By an analysis of variance of the increments."""
    later, changes = _changes(rows)
    gaps, owner = rows.gaps[later], np.unique(rows.owner[later], return_inverse=True)[1]
    if not 1 < (tasks := owner.max() + 1) < len(later):
        return 1.0
    # The cohort's rate may change over time.
    times = rows.times[later] - gaps / 2
    powers = np.vander((times - times.mean()) / (times.std() or 1), DEGREE + 1) * np.sqrt(gaps)[:, None]
    left = changes / np.sqrt(gaps) - powers @ np.linalg.lstsq(powers, changes / np.sqrt(gaps))[0]
    between = (np.bincount(owner, left * np.sqrt(gaps)) ** 2 / np.bincount(owner, gaps)).sum()
    within = max(left @ left - between, 1e-12 * (changes**2 / gaps).sum())
    return float(special.fdtrc(tasks - 1, len(later) - tasks, between / (tasks - 1) / within * (len(later) - tasks)))
