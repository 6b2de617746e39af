"""A study with new tasks after its own. Every number of the old tasks stays as it is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core.measure import Curves
from mtsim_core.results.resamples import Resamples
from mtsim_core.results.study_data import StudyData


def appended(old: StudyData, new: StudyData, values: Sequence[Floats]) -> StudyData:
    """`values` holds the new tasks' rows. Borrowing was measured among the old tasks alone, and is left out."""
    count, total = len(old.tasks), len(old.tasks) + len(new.tasks)
    parts = ((each.edges, each.effect, each.share, each.masses) for each in (old.curves, new.curves))
    data = replace(
        old,
        tasks=old.tasks + new.tasks,
        new_tasks=old.new_tasks + new.tasks,
        summaries=old.summaries + new.summaries,
        attributes={name: own + new.attributes[name] for name, own in old.attributes.items()},
        curves=Curves(*map(_padded, *parts)),
        smoothed=None if old.smoothed is None or new.smoothed is None else _padded(old.smoothed, new.smoothed),
        importances=np.vstack([old.importances, new.importances]),
        resamples=old.resamples and new.resamples and _resamples(old.resamples, new.resamples),
        outcome=old.outcome and old.outcome.take([*range(count), *[-1] * len(new.tasks)]),
        checks=(*old.checks, *(check for check in new.checks if check not in old.checks)),
        borrowing=None,
        training=None,
        changes=None,
    )
    if old.pooled and new.pooled:
        pooled = replace(
            old.pooled,
            probabilities=np.vstack([old.pooled.probabilities, new.pooled.probabilities]),
            too_few=old.pooled.too_few + new.pooled.too_few,
            ranges=np.vstack([old.pooled.ranges, new.pooled.ranges]),
            new_fits=old.pooled.new_fits + new.pooled.new_fits,
        )
        data = replace(data, pooled=pooled)
    distances, overlap = np.empty((len(old.features), total, total)), np.zeros((len(old.features), total, total))
    distances[:, :count, :count], overlap[:, :count, :count] = old.distances, old.overlap
    distances[:, count:] = data.metric.distances(data.measured, np.arange(count, total))
    distances[:, :count, count:] = distances[:, count:, :count].mT
    # A new task has neighbours but is nobody's, so that no list, tree or yardstick of the cohort moves.
    for task, own in enumerate(values, count):
        overlap[:, task, old.reference] = _covered(old, own) * ~np.isnan(distances[:, task, old.reference])
    return replace(data, distances=distances, overlap=overlap)


def _covered(data: StudyData, values: Floats) -> Floats:
    """(features, tasks): the share of a new task's rows that lie within each task's range or levels."""
    shares = []
    for place, (feature, column) in enumerate(zip(data.features, values.T, strict=True)):
        known, (low, high) = np.sort(column[~np.isnan(column)]), data.ranges[data.reference, place].T
        if feature.categorical and not data.pooled:
            edges = data.curves.edges[data.reference, place]
            inside = np.nan_to_num(known.searchsorted(edges, "right") - known.searchsorted(edges)).sum(axis=1)
        else:
            inside = known.searchsorted(high, "right") - known.searchsorted(low)
        shares.append(inside / max(len(known), 1))
    return np.array(shares)


def _padded(one: Floats, other: Floats, axis: int = 0) -> Floats:
    """Joined along `axis`, with NaN past the end of the shorter curves."""
    width = max(one.shape[-1], other.shape[-1])
    pads = ([(0, 0)] * (part.ndim - 1) + [(0, width - part.shape[-1])] for part in (one, other))
    return np.concatenate(
        [np.pad(part, pad, constant_values=np.nan) for part, pad in zip((one, other), pads, strict=True)], axis
    )


def _resamples(old: Resamples, new: Resamples) -> Resamples:
    importances, noise = np.hstack([old.importances, new.importances]), np.hstack([old.noise, new.noise])
    return Resamples(old.validated + new.validated, _padded(old.effect, new.effect, 1), importances, noise)
