"""How often resamples find each group again."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.groups.number_of_groups import group_tasks, shows_classes
from mtsim_core.analyses.groups.placement import tree_distances
from mtsim_core.analyses.stability.resampled_distances import (
    count_match_candidates,
    resampled_distances,
    resampled_weights,
)
from mtsim_core.measure import cut, symmetrised, tree, weighted_mean
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.pooled import PooledResult
from mtsim_core.results.study_data import StudyData

SAME_GROUP = 0.75
"""The Jaccard index from which a resample's group counts as the same one."""
CLASS_DRAWS = 200
MOST_CELLS_KEPT = 24_000_000


@memoize
def group_support(comparison: Comparison, count: int, linkage: str) -> Floats:
    """For each group, the share of resamples that find it again; NaN if a member is not validated."""
    resamples = comparison.data.resamples
    if comparison.data.pooled and shows_classes(comparison, count):
        return _class_support(comparison.data.pooled)[:count]
    if resamples is None or count < 2:
        return np.full(count, np.nan)
    all_groups = group_tasks(comparison, linkage).groups(count)
    panel = _panel(comparison.data)[0]
    if len(panel := panel[np.isin(panel, group_tasks(comparison, linkage).leaves)]) < 2:
        return np.full(count, np.nan)
    members = all_groups[panel, None] == np.arange(1, count + 1)
    present = members.any(axis=0)
    found = np.zeros(count)
    for merges in _trees(comparison, linkage):
        again = cut(merges, present.sum())[:, None] == np.arange(1, present.sum() + 1)
        common = members.T.astype(float) @ again
        found += (common / (members.sum(axis=0)[:, None] + again.sum(axis=0) - common)).max(axis=1) >= SAME_GROUP
    doubtful = np.isin(np.arange(1, count + 1), all_groups[~np.array(resamples.validated)])
    return np.where(present & ~doubtful, found / len(resamples), np.nan)


def _class_support(pooled: PooledResult) -> Floats:
    """Each draw gives every task a class by its probabilities. Tasks with too few visits to tell are left out."""
    told = ~np.array(pooled.too_few) & (pooled.groups > 0)
    membership, random = pooled.membership[told], np.random.default_rng(0)
    members = pooled.groups[told, None] == np.arange(1, membership.shape[1] + 1)
    drawn = random.multinomial(1, membership, (CLASS_DRAWS, len(membership))).astype(bool)
    return ((drawn & members).sum(axis=1) >= SAME_GROUP * (drawn | members).sum(axis=1).clip(1)).mean(axis=0)


@memoize
def _trees(comparison: Comparison, linkage: str) -> list[Floats]:
    assert comparison.data.resamples is not None
    panel, layers = _panel(comparison.data)
    weights = resampled_weights(comparison, comparison.data.resamples)[:, panel]
    ratios = 1 if comparison.adjustment is None else comparison.adjustment[np.ix_(panel, panel)]
    kept = np.flatnonzero(np.isin(panel, group_tasks(comparison, linkage).leaves))
    distances = (ratios * weighted_mean(each, weight) for each, weight in zip(layers, weights, strict=True))
    return [
        tree(tree_distances(comparison, symmetrised(each[np.ix_(kept, kept)]), panel[kept]), linkage)
        for each in distances
    ]


@memoize
def _panel(data: StudyData) -> tuple[Ints, Floats]:
    """All tasks, or a sample where they are many, with their distances (resamples, features, tasks, tasks)."""
    assert data.resamples is not None
    cells_a_pair = len(data.resamples) * len(data.features) * count_match_candidates(data)
    size = max(int(np.sqrt(MOST_CELLS_KEPT / cells_a_pair)), 2)
    panel = np.sort(np.random.default_rng(0).permutation(data.reference.stop)[:size])
    return panel, resampled_distances(data, data.resamples, panel, None)
