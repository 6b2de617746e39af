"""How much of a model its curves leave unexplained. They see one feature at a time, so x1 * x2 escapes them."""

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core.cohort.tasks import Task
from mtsim_core.measure import Curves
from mtsim_core.models.predictor import Predictor

FEWEST_ROWS = 10
LEAST_R2 = 0.2
TOO_MUCH = 0.4


def unexplained_share(
    model: Predictor, task: Task, curves: Curves, unseen_r2: float | None, predictions: Floats | None = None
) -> float | None:
    """Of the variance of the predictions; or with `unseen_r2`, of what the model predicts of rows it has not seen.

    The second leaves out the noise that a forest learns by heart. None where there is too little to tell.
    """
    count, features = task.values.shape
    if features == 1 or (unseen_r2 is not None and unseen_r2 < LEAST_R2):
        return None
    if unseen_r2 is not None:
        wanted = np.asarray(task.y)
    else:
        wanted = model.predict(task.values, np.arange(count)) if predictions is None else predictions
    estimable = np.flatnonzero(curves.lengths)
    rows = ~np.isnan(task.values[:, estimable]).any(axis=1) & ~np.isnan(wanted)
    wanted = wanted[rows]
    if len(wanted) < FEWEST_ROWS or wanted.min() == wanted.max():
        return None

    def share(summed: Floats) -> float:
        r2 = 1 - (wanted - summed[rows]).var() / wanted.var()
        return float(np.clip(1 - r2 / (unseen_r2 or 1), 0, 1))

    shapes = {feature: curves[feature].single() for feature in estimable}
    (between, at_edges), edges = np.zeros((2, count)), np.full(task.values.shape, np.nan)
    for feature, curve in shapes.items():
        between += np.interp(task.values[:, feature], curve.edges, curve.effect)
    if (rough := share(between)) < TOO_MUCH:
        return rough
    # A straight line across a wide bin can miss much of a model that has no interaction. Ask the model itself.
    for feature, curve in shapes.items():
        below = np.searchsorted(curve.edges, task.values[:, feature], "right") - 1
        edges[rows, feature] = curve.edges[below[rows]]
        at_edges += curve.effect[below]
    return min(rough, share(at_edges + model.differences(task.values, edges, task.values).sum(axis=1)))
