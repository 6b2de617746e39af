"""Attention maps, pooled into the scores of a few regions that are the same for every row."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.image import grid_to_graph

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.errors import MtsimError
from mtsim_core.limits import Limits

MOST_MAPS_CLUSTERED, MOST_CELLS = 256, 256 * 256
SHAPES = "Give an array (rows, height, width) or (rows, tokens), or a list with each row's tokens."


@dataclass(frozen=True, eq=False)
class AttentionRegions:
    """An encoder. `regions` has the shape of one map, and holds each cell's region, counted from 1."""

    regions: Ints
    scores: pd.DataFrame

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        if len(table) != len(self.scores):
            raise MtsimError(
                f"There are {len(self.scores):,} attention maps for {len(table):,} rows. Give one for each, in order."
            )
        return self.scores


def attention_regions(maps: Any, k: int) -> AttentionRegions:
    """Make an `encoder` for `analyze`, whose features are the attention that falls on each of a few regions.

    Neighbouring cells whose attention rises and falls together over the rows form a region.

    Parameters
    ----------
    maps : array_like
        One for each row of the table, in its order: (rows, height, width), or (rows, tokens). Lists of tokens may
        differ in length.
    k : int
        The number of regions.

    Returns
    -------
    AttentionRegions
        The encoder, with each cell's region in `regions` and the features in `scores`.

    Examples
    --------
    >>> attention_regions([[1, 1, 0, 0], [0, 0, 2, 2], [3, 3]], 2).scores.columns.tolist()
    ['tokens 1-2', 'tokens 3-4']
    """
    values = _stacked(maps)
    shape, cells = values.shape[1:], values.reshape(len(values), -1)
    if not isinstance(k, Integral) or not 1 <= int(k) <= cells.shape[1]:
        raise MtsimError(f"k is {k!r}; it must be a whole number from 1 to {cells.shape[1]:,}, the cells of a map.")
    Limits.read().enforce("max_features", k, f"k is {k:,}")
    labels = np.zeros(cells.shape[1], np.intp)
    if k > 1:
        ward = AgglomerativeClustering(k, connectivity=grid_to_graph(*(*shape, 1)[:2]))
        sample = cells[np.linspace(0, len(cells) - 1, min(len(cells), MOST_MAPS_CLUSTERED)).astype(int)]
        labels = pd.factorize(ward.fit_predict(sample.T))[0]  # numbered in reading order
    regions = labels.reshape(shape) + 1
    scores = {_name(regions, n): cells[:, labels == n - 1].sum(axis=1, dtype=float) for n in range(1, k + 1)}
    return AttentionRegions(regions, pd.DataFrame(scores))


def _stacked(maps: Any) -> Floats:
    try:
        if not isinstance(maps, np.ndarray) or maps.dtype == object:
            rows = [np.asarray(row, float) for row in maps]
            longest = max(map(len, rows))
            maps = np.stack([np.pad(row, (0, longest - len(row))) if row.ndim == 1 else row for row in rows])
        values = maps if maps.dtype.kind == "f" else maps.astype(float)
    except (TypeError, ValueError):
        raise MtsimError(f"The attention maps are not numbers of one shape. {SHAPES}") from None
    if values.ndim not in (2, 3) or not values.size:
        raise MtsimError(f"The attention maps have the shape {values.shape}. Average over heads first. {SHAPES}")
    if values[0].size > MOST_CELLS:
        raise MtsimError(f"A map has {values[0].size:,} cells, and the most is {MOST_CELLS:,}. Scale the maps down.")
    for row in np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))[:1]:
        raise MtsimError(f"maps[{row}] holds a blank or an infinite value. Put 0 where there is no attention.")
    return values


def _name(regions: Ints, number: int) -> str:
    places = np.nonzero(regions == number)
    if regions.ndim == 1:
        first, last = places[0][[0, -1]] + 1
        return f"token {first}" if first == last else f"tokens {first}-{last}"
    down, across = (int(3 * (place.mean() + 0.5) / size) for place, size in zip(places, regions.shape, strict=True))
    where = f"{('top', '', 'bottom')[down]} {('left', '', 'right')[across]}".strip() or "centre"
    return f"region {number} ({where})"
