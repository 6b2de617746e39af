"""Tables with one row for each task or feature."""

import numpy as np
import pandas as pd

from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.stability.intervals import distance_intervals
from mtsim_core.analyses.stability.resampled_distances import count_match_candidates
from mtsim_core.presentation.tables import frames
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData

MOST_TASKS_WITH_INTERVALS = 300
"""Past this, the figures of all tasks would take every distance of every resample."""
INTERVAL_COLUMNS = ("low", "high", "among_nearest", "noise")


def too_many_for_intervals(data: StudyData) -> bool:
    return len(data.tasks) ** 2 * count_match_candidates(data) > MOST_TASKS_WITH_INTERVALS**2


def nearest_table(comparison: Comparison) -> pd.DataFrame:
    """Each task's nearest, blank where it has none. What resampling says is there only where it says anything."""
    data, nearest = comparison.data, comparison.neighbours
    tasks, found = np.arange(len(nearest)), nearest >= 0
    distance = np.where(found, comparison.distances[tasks, nearest], np.nan)
    table = pd.DataFrame(
        {
            "task": data.tasks,
            "nearest": [data.tasks[other] if other >= 0 else None for other in nearest],
            "distance": distance,
            "closer_than": np.where(found, comparison.closer_than(distance), np.nan),
            "coverage": np.where(found, comparison.coverage[tasks, nearest], np.nan),
        }
    )
    if data.resamples is None or too_many_for_intervals(data) or no_signal(comparison):
        return table
    figures = np.full((len(tasks), len(INTERVAL_COLUMNS)), np.nan)
    for task in np.flatnonzero(found).tolist():
        if intervals := distance_intervals(comparison, task):
            figures[task] = [getattr(intervals, name)[nearest[task]] for name in INTERVAL_COLUMNS]
    return table.join(pd.DataFrame(figures, columns=INTERVAL_COLUMNS))


def models_table(comparison: Comparison) -> pd.DataFrame:
    summaries = comparison.data.summaries
    about = {name: [getattr(summary, name) for summary in summaries] for name in ("model", "rows", "mean")}
    losses = frames.tested_losses(comparison.data).drop(columns="unexplained")
    return losses.assign(**about)[[*about, *losses]].reset_index()


def weights_table(comparison: Comparison) -> pd.DataFrame:
    """`importance` is the models' own and `weight` the one in force, both as means over tasks."""
    data = comparison.data
    return pd.DataFrame(
        {
            "feature": data.feature_names,
            "importance": Comparison(data).mean_weights if data.importances.any() else 0.0,
            "factor": comparison.weights.factors(data.feature_names),
            "weight": comparison.mean_weights,
            "typical_effect": data.typical_effects,
        }
    )
