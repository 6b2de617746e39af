"""Groups by a cheap measure, in time and memory that grow with the tasks and not with their pairs."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from sklearn.cluster import KMeans

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.errors import MtsimError
from mtsim_core.measure import Axis, Curves, on_knots, on_levels
from mtsim_core.settings import Settings

STARTS = 10


def weighted_points(curves: Curves, axes: Sequence[Axis], importances: Floats) -> Floats:
    """(tasks, knots of all features). Squared gaps count by a knot's share of rows and by its feature's mean weight.

    Each task's own weights would add their noise to that of its curves.
    A curve that is not estimable, and a level that a task lacks, stand as no effect.
    """
    parts, weights = [], importances.mean(axis=0)
    for feature, axis in enumerate(axes):
        estimable = curves[:, feature].lengths > 0
        effects = np.zeros((len(estimable), len(axis.knots)))
        effects[estimable] = (on_levels if axis.categorical else on_knots)(curves[estimable, feature], axis)
        parts.append(np.nan_to_num(effects) * np.sqrt(weights[feature] * np.array(axis.shares)))
    return np.hstack(parts)


def refuse_best_match(settings: Settings) -> None:
    if settings.match == "best":
        raise MtsimError(
            "A survey's groups compare features by name, so they cannot be made under best match. "
            "Match by name and declare which names are the same, or ask who is nearest to one task."
        )


def check_group_count(k: object, tasks: int) -> None:
    if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= int(k) <= tasks:
        raise MtsimError(f"The number of groups is {k!r}; it must be a whole number from 1 to {tasks:,}.")


def k_means_groups(points: Floats, k: int, seed: int) -> Ints:
    """k-means, numbered from 1 for the largest group."""
    check_group_count(k, len(points))
    # Rounded, since k-means cannot tell apart curves that differ only by rounding error.
    points = (points / (float(np.abs(points).max(initial=0.0)) or 1.0)).round(6)
    if (distinct := len(np.unique(points, axis=0))) < k:
        raise MtsimError(f"The tasks' curves are too alike for {k:,} groups. Ask for at most {distinct:,}.")
    if k == 1:
        return np.ones(len(points), np.intp)
    labels = KMeans(k, n_init=STARTS, random_state=seed).fit_predict(points)
    _, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    return 1 + np.lexsort((firsts, -sizes)).argsort()[labels]
