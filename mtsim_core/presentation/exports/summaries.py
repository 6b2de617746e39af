"""Tables with one row for each task or feature."""

import numpy as np
import pandas as pd

from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.stability.intervals import standing_of
from mtsim_core.analyses.stability.resampled_distances import rivals_of
from mtsim_core.api.study import Study
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import Record

MOST_TASKS_WITH_STANDING = 300
"""Past this, the figures of all tasks would take every distance of every resample."""
STANDING = ("low", "high", "among_nearest", "noise")


def too_many_for_standing(record: Record) -> bool:
    return len(record.tasks) ** 2 * rivals_of(record) > MOST_TASKS_WITH_STANDING**2


def nearest_table(comparison: Comparison) -> pd.DataFrame:
    """Each task's nearest, blank where it has none. What resampling says is there only where it says anything."""
    record, nearest = comparison.record, comparison.neighbours
    tasks, found = np.arange(len(nearest)), nearest >= 0
    distance = np.where(found, comparison.distances[tasks, nearest], np.nan)
    table = pd.DataFrame(
        {
            "task": record.tasks,
            "nearest": [record.tasks[other] if other >= 0 else None for other in nearest],
            "distance": distance,
            "closer_than": np.where(found, comparison.closer_than(distance), np.nan),
            "coverage": np.where(found, comparison.coverage[tasks, nearest], np.nan),
        }
    )
    if record.resamples is None or too_many_for_standing(record) or no_signal(comparison):
        return table
    figures = np.full((len(tasks), len(STANDING)), np.nan)
    for task in np.flatnonzero(found).tolist():
        if standing := standing_of(comparison, task):
            figures[task] = [getattr(standing, name)[nearest[task]] for name in STANDING]
    return table.join(pd.DataFrame(figures, columns=STANDING))


def models_table(comparison: Comparison) -> pd.DataFrame:
    summaries = comparison.record.summaries
    about = {name: [getattr(summary, name) for summary in summaries] for name in ("model", "rows", "mean")}
    return Study(comparison).losses.assign(**about)[[*about, "loss", "r2", "basis"]].reset_index()


def weights_table(comparison: Comparison) -> pd.DataFrame:
    """`importance` is the models' own and `weight` the one in force, both as means over tasks."""
    record = comparison.record
    return pd.DataFrame(
        {
            "feature": record.feature_names,
            "importance": Comparison(record).mean_weights if record.importances.any() else 0.0,
            "factor": comparison.weights.factors(record.feature_names),
            "weight": comparison.mean_weights,
            "typical_effect": record.typical_effects,
        }
    )
