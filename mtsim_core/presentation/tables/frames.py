"""The pandas objects that both the public classes and the exports are made of."""

import numpy as np
import pandas as pd

from mtsim_core.analyses.borrowing.weights import require_borrowing
from mtsim_core.analyses.groups.new_tasks import all_groups
from mtsim_core.errors import MtsimError
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.matched_curves import match_names
from mtsim_core.results.study_data import StudyData
from mtsim_core.settings import Settings


def task_index(data: StudyData, name: str = "task") -> pd.Index:
    return pd.Index(data.tasks, name=name)


def feature_index(data: StudyData) -> pd.Index:
    return pd.Index(data.feature_names, name="feature")


def losses(data: StudyData) -> pd.DataFrame:
    rows = [
        (each.loss and each.loss.value, each.own_loss and each.own_loss.r2, each.loss and each.loss.basis)
        for each in data.summaries
    ]
    table = pd.DataFrame(rows, task_index(data), ["loss", "r2", "basis"]).astype({"loss": float, "r2": float})
    table["unexplained"] = np.array([summary.unexplained for summary in data.summaries], float)
    if any(measured := [summary.measured for summary in data.summaries]):
        table["measured_loss"] = np.array([loss and loss.value for loss in measured], float)
        table["measured_basis"] = [loss and loss.basis for loss in measured]
    return table


def tested_losses(data: StudyData) -> pd.DataFrame:
    """As the pages show them: with no R² for a model that was tested only on its own rows."""
    return losses(data).assign(r2=np.array([summary.tested_r2 for summary in data.summaries], float))


def breakdown(comparison: Comparison, task: int, other: int) -> pd.DataFrame:
    data, columns = comparison.data, vars(comparison.breakdown(task))
    if data.matches is not None:
        columns = {"match": match_names(data, task), **columns}
    return pd.DataFrame({name: values[other] for name, values in columns.items()}, feature_index(data))


def smoothing(data: StudyData) -> pd.Series:
    if (effect := data.smoothing_effect) is None:
        raise MtsimError("No two tasks have a distance, so smoothing changes none.")
    spreads = {"raw": effect.raw, "smoothed": effect.smoothed, "difference": effect.difference}
    figures = {f"{name}_{part}": value for name, each in spreads.items() for part, value in vars(each).items()}
    return pd.Series({**figures, "rmse": effect.rmse, "spearman": effect.spearman}, dtype=float, name="smoothing")


def clusters(comparison: Comparison, count: int | None, linkage: str) -> pd.Series:
    return pd.Series(all_groups(comparison, count, linkage), task_index(comparison.data), name="group")


def membership(data: StudyData) -> pd.DataFrame:
    if (pooled := data.pooled) is None:
        raise MtsimError('Only the pooled model gives probabilities of groups. Run with Settings(model="pooled").')
    groups = pd.RangeIndex(1, pooled.membership.shape[1] + 1, name="group")
    return pd.DataFrame(pooled.membership, task_index(data), groups)


def heterogeneity(data: StudyData) -> pd.DataFrame:
    if (found := data.heterogeneity) is None:
        raise MtsimError(
            "This study has no test of whether tasks differ. That needs a target, and is made when a whole table "
            "is run; a study from an earlier version of mtsim must be run again."
        )
    return pd.DataFrame({"spread": found.spread, "p": found.p}, feature_index(data))


def gains(data: StudyData) -> pd.DataFrame:
    found = require_borrowing(data)
    table = pd.DataFrame(found.errors, task_index(data), ["alone", "pooled", "borrowing"]).assign(
        verdict=found.verdicts
    )
    return table if found.pooled_model is None else table.assign(pooled_model=found.pooled_model)


def gains_by_rows(data: StudyData) -> pd.DataFrame:
    if (found := require_borrowing(data).by_rows) is None:
        raise MtsimError("The gain by rows is measured only where each task keeps its own level. Run with that again.")
    rows = pd.Index(found[:, 0].astype(int), name="rows")
    return pd.DataFrame(found[:, 1:], rows, ["alone", "pooled", "borrowing", "pooled_model"])


def bound(data: StudyData, settings: Settings) -> pd.DataFrame:
    terms = require_borrowing(data).bound(settings)
    return pd.DataFrame(terms, task_index(data), ["weighted_loss", "norm", "weighted_divergence"])
