"""Which tasks share enough data with the others to have a place in the tree."""

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.measure import completed
from mtsim_core.results.comparison import Comparison


@memoize
def comparable_both_ways(comparison: Comparison) -> Bools:
    return (comparison.comparable & comparison.comparable.T) | np.eye(len(comparison.data.tasks), dtype=bool)


@memoize
def placed_tasks(comparison: Comparison) -> Bools:
    """The task with the fewest partners is dropped until each of the rest can be compared with half of the others."""
    known = comparable_both_ways(comparison)
    placed, partners = np.ones(len(known), bool), known.sum(axis=1) - 1.0
    while 2 * partners[loneliest := partners.argmin()] < placed.sum() - 1:
        placed[loneliest], partners[loneliest] = False, np.inf
        partners -= known[loneliest]
    return placed & (placed.sum() > 1)


def tree_leaves(placed: Bools) -> Ints:
    return np.flatnonzero(placed) if placed.any() else np.arange(len(placed))


def tree_distances(comparison: Comparison, symmetric: Floats, tasks: Ints) -> Floats:
    """`symmetric` is among `tasks`. A pair that cannot be compared has no say."""
    known = comparable_both_ways(comparison)
    return symmetric if known.all() else completed(symmetric, known[np.ix_(tasks, tasks)])
