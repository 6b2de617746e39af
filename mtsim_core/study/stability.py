"""How far a comparison holds when rows are resampled. Nothing is claimed of a task that is not validated."""

from dataclasses import dataclass

import numpy as np

from mtsim_core.arrays import Floats, Ints
from mtsim_core.measure import Curves, cut, symmetrised, tree, weighted_mean
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.memo import remembered
from mtsim_core.study.pooled import PooledResult
from mtsim_core.study.record import Record
from mtsim_core.study.resamples import LEVEL, Resamples
from mtsim_core.wording import in_words

NEAREST = 5
SAME_GROUP = 0.75
"""The Jaccard index from which a resample's group counts as the same one."""
CLASS_DRAWS = 200
MOST_CELLS_KEPT = 24_000_000


@dataclass(frozen=True, eq=False)
class Standing:
    """One reference task against all. Each array is NaN where no claim can be made."""

    low: Floats
    high: Floats
    among_nearest: Floats
    """The share of resamples in which the other task is one of the `nearest`."""
    noise: Floats
    """The distance that resampling alone puts between the two. At or under it, they are not distinguishable."""
    nearest: int

    @property
    def rank(self) -> str:
        return "the nearest" if self.nearest == 1 else f"among the {in_words(self.nearest)} nearest"


@remembered
def standing_of(comparison: Comparison, task: int) -> Standing | None:
    resamples, count = comparison.record.resamples, len(comparison.record.tasks)
    if resamples is None or not resamples.validated[task]:
        return None
    layers = _from_one(comparison.record, task)
    distances = weighted_mean(layers.transpose(1, 0, 2), _weights(comparison, resamples)[:, task])
    floors = _floors(resamples, _weights_on_matches(comparison, task))
    noise = np.hypot(floors[task], floors)
    if comparison.adjustment is not None:
        distances, noise = distances * comparison.adjustment[task], noise * comparison.adjustment[task]
    comparable = comparison.comparable[task]
    # Among a handful of tasks everyone is always one of the five nearest.
    nearest = int(np.clip(comparable.sum() // 3, 1, NEAREST))
    ranked = np.where(comparable, distances, np.inf)
    among = (ranked <= np.partition(ranked, nearest - 1, axis=1)[:, nearest - 1, None]).mean(axis=0)
    # Resampled curves carry their noise twice, which lengthens their distances, so only their scatter is used.
    low, middle, high = np.quantile(distances, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2], axis=0)
    estimate, claim = comparison.distances[task], np.where(comparable & resamples.validated, np.ones(count), np.nan)
    if comparison.record.pooled:  # posterior draws stand for the true curves, and need no such shift
        low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    else:
        low, high = np.maximum(estimate + low - middle, 0), estimate + high - middle
    return Standing(low * claim, high * claim, among * claim, noise * claim, nearest)


def _weights_on_matches(comparison: Comparison, task: int) -> Floats:
    """(tasks, features): the reference's weights, each on the feature that it is compared with in that task."""
    own, matches = comparison.importances[task], comparison.record.matches
    if matches is None:
        return np.broadcast_to(own, comparison.importances.shape)
    weights, (features, others) = np.zeros(comparison.importances.shape), np.nonzero(matches[:, task] >= 0)
    np.add.at(weights, (others, matches[features, task, others]), own[features])
    return weights


@remembered
def noise_floors(comparison: Comparison) -> Floats:
    """For each task, the distance that nine in ten of its own resamples stay within; NaN where it has none."""
    resamples = comparison.record.resamples
    if resamples is None:
        return np.full(len(comparison.record.tasks), np.nan)
    return _floors(resamples, comparison.importances)


def _floors(resamples: Resamples, weights: Floats) -> Floats:
    own = weighted_mean(resamples.noise.transpose(2, 1, 0), weights)
    return np.where(resamples.validated, np.quantile(own, LEVEL, axis=1), np.nan)


@remembered
def group_support(comparison: Comparison, count: int, linkage: str) -> Floats:
    """For each group, the share of resamples that find it again; NaN if a member is not validated."""
    resamples = comparison.record.resamples
    if comparison.record.pooled and comparison.shows_classes(count):
        return _class_support(comparison.record.pooled)[:count]
    if resamples is None or count < 2:
        return np.full(count, np.nan)
    all_groups = comparison.grouping(linkage).groups(count)
    panel = _panel(comparison.record)[0]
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
    told = ~np.array(pooled.too_few)
    membership, random = pooled.membership[told], np.random.default_rng(0)
    members = pooled.groups[told, None] == np.arange(1, membership.shape[1] + 1)
    drawn = random.multinomial(1, membership, (CLASS_DRAWS, len(membership))).astype(bool)
    return ((drawn & members).sum(axis=1) >= SAME_GROUP * (drawn | members).sum(axis=1).clip(1)).mean(axis=0)


@remembered
def _trees(comparison: Comparison, linkage: str) -> list[Floats]:
    assert comparison.record.resamples is not None
    panel, layers = _panel(comparison.record)
    weights = _weights(comparison, comparison.record.resamples)[:, panel]
    ratios = 1 if comparison.adjustment is None else comparison.adjustment[np.ix_(panel, panel)]
    return [
        tree(symmetrised(ratios * weighted_mean(each, weight)), linkage)
        for each, weight in zip(layers, weights, strict=True)
    ]


def _weights(comparison: Comparison, resamples: Resamples) -> Floats:
    weights = comparison.weights.applied(resamples.importances, comparison.record.feature_names)
    return np.where(weights.any(axis=-1, keepdims=True), weights, comparison.importances)


@remembered
def _panel(record: Record) -> tuple[Ints, Floats]:
    """All tasks, or a sample where they are many, with their distances (resamples, features, tasks, tasks)."""
    assert record.resamples is not None
    cells_a_pair = len(record.resamples) * len(record.features) * rivals_of(record)
    size = max(int(np.sqrt(MOST_CELLS_KEPT / cells_a_pair)), 2)
    panel = np.sort(np.random.default_rng(0).permutation(len(record.tasks))[:size])
    return panel, _layers(record, record.resamples, panel, None)


@remembered
def _from_one(record: Record, task: int) -> Floats:
    """(resamples, features, tasks)"""
    assert record.resamples is not None
    return _layers(record, record.resamples, np.arange(len(record.tasks)), np.array([task]))[:, :, 0]


def _layers(record: Record, resamples: Resamples, tasks: Ints, rows: Ints | None) -> Floats:
    shape = (len(resamples), len(record.features), len(tasks if rows is None else rows), len(tasks))
    layers = np.empty(shape, np.float32)
    own = record.curves[tasks]
    # Under best match every resample is matched anew, so that an interval also holds the doubt about the match.
    for number, effect in enumerate(_measured_effect(record)):
        layers[number] = record.ruler.distances(Curves(own.edges, effect[tasks], own.share), rows)
    return layers  # type: ignore[return-value]


@remembered
def _measured_effect(record: Record) -> Floats:
    assert record.resamples is not None
    return record.as_measured(record.resamples.effect)


def rivals_of(record: Record) -> int:
    """How many of another task's curves each curve is compared with."""
    return 1 if record.matches is None else max(int((record.curves.lengths > 0).sum(axis=1).max()), 1)
