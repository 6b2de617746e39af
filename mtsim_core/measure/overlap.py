"""How much of two tasks' data lies over the same values of a feature."""

from collections.abc import Sequence

import numpy as np

from mtsim_core.arrays import Floats


def overlaps(columns: Sequence[Floats], categorical: bool) -> Floats:
    """(tasks, tasks): the share of one's rows inside the other's range or levels, in the smaller direction."""
    known = [np.sort(column[~np.isnan(column)]) for column in columns]
    inside = _among_levels(known) if categorical else _inside_ranges(known)
    return np.minimum(inside, inside.T)


def _inside_ranges(known: Sequence[Floats]) -> Floats:
    low, high = np.array([values[[0, -1]] if len(values) else (np.inf, np.inf) for values in known]).T
    return np.array(
        [(values.searchsorted(high, "right") - values.searchsorted(low)) / max(len(values), 1) for values in known]
    )


def _among_levels(known: Sequence[Floats]) -> Floats:
    width = 1 + max((int(values[-1]) for values in known if len(values)), default=0)
    counts = np.array([np.bincount(values.astype(np.intp), minlength=width) for values in known], float)
    return counts @ (counts > 0).T / np.maximum(counts.sum(axis=1, keepdims=True), 1)
