"""A study as tables, under the weights in force."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core.analyses.checks.run import run_checks
from mtsim_core.cohort.encoding import as_dates
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.matched_curves import match_names
from mtsim_core.results.study_data import StudyData

NEIGHBOURS_LISTED = 20


def neighbours_table(comparison: Comparison) -> pd.DataFrame:
    names, rows = comparison.data.tasks, []
    for task, name in enumerate(names):
        nearest = comparison.ranked(task)[: min(comparison.comparable[task].sum(), NEIGHBOURS_LISTED)]
        rows += [
            (name, rank, names[other], comparison.distances[task, other], comparison.coverage[task, other])
            for rank, other in enumerate(nearest, 1)
        ]
    return pd.DataFrame(rows, columns=["task", "rank", "other", "distance", "coverage"])


def features_table(comparison: Comparison) -> pd.DataFrame:
    """One row for each ordered pair of tasks and each feature."""
    data = comparison.data
    tasks, features = np.array(data.tasks, object), np.array(data.feature_names, object)
    parts = []
    for task in range(len(tasks)):
        others = np.delete(np.arange(len(tasks)), task)
        names = {
            "task": tasks[task],
            "other": tasks[others].repeat(len(features)),
            "feature": np.tile(features, len(others)),
        }
        if data.matches is not None:
            names["match"] = match_names(data, task)[others].ravel()
        numbers = {name: values[others].ravel() for name, values in vars(comparison.breakdown(task)).items()}
        parts.append(pd.DataFrame(names | numbers))
    return pd.concat(parts, ignore_index=True)


def curves_table(data: StudyData) -> pd.DataFrame:
    """One row for each point of each curve. A bin's share of the rows stands at its upper edge."""
    parts = []
    for index, feature in enumerate(data.features):
        curves = data.curves[:, index]
        task, point = np.nonzero(~np.isnan(curves.edges))
        x = curves.edges[task, point]
        if feature.levels:
            x = np.array(feature.levels, object)[x.astype(int)]
        columns = {
            "task": np.array(data.tasks, object)[task],
            "feature": feature.name,
            "x": np.array(as_dates(x) if feature.kind == "date" else x, object),
            "effect": curves.effect[task, point],
            "share": curves.share[task, point],
        }
        if data.smoothed is not None:
            columns["smoothed_effect"] = data.smoothed[task, index, point]
        parts.append(pd.DataFrame(columns, index=task))
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def checks_table(comparison: Comparison) -> pd.DataFrame:
    rows = [
        (check.code, check.level, check.message, check.remedy, "; ".join(check.tasks), "; ".join(check.features))
        for check in run_checks(comparison)
    ]
    return pd.DataFrame(rows, columns=["code", "level", "message", "remedy", "tasks", "features"])


def square_table(tasks: tuple[str, ...], values: Floats) -> pd.DataFrame:
    """With each row's task in the first column."""
    return pd.DataFrame(values, pd.Index(tasks, name="task"), tasks).reset_index(allow_duplicates=True)
