"""How much of two tasks' data lies over the same values of a feature."""

from collections.abc import Sequence

import numpy as np

from mtsim_core.arrays import Floats, Ints


def overlaps(columns: Sequence[Floats], categorical: bool, rows: Ints | None = None) -> Floats:
    """The share of one task's rows inside the other's range or levels, in the smaller direction.

    Of shape (tasks, tasks), or from those in `rows` to all.
    """
    known = [np.sort(column[~np.isnan(column)]) for column in columns]
    inside = _among_levels if categorical else _inside_ranges
    if rows is None:
        shares = inside(known, known)
        return np.minimum(shares, shares.T)
    chosen = [known[row] for row in rows]
    return np.minimum(inside(chosen, known), inside(known, chosen).T)


def _inside_ranges(known: Sequence[Floats], others: Sequence[Floats]) -> Floats:
    low, high = np.array([values[[0, -1]] if len(values) else (np.inf, np.inf) for values in others]).T
    # A search is several times quicker for keys that are in order.
    (lows, low_of), (highs, high_of) = np.unique(low, return_inverse=True), np.unique(high, return_inverse=True)
    shares = np.empty((len(known), len(others)))
    for row, values in zip(shares, known, strict=True):
        row[:] = (values.searchsorted(highs, "right")[high_of] - values.searchsorted(lows)[low_of]) / (len(values) or 1)
    return shares


def _among_levels(known: Sequence[Floats], others: Sequence[Floats]) -> Floats:
    width = 1 + max((int(values[-1]) for values in (*known, *others) if len(values)), default=0)
    counts, theirs = (
        np.array([np.bincount(values.astype(np.intp), minlength=width) for values in tasks], float)
        for tasks in (known, others)
    )
    return counts @ (theirs > 0).T / np.maximum(counts.sum(axis=1, keepdims=True), 1)
