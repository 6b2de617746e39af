"""The tree of tasks: who has a place in it, and how many groups it suggests."""

from collections.abc import Callable
from functools import cached_property, partial
from numbers import Integral

import numpy as np
from scipy.sparse.csgraph import connected_components

from mtsim_core._utils.arrays import Bools, Floats, Ints, read_only
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import listing
from mtsim_core.errors import MtsimError
from mtsim_core.measure.clustering import (
    LINKAGES,
    completed,
    cut,
    leaf_order,
    nearest_centres,
    renumbered,
    separations,
    silhouettes,
    tree,
)
from mtsim_core.measure.metric import on_knots, on_levels
from mtsim_core.models.mixed.class_evidence import ClassEvidence
from mtsim_core.models.mixed.class_gaps import FEWEST_MEMBERS
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.result import StudyData
from mtsim_core.study.weights import Weights

MOST_SUGGESTED, MOST_STEPS = 10, 30
FEWEST_TASKS, FEWEST_TO_BE_SURE = 6, 10
LEAST_SILHOUETTE = 0.25
ROOM = 2
"""How many times its even share of the short records may stand beside one task"""
GAP, GAP_BY_CHANCE = 3.7, 26
"""Two groups are apart if their separation is GAP + GAP_BY_CHANCE / their tasks; see `separations`."""
MOST_OF_A_GAP = 0.8
"""Two classes that overlap stay apart while the weighted features hold this share of their squared separation."""


@memoize
def comparable_both_ways(comparison: Comparison) -> Bools:
    """Among the sample."""
    comparable = comparison.sample.comparable
    return (comparable & comparable.T) | np.eye(len(comparable), dtype=bool)


@memoize
def placed_tasks(comparison: Comparison) -> Bools:
    """The task with the fewest partners is dropped until each of the rest can be compared with half of the others.

    One outside the sample has a place if it can be compared with half of those in the panel that have one.
    """
    known, sample = comparable_both_ways(comparison), comparison.sample.others
    kept, partners = np.ones(len(known), bool), known.sum(axis=1) - 1.0
    while 2 * partners[loneliest := partners.argmin()] < kept.sum() - 1:
        kept[loneliest], partners[loneliest] = False, np.inf
        partners -= known[loneliest]
    placed = np.zeros(len(comparison.data.tasks), bool)
    placed[sample] = kept & (kept.sum() > 1)
    if len(rest := np.setdiff1d(np.flatnonzero(~comparison.data.is_new), sample)):
        panel = placed[comparison.panel.others]
        placed[rest] = 2 * (comparison.panel.comparable[rest] & panel).sum(axis=1) >= max(panel.sum(), 1)
    return placed


def tree_leaves(placed: Bools, sample: Ints) -> Ints:
    return sample[placed[sample]] if placed.any() else sample


def shaping_tasks(data: StudyData, placed: Bools) -> Bools:
    """Those of the `placed` whose curves are their own. Where too few are, all must do."""
    own = placed & ~data.too_few
    return own if own.sum() >= FEWEST_TASKS else placed


def tree_distances(comparison: Comparison, symmetric: Floats, tasks: Ints) -> Floats:
    """`symmetric` is among `tasks` of the sample. A pair that cannot be compared has no say."""
    known, places = comparable_both_ways(comparison), comparison.sample.at(tasks)
    symmetric = symmetric if known.all() else completed(symmetric, known[np.ix_(places, places)])
    shaping = shaping_tasks(comparison.data, np.isin(np.arange(len(comparison.data.tasks)), tasks))[tasks]
    if shaping.all() or comparison.data.certainty is None:
        return symmetric
    hosts = _hosts(symmetric, shaping, comparison.data.certainty.own_shares[tasks])
    return symmetric[np.ix_(hosts, hosts)]


