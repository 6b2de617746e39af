"""A tree of tasks, and where to cut it."""

from functools import cached_property
from numbers import Integral

from mtsim_core.arrays import Floats, Ints
from mtsim_core.errors import MtsimError
from mtsim_core.measure import LINKAGES, cut, leaf_order, silhouettes, tree
from mtsim_core.wording import listing

MOST_SUGGESTED = 10


class Grouping:
    def __init__(self, symmetric: Floats, linkage: str) -> None:
        if linkage not in LINKAGES:
            raise MtsimError(f"linkage is {linkage!r}; the choices are {listing(LINKAGES)}.")
        self._symmetric = symmetric
        self.merges = tree(symmetric, linkage)
        self.order = leaf_order(self.merges)

    def groups(self, count: int | None = None) -> Ints:
        """Each task's group, numbered from 1 along the tree."""
        if count is not None and not (isinstance(count, Integral) and 1 <= count <= len(self.order)):
            raise MtsimError(
                f"The number of groups is {count!r}; it must be a whole number from 1 to {len(self.order)}."
            )
        return cut(self.merges, self.suggested if count is None else count)

    @cached_property
    def suggested(self) -> int:
        counts = range(2, min(MOST_SUGGESTED, len(self.order) - 1) + 1)
        return max(counts, key=lambda count: silhouettes(self._symmetric, cut(self.merges, count)).mean(), default=1)
