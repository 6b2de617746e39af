"""A tree of tasks, and where to cut it."""

from functools import cached_property
from numbers import Integral

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import listing
from mtsim_core.errors import MtsimError
from mtsim_core.measure import LINKAGES, cut, leaf_order, separations, silhouettes, tree
from mtsim_core.results.comparison import Comparison

MOST_SUGGESTED = 10
LEAST_SILHOUETTE = 0.25
GAP, GAP_BY_CHANCE = 3.7, 26
"""Two groups are apart if their separation is GAP + GAP_BY_CHANCE / their tasks; see `separations`."""


class Grouping:
    """It suggests at `most` so many groups. A model's `classes` come first, and stand in for their cut."""

    def __init__(self, symmetric: Floats, linkage: str, most: int, classes: Ints | None = None) -> None:
        if linkage not in LINKAGES:
            raise MtsimError(f"linkage is {linkage!r}; the choices are {listing(LINKAGES)}.")
        self._symmetric, self._most, self._classes = symmetric, most, classes
        self.merges = tree(symmetric, linkage)
        self.order = leaf_order(self.merges)

    def groups(self, count: int | None = None) -> Ints:
        """Each task's group, from 1. Cuts are numbered along the tree, and classes from the largest."""
        if count is not None and not (isinstance(count, Integral) and 1 <= count <= len(self.order)):
            raise MtsimError(
                f"The number of groups is {count!r}; it must be a whole number from 1 to {len(self.order)}."
            )
        if self._classes is not None and count in (None, self.suggested):
            return self._classes
        return cut(self.merges, self.suggested if count is None else count, self.order)

    @cached_property
    def suggested(self) -> int:
        """The clear cut with the best silhouette, or 1 where no cut is clear."""
        if self._classes is not None:
            return int(self._classes.max())
        cuts = {
            count: cut(self.merges, count, self.order) for count in range(2, min(self._most, len(self.order) - 1) + 1)
        }
        quality = {count: silhouettes(self._symmetric, groups).mean() for count, groups in cuts.items()}
        best_first = sorted((count for count in cuts if quality[count] >= LEAST_SILHOUETTE), key=lambda k: -quality[k])
        return next((count for count in best_first if self._has_gaps(cuts[count])), 1)

    def _has_gaps(self, groups: Ints) -> bool:
        """Tasks spread evenly along one line have a fine silhouette wherever they are cut, but no gap."""
        sizes = np.bincount(groups)[1:]
        # A few stray tasks are outliers, not groups.
        real = sizes >= (2 if len(groups) < 12 else 3)
        needed = GAP + GAP_BY_CHANCE / np.add.outer(sizes, sizes)
        apart = (separations(self._symmetric, groups) >= needed) | np.eye(len(sizes), dtype=bool)
        return bool(
            real.sum() >= 2 and sizes[~real].sum() <= max(len(groups) // 8, 1) and apart[np.ix_(real, real)].all()
        )


@memoize
def group_tasks(comparison: Comparison, linkage: str) -> Grouping:
    pooled = comparison.data.pooled
    most = int(pooled.groups.max()) if pooled else MOST_SUGGESTED
    return Grouping(comparison.symmetric, linkage, most if comparison.has_signal else 1, latent_classes(comparison))


def latent_classes(comparison: Comparison) -> Ints | None:
    """The pooled model's groups, as long as every feature that sets them apart has some weight."""
    pooled = comparison.data.pooled
    apply = pooled and comparison.has_signal and comparison.mean_weights[np.array(pooled.separating)].all()
    return pooled.groups if pooled and apply else None


def shows_classes(comparison: Comparison, count: int | None) -> bool:
    """Whether `count` groups are the pooled model's, and no cut of the tree."""
    classes = latent_classes(comparison)
    return classes is not None and classes.max() > 1 and count in (None, classes.max())