def _hosts(symmetric: Floats, shaping: Bools, own_shares: Floats) -> Ints:
    """The task that stands for each in the tree: itself, or the nearest shaping one that has room beside it.

    Short records all have nearly the cohort's curves, and would make a branch. The better known choose first.
    """
    hosts, guests = np.arange(len(shaping)), np.flatnonzero(~shaping)
    room = shaping * -(-ROOM * len(guests) // shaping.sum())
    for guest in guests[np.argsort(-own_shares[guests], kind="stable")]:
        hosts[guest] = np.where(room > 0, symmetric[guest], np.inf).argmin()
        room[hosts[guest]] -= 1
    return hosts


class Grouping:
    """A tree of the tasks that are placed. It suggests at `most` so many groups.

    A model's `classes` come first, and stand in for their cut. Where no two tasks can be compared, the tree is flat.
    `established` gives the groups that were found under other weights. The tree holds only the tasks of the `sample`,
    by default all, and the others join its groups by their `points`.
    """

    def __init__(
        self,
        distances: Floats,
        placed: Bools,
        linkage: str,
        most: int,
        classes: Ints | None = None,
        established: Callable[[], Ints] | None = None,
        sample: Ints | None = None,
        points: Callable[[], Floats] | None = None,
    ) -> None:
        if linkage not in LINKAGES:
            raise MtsimError(f"linkage is {linkage!r}; the choices are {listing(LINKAGES)}.")
        sample = np.arange(len(placed)) if sample is None else sample
        self.leaves = tree_leaves(placed, sample)
        """The tasks in the tree, in the order that `merges` and `distances` count them"""
        self.distances = distances
        self._most, self._classes = most if placed.sum() >= FEWEST_TASKS else 1, classes
        self._established, self._points, self._count = established, points, len(placed)
        self._outside = np.setdiff1d(np.flatnonzero(placed), sample)
        self.merges = tree(self.distances, linkage)
        self._leaf_order, rest = leaf_order(self.merges), np.setdiff1d(sample, self.leaves)
        rest = rest if classes is None else rest[np.argsort(classes[rest], kind="stable")]
        self.order = np.append(self.leaves[self._leaf_order], rest)
        """The sample: along the tree, and then the rest"""

    def groups(self, count: int | None = None) -> Ints:
        """Each task's group, from 1, or 0 if it is not placed.

        The suggested groups count along the tree, or from the largest class. With each step away from that number,
        groups keep their numbers where they can.
        """
        if count is not None and not (isinstance(count, Integral) and 1 <= count <= len(self.order)):
            raise MtsimError(
                f"The number of groups is {count!r}; it must be a whole number from 1 to {len(self.order)}."
            )
        return self._numbered(self.suggested if count is None else int(count))

    @memoize
    def _numbered(self, count: int) -> Ints:
        if count == self.suggested:
            return self.cut(count) if self._classes is None else self._classes
        steps = int(np.clip(count - self.suggested - np.sign(count - self.suggested), -MOST_STEPS, MOST_STEPS))
        before = self._numbered(self.suggested + steps)
        return self.cut(count) if before.max() < 2 else read_only(renumbered(self.cut(count), before))

    @memoize
    def cut(self, count: int) -> Ints:
        groups, outside = np.zeros(self._count, np.intp), self._outside
        groups[self.leaves] = own = cut(self.merges, count, self._leaf_order)
        if count > 1 and len(outside) and self._points:
            points = self._points()
            groups[outside] = nearest_centres(points[outside], points[self.leaves], own)
        else:
            groups[outside] = 1
        return read_only(groups)

    @cached_property
    def suggested(self) -> int:
        """The clear cut with the best silhouette, or 1 where no cut is clear."""
        if self._classes is not None:
            return int(self._classes.max())
        counts = range(2, min(self._most, len(self.leaves) - 1) + 1)
        cuts = {count: cut(self.merges, count, self._leaf_order) for count in counts}
        quality = {count: silhouettes(self.distances, groups).mean() for count, groups in cuts.items()}
        best_first = sorted((count for count in cuts if quality[count] >= LEAST_SILHOUETTE), key=lambda k: -quality[k])
        return next((count for count in best_first if self._has_gaps(cuts[count])), 1)

    def _has_gaps(self, groups: Ints) -> bool:
        """Tasks spread evenly along one line have a fine silhouette wherever they are cut, but no gap."""
        sizes = np.bincount(groups)[1:]
        # A few stray tasks are outliers, not groups.
        real = sizes >= (2 if len(groups) < 12 else 3)
        if real.sum() < 2 or sizes[~real].sum() > max(len(groups) // 8, 1):
            return False
        pairs = np.outer(real, real) & ~np.eye(len(sizes), dtype=bool)
        gaps, by_chance = separations(self.distances, groups)[pairs], GAP_BY_CHANCE / np.add.outer(sizes, sizes)[pairs]
        return bool((gaps >= GAP + by_chance).all() or ((gaps >= GAP).all() and self._is_established(groups)))

    def _is_established(self, groups: Ints) -> bool:
        """Whether the cut splits none of the established groups. Chance cannot have given such a cut."""
        if self._established is None:
            return False
        before = self._established()[self.leaves]
        return bool(before.all() and len(set(zip(before, groups, strict=True))) == len(set(before)))


@memoize
def group_tasks(comparison: Comparison, linkage: str) -> Grouping:
    mixed = comparison.data.mixed
    most = max(int(mixed.groups.max()), 1) if mixed else MOST_SUGGESTED
    placed, sample = placed_tasks(comparison), comparison.sample
    leaves = tree_leaves(placed, sample.others)
    among = (
        sample.symmetric if len(leaves) == len(sample.others) else sample.symmetric[np.ix_(*[sample.at(leaves)] * 2)]
    )
    return Grouping(
        tree_distances(comparison, among, leaves),
        placed,
        linkage,
        most if comparison.has_signal and comparison.tasks_differ else 1,
        latent_classes(comparison),
        None if mixed or comparison.weights == Weights() else partial(_under_own_weights, comparison.data, linkage),
        sample.others,
        partial(weighted_points, comparison.data, comparison.importances),
    )


def weighted_points(data: StudyData, importances: Floats) -> Floats:
    """(tasks, knots of all features). Squared gaps count by a knot's share of rows and by its feature's mean weight.

    Each task's own weights would add their noise to that of its curves. A curve that is not estimable, and a level
    that a task lacks, are NaN.
    """
    parts, weights = [], importances[data.reference].mean(axis=0) * (data.scales[0] / data.scales) ** 2
    for feature, axis in enumerate(data.axes):
        curves = data.measured[:, feature]
        effects, estimable = np.full((len(data.tasks), len(axis.knots)), np.nan), curves.lengths > 0
        effects[estimable] = (on_levels if axis.categorical else on_knots)(curves[estimable], axis)
        parts.append(effects * np.sqrt(weights[feature] * np.array(axis.shares)))
    return np.hstack(parts)


@memoize
def _under_own_weights(data: StudyData, linkage: str) -> Ints:
    return group_tasks(Comparison(data), linkage).groups()


def classes_of_groups(data: StudyData) -> Ints:
    """For each of the mixed model's groups, its place among the classes of the cohort's parameters."""
    assert data.mixed is not None
    groups = data.mixed.groups
    return data.mixed.probabilities[(groups[:, None] == np.arange(1, groups.max() + 1)).argmax(axis=0)].argmax(axis=1)


@memoize
def latent_classes(comparison: Comparison) -> Ints | None:
    """The mixed model's groups. Those that differ only on features without weight become one.

    The tree cannot decide that, since classes pull their members' curves together on every feature.
    """
    data, weighted = comparison.data, comparison.mean_weights > 0
    if data.mixed is None or not comparison.has_signal:
        return None
    if weighted[np.array(data.mixed.separating)].all():
        return data.mixed.groups
    if (evidence := data.result(ClassEvidence)) is None:
        return None
    classes = classes_of_groups(data)
    gaps = evidence.separations[:, classes[:, None], classes]
    apart = gaps[weighted].sum(axis=0) >= np.minimum(GAP**2, MOST_OF_A_GAP * gaps.sum(axis=0))
    # A few stray tasks may lie between two groups, and must not join them.
    real = np.bincount(data.mixed.groups)[1:] >= FEWEST_MEMBERS
    joined = connected_components(~apart & real & real[:, None])[1]
    for stray in np.flatnonzero(~real & (~apart & real).any(axis=1)):
        joined[stray] = joined[np.where(real & ~apart[stray], gaps[weighted, stray].sum(axis=0), np.inf).argmin()]
    if len(np.unique(joined[real])) < 2:
        return np.minimum(data.mixed.groups, 1)
    return np.append(0, 1 + np.unique(joined, return_inverse=True)[1])[data.mixed.groups]


def shows_classes(comparison: Comparison, count: int | None) -> bool:
    """Whether `count` groups are the mixed model's, all of them, and no cut of the tree."""
    mixed, classes = comparison.data.mixed, latent_classes(comparison)
    if mixed is None or classes is None:
        return False
    return bool(classes.max() == mixed.groups.max() > 1 and count in (None, classes.max()))
