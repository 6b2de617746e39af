"""The one place that distances between given tasks come from, feature by feature and before any weight.

A small study has them stored for every pair. A large one works them out from its curves, and lets samples stand for
all pairs. In a small study every sample is everybody.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints, freeze_arrays, read_only
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import counted
from mtsim_core.measure.metric import curve_distances
from mtsim_core.measure.overlap import overlaps, shares_inside
from mtsim_core.study.pairs import allow_for_errors, rematched
from mtsim_core.study.result import StudyData

MOST_SAMPLED, MOST_CELLS_SAMPLED = 1000, 20_000_000
MOST_IN_PANEL, NEW_AT_ONCE = 100, 200


@dataclass(frozen=True, eq=False)
class Pairs:
    """From each of the `references` to each of the `others`. Both are places in the study, in rising order."""

    references: Ints
    others: Ints
    distances: Floats
    """(features, references, others), as are the next two"""
    overlap: Floats
    matches: Ints | None = None
    exact_overlap: bool = True
    """An overlap that was estimated from the curves settles which pairs count, but is too rough to show"""

    def __post_init__(self) -> None:
        freeze_arrays(self)


def compute_pairs(
    data: StudyData, tasks: Ints, rows: Ints | None = None, values: Sequence[Floats] | None = None
) -> Pairs:
    """Among the `tasks`, or from those of them in `rows` to all of them.

    The distances are those that a small study stores. So are the overlaps if each task's rows are at hand as `values`,
    and otherwise they are estimated from the curves.
    """
    references = tasks if rows is None else tasks[rows]
    distances, overlap = np.empty((2, len(data.axes), len(references), len(tasks)))
    chosen, ranges = slice(None) if len(tasks) == len(data.tasks) else tasks, data.ranges
    for feature, (axis, scale) in enumerate(zip(data.axes, data.scales.tolist(), strict=True)):
        curves = data.measured[chosen, feature]
        distances[feature] = curve_distances(curves, axis, scale, data.settings, rows)
        if values is None and data.certainty:  # expected distances need no data in common
            overlap[feature] = 1
        elif values is None:
            by_level = axis.categorical and not data.partially_pooled  # there every task has all levels
            forth, back = shares_inside(curves, ranges[chosen, feature], by_level, rows)
            # Only a placed task's own share counts, so that a short record can be compared with a long one.
            forth[np.ix_(~data.is_new[references], data.is_new[tasks])] = 1
            back[data.is_new[references]] = 1
            np.minimum(forth, back, out=overlap[feature])
        else:
            overlap[feature] = overlaps([values[task][:, feature] for task in tasks], axis.categorical, rows)
    overlap[np.isnan(distances)] = 0.0
    matches = None if values is None else rematched(data, distances, overlap, values, tasks, rows)
    allow_for_errors(data, distances, matches, rows, tasks)
    return Pairs(references, tasks, distances, overlap, matches, values is not None)


def _stored(data: StudyData, rows: slice = slice(None)) -> Pairs:
    everyone, matches = np.arange(len(data.tasks)), None if data.matches is None else data.matches[:, rows]
    return Pairs(everyone[rows], everyone, data.distances[:, rows], data.overlap[:, rows], matches)


@memoize
def pairs_from(data: StudyData, task: int) -> Pairs:
    """From one task to all."""
    if data.has_pairs:
        return _stored(data, slice(task, task + 1))
    return compute_pairs(data, np.arange(len(data.tasks)), np.array([task]))


def pairs_among(data: StudyData, tasks: Ints) -> Pairs:
    """Among at least these tasks."""
    if np.isin(tasks, sampled_tasks(data)).all():
        return sample_pairs(data)
    return compute_pairs(data, np.unique(tasks))


@memoize
def _drawn(data: StudyData) -> Ints:
    """The sample, as it was drawn. A task's lot hangs on its name, so new tasks and the order of rows change little."""
    names = data.tasks[data.reference]
    lots = [blake2b(f"{data.settings.seed} {name}".encode(errors="replace"), digest_size=8).digest() for name in names]
    size = min(MOST_SAMPLED, len(names) // 2, int(np.sqrt(MOST_CELLS_SAMPLED / len(data.features))))
    return np.argsort(np.frombuffer(b"".join(lots), ">u8"), kind="stable")[: max(size, 2)]


@memoize
def sampled_tasks(data: StudyData) -> Ints:
    """Those in the heatmap and the tree, whose pairs are the yardstick of a distance."""
    return read_only(np.arange(len(data.tasks)) if data.has_pairs else np.sort(_drawn(data)))


def of_sample(data: StudyData) -> str:
    """The words that follow whatever, in a large study, is of its sample alone."""
    size, count = len(sampled_tasks(data)), len(data.tasks)
    return f", in a random sample of {size:,} of the {counted(count, data.noun)}" * (size < count)


@memoize
def sample_pairs(data: StudyData) -> Pairs:
    return _stored(data) if data.has_pairs else compute_pairs(data, sampled_tasks(data))


@memoize
def panel_pairs(data: StudyData) -> Pairs:
    """From each task of a large study to a part of the sample, which shows who lies far from the rest or apart."""
    back = compute_pairs(data, np.arange(len(data.tasks)), np.sort(_drawn(data)[:MOST_IN_PANEL]))
    distances, overlap = (layers.mT.astype(np.float32, order="C") for layers in (back.distances, back.overlap))
    return Pairs(back.others, back.references, distances, overlap, exact_overlap=False)  # type: ignore[arg-type]


@memoize
def new_task_pairs(data: StudyData) -> Pairs:
    """From the placed tasks to the sample."""
    if data.has_pairs:
        return _stored(data, slice(data.reference.stop, None))
    sample, new = sampled_tasks(data), np.flatnonzero(data.is_new)
    parts = [
        compute_pairs(data, np.append(sample, some), len(sample) + np.arange(len(some)))
        for some in np.array_split(new, -(-len(new) // NEW_AT_ONCE))
    ]
    distances = np.concatenate([part.distances[..., : len(sample)] for part in parts], axis=1)
    overlap = np.concatenate([part.overlap[..., : len(sample)] for part in parts], axis=1)
    return Pairs(new, sample, distances, overlap, exact_overlap=False)
