"""The distances and weights in each resample."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.measure import Curves
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.resamples import Resamples
from mtsim_core.results.study_data import StudyData


def resampled_weights(comparison: Comparison, resamples: Resamples) -> Floats:
    weights = comparison.weights.applied(resamples.importances, comparison.data.feature_names)
    return np.where(weights.any(axis=-1, keepdims=True), weights, comparison.importances)


def resampled_distances(data: StudyData, resamples: Resamples, tasks: Ints, rows: Ints | None) -> Floats:
    shape = (len(resamples), len(data.features), len(tasks if rows is None else rows), len(tasks))
    layers = np.empty(shape, np.float32)
    own = data.curves[tasks]
    # Under best match every resample is matched anew, so that an interval also holds the doubt about the match.
    for number, effect in enumerate(_measured_effect(data)):
        layers[number] = data.metric.distances(Curves(own.edges, effect[tasks], own.share), rows)
    return layers  # type: ignore[return-value]


@memoize
def _measured_effect(data: StudyData) -> Floats:
    assert data.resamples is not None
    return data.as_measured(data.resamples.effect)


def count_match_candidates(data: StudyData) -> int:
    """How many of another task's curves each curve is compared with."""
    return 1 if data.matches is None else max(int((data.curves.lengths > 0).sum(axis=1).max()), 1)
