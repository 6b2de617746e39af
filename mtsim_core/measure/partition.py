"""Where a numeric feature's bins begin and end."""

from functools import lru_cache

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints


def bin_edges(values: Floats, bins: int, partition: str | None) -> Floats:
    """Edges over `values`, which have no blanks, such that no bin is empty."""
    ordered = np.sort(values)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(distinct) <= bins + 1:
        return distinct
    if partition == "quantile":
        return np.unique(ordered[_quantile_places(len(ordered), bins)])
    edges = np.linspace(distinct[0], distinct[-1], bins + 1)
    if np.array_equal(distinct, np.round(distinct)):
        edges = np.round(edges)
    edges = np.unique(edges)
    # An empty bin loses its upper edge and joins the next, so no step of the model is lost.
    filled = np.bincount(assign_bins(distinct, edges), minlength=len(edges) - 1) > 0
    return edges[np.append(True, filled)]


@lru_cache(maxsize=256)
def _quantile_places(rows: int, bins: int) -> Ints:
    return np.quantile(np.arange(rows), np.linspace(0, 1, bins + 1), method="inverted_cdf").astype(np.intp)


def assign_bins(values: Floats, edges: Floats) -> Ints:
    """Bins are (lower, upper], and the minimum joins the first."""
    return np.maximum(np.searchsorted(edges, values, side="left") - 1, 0)
