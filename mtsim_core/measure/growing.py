"""Regression trees grown on one set of rows, which are sorted once for all of them."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.trees import NODE, Trees


class Grower:
    def __init__(self, values: Floats, y: Floats) -> None:
        self._columns, self._y = np.array(values.T, np.float64, order="C"), np.array(y, np.float64)
        self._order = np.argsort(self._columns, axis=1, kind="stable").astype(np.uint32)

    def tree(self, counts: Ints, leaf: int, seed: int) -> tuple[Trees, Floats]:
        """With each row counted that often. Also the fall in squared error that each feature's splits gave."""
        from mtsim_core.measure import _growing_kernels

        nodes, gains = np.zeros(2 * np.count_nonzero(counts), NODE), np.zeros(len(self._columns))
        made = _growing_kernels.grow(
            self._columns, self._order, self._y, counts.astype(np.float64), leaf, seed, nodes, gains
        )
        return Trees(nodes[:made], np.zeros(1, np.intp)), gains
