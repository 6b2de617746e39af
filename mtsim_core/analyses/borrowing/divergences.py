"""How far apart two tasks' rows lie, whatever their targets. Rows are standardised over all tasks."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeClassifier

from mtsim_core._utils.arrays import Bools, Floats, Ints

NEIGHBOURS, DEPTH = 5, 3


@dataclass(frozen=True, eq=False)
class PointSample:
    """Some of a task's rows, in random order, and the fold of each."""

    points: Floats
    folds: Ints


def wasserstein(one: Floats, other: Floats) -> float:
    """The least mean distance that the rows of one must travel to become those of the other."""
    import ot  # it takes a second, and only this needs it

    return float(ot.emd2([], [], cdist(one, other), numItermax=10_000_000))


def h_divergence(one: PointSample, other: PointSample) -> float:
    """2 × accuracy − 1 of the better of two cross-validated classifiers: 0 at chance, and 1 if they never err.

    A shallow tree finds a gap in one feature among many, and nearest neighbours one of any shape among few.
    """
    count = min(len(one.points), len(other.points))  # equally many, so that chance is a half
    points = np.concatenate([one.points[:count], other.points[:count]])
    folds, is_other = np.append(one.folds[:count], other.folds[:count]), np.arange(2 * count) >= count
    predictions = np.full((2, len(points)), 0.5)
    for fold in np.unique(folds):
        unseen = folds == fold
        if len(set(is_other[~unseen])) == 2:
            predictions[:, unseen] = _classify(points[~unseen], is_other[~unseen], points[unseen])
    return max(float(1 - 2 * np.abs(predictions - is_other).mean(axis=1).min()), 0.0)


def _classify(points: Floats, is_other: Bools, unseen: Floats) -> tuple[Bools, Bools]:
    tree = DecisionTreeClassifier(max_depth=DEPTH, random_state=0).fit(points, is_other)
    nearest = np.argsort(cdist(unseen, points), axis=1, kind="stable")[:, :NEIGHBOURS]
    return tree.predict(unseen), is_other[nearest].mean(axis=1) > 0.5
