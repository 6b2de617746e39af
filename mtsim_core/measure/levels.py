"""One order for a categorical feature's levels, after Apley and Zhu: alike levels stand together."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist, squareform

from mtsim_core._utils.arrays import Floats, Ints

QUANTILES = np.linspace(0.02, 0.98, 25)


def order_levels(codes: Floats, others: Sequence[tuple[Floats, bool]]) -> Ints:
    """The codes 0, 1, ... in the order of a one-dimensional scaling of how their rows differ.

    `others` holds the other features' columns, each with whether it is categorical.
    """
    count = int(np.nanmax(codes)) + 1
    if count < 3:
        return np.arange(count)
    apart = sum((_level_gaps(codes, count, *other) for other in others), np.zeros((count, count)))
    centring = np.eye(count) - 1 / count
    position = np.linalg.eigh(-centring @ apart**2 @ centring)[1][:, -1] if apart.any() else np.zeros(count)
    if position[0] > position[-1]:  # an eigenvector's sign is arbitrary
        position = -position
    return np.argsort(position.round(9), kind="stable")


def _level_gaps(codes: Floats, count: int, column: Floats, categorical: bool) -> Floats:
    """Kolmogorov-Smirnov distances between the levels on a number, total variation on a category."""
    known = ~np.isnan(codes) & ~np.isnan(column)
    if not known.any():
        return np.zeros((count, count))
    cells = column[known].astype(np.intp) if categorical else _quantile_cells(column[known])
    width = int(cells.max()) + 1
    table = np.bincount(codes[known].astype(np.intp) * width + cells, minlength=count * width).reshape(count, width)
    # A level with no value here is taken to look like all the rows.
    table = np.where(table.any(axis=1, keepdims=True), table, table.sum(axis=0))
    shares = table / table.sum(axis=1, keepdims=True)
    return squareform(pdist(shares, "cityblock") / 2 if categorical else pdist(shares.cumsum(axis=1), "chebyshev"))


def _quantile_cells(values: Floats) -> Ints:
    return np.searchsorted(np.quantile(values, QUANTILES, method="inverted_cdf"), values)
