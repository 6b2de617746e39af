"""Distances and overlaps between all tasks, split among the workers by feature and by blocks of pairs."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.cohort.tasks import Task
from mtsim_core.fitting.context import FitContext
from mtsim_core.measure import Axis, Curves, curve_distances, overlaps, pooled_axis
from mtsim_core.parallel.local import Call, Cores, reported
from mtsim_core.settings import Settings

MOST_PAIRS_AT_ONCE, FEWEST_PAIRS_IN_A_BLOCK = 10_000_000, 20_000


def compare_curves(
    context: FitContext, tasks: Sequence[Task], curves: Curves, scale: float
) -> tuple[tuple[Axis, ...], Floats, Floats]:
    features, workers = context.cohort.schema.features, context.workers
    # On one machine, threads already share out one feature's pairs.
    wanted = 1 if isinstance(workers, Cores) else -(-workers.cores // len(features))
    blocks = list(product(range(len(features)), _blocks(len(tasks), wanted)))

    def call(index: int, block: range) -> Call:
        columns, categorical = [task.values[:, index] for task in tasks], features[index].categorical
        return partial(_on_one_block, curves[:, index], columns, categorical, scale, context.settings, block)

    axes, shape = {}, (len(features), len(tasks), len(tasks))
    distances, overlap = np.empty(shape), np.empty(shape)
    # Among very many tasks one feature fills the cores by itself, and several at once would fill the memory.
    few = len(tasks) ** 2 * min(workers.cores, len(features)) <= MOST_PAIRS_AT_ONCE
    answers = workers.each(
        ((place, call(*block)) for place, block in enumerate(blocks)), "threads" if few else "in turn"
    )
    with reported(answers, context.progress, "Comparing curves", len(blocks)) as compared:
        for place, (axis, *parts) in compared:
            index, block = blocks[place]
            axes[index], own = axis, slice(block.start, block.stop)
            for layer, part in zip((distances[index], overlap[index]), parts, strict=True):
                layer[own, block.start :], layer[block.stop :, own] = part, part[:, len(block) :].T
    return tuple(axes[index] for index in range(len(features))), distances, overlap


def _blocks(tasks: int, wanted: int) -> list[range]:
    """Each block of tasks meets itself and all later tasks, so earlier blocks are shorter."""
    count = int(np.clip(tasks**2 // (2 * FEWEST_PAIRS_IN_A_BLOCK), 1, wanted))
    edges = np.unique(np.round(tasks * (1 - np.sqrt(np.linspace(0, 1, count + 1)))).astype(int))
    return [range(start, stop) for start, stop in pairwise(edges)]


def _on_one_block(
    curves: Curves, columns: Sequence[Floats], categorical: bool, scale: float, settings: Settings, block: range
) -> tuple[Axis, Floats, Floats]:
    axis, rows = _axis(columns, categorical, settings), None if block.stop == len(columns) else np.arange(len(block))
    return axis, *along_axis(curves[block.start :], columns[block.start :], axis, scale, settings, rows)


def along_axis(
    curves: Curves, columns: Sequence[Floats], axis: Axis, scale: float, settings: Settings, rows: Ints | None = None
) -> tuple[Floats, Floats]:
    """Distances and overlaps on one feature: among all tasks, or from those in `rows` to all."""
    distances, overlap = curve_distances(curves, axis, scale, settings, rows), overlaps(columns, axis.categorical, rows)
    overlap[np.isnan(distances)] = 0.0
    return distances, overlap


def _axis(columns: Sequence[Floats], categorical: bool, settings: Settings) -> Axis:
    return pooled_axis(np.concatenate(columns), settings.bins, categorical, robust=settings.ranges == "shared")


def pooled_axes(context: FitContext, tasks: Sequence[Task]) -> tuple[Axis, ...]:
    return tuple(
        _axis([task.values[:, index] for task in tasks], feature.categorical, context.settings)
        for index, feature in enumerate(context.cohort.schema.features)
    )
