"""An order of rows and columns that follows from their content, so that a table's own order changes no result."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.cohort.tasks import Task


def column_order(values: Floats, y: Floats) -> Ints:
    """The columns by their correlation with the target, which neither names nor units change."""
    if values.shape[1] == 1:
        return np.zeros(1, np.intp)
    known = ~np.isnan(values) & ~np.isnan(y)[:, None]
    x, target = (_centred(np.where(known, part, 0.0), known) for part in (values, y[:, None]))
    norm = np.sqrt((x * x).sum(axis=0) * (target * target).sum(axis=0))
    correlation = np.divide((x * target).sum(axis=0), norm, out=np.zeros(len(norm)), where=norm > 0)
    return np.argsort(-np.abs(correlation).round(9), kind="stable")


def _centred(values: Floats, known: np.ndarray) -> Floats:
    return (values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known


def in_content_order(task: Task) -> Task:
    """Only seeded steps depend on the order of rows, and they all need a target."""
    if task.y is None:
        return task
    by_target = np.argsort(task.y)
    if (np.diff(task.y[by_target]) > 0).all():  # there is no tie for the features to settle
        return task.take(by_target)
    keys = task.values[:, column_order(task.values, task.y)[::-1]]
    return task.take(np.lexsort([*keys.T, task.y]))
