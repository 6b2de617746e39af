"""The public face of a study."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mtsim_core._utils.wording import counted
from mtsim_core.analyses.checks.run import run_checks
from mtsim_core.analyses.groups.outliers import score_outliers
from mtsim_core.analyses.groups.support import group_support
from mtsim_core.analyses.stability.intervals import distance_intervals, noise_floors
from mtsim_core.api.relations import Relations
from mtsim_core.check import Check
from mtsim_core.errors import MtsimError
from mtsim_core.measure import Curve
from mtsim_core.presentation.notebook import summary_html
from mtsim_core.presentation.tables import frames
from mtsim_core.presentation.view import StudyView
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_file import read_study, write_study
from mtsim_core.results.weights import Mode, Weights
from mtsim_core.settings import Settings


class Study:
    """The result of `analyze` or `load`. It holds curves and distances, but no rows and no models."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._data = comparison, comparison.data

    def __repr__(self) -> str:
        return f"<Study of {counted(len(self.tasks), self._data.noun)}, {counted(len(self.features), 'feature')}>"

    def _repr_html_(self) -> str:
        return summary_html(StudyView(self._comparison))

    @property
    def tasks(self) -> tuple[str, ...]:
        return self._data.tasks

    @property
    def features(self) -> tuple[str, ...]:
        return self._data.feature_names

    @property
    def settings(self) -> Settings:
        """The settings that were used, with the preset's values written out."""
        return self._data.settings

    @property
    def importances(self) -> pd.DataFrame:
        """Task by feature: the weights in force. Each row sums to 1."""
        return pd.DataFrame(
            self._comparison.importances, frames.task_index(self._data), frames.feature_index(self._data)
        )

    @property
    def losses(self) -> pd.DataFrame:
        """By task: `loss` (RMSE, or the Brier score), `r2`, their `basis`, and the share `unexplained` by curves."""
        return frames.losses(self._data)

    @property
    def checks(self) -> tuple[Check, ...]:
        """What may make this study mislead, each with a stable `code`, a `message` and a `remedy`."""
        return run_checks(self._comparison)

    def weighted(
        self, weights: Mapping[str, float] | None = None, *, mode: Mode = "replace", adjust_for_loss: bool = False
    ) -> "Study":
        """This study under other weights, with no refit.

        With `mode="replace"` the weights stand for every task's importances, and features left out weigh 0. With
        `"scale"` they multiply each task's own, and features left out keep theirs. None keeps each task's own.
        """
        chosen = Weights({} if weights is None else dict(weights), mode, bool(adjust_for_loss))
        return Study(Comparison(self._data, replace(chosen, mode="scale") if weights is None else chosen))

    def distances(self) -> pd.DataFrame:
        """Task by task. Rows are the reference, whose importances weigh the features, so it is not symmetric."""
        return self._square(self._comparison.distances)

    def feature_distances(self, feature: str) -> pd.DataFrame:
        """Task by task, from one feature's curve to its namesake's or its best match's; NaN where there is none."""
        return self._square(self._data.distances[self._data.feature_index(feature)])

    def nearest(self, task: str) -> pd.DataFrame:
        """The other tasks, nearest first, with `distance` and `coverage`. Those with coverage under 0.5 come last."""
        reference = self._data.task_index(task)
        columns = {"distance": self._comparison.distances[reference], "coverage": self._comparison.coverage[reference]}
        return pd.DataFrame(columns, frames.task_index(self._data)).take(self._comparison.ranked(reference))

    def explain(self, task: str, other: str) -> pd.DataFrame:
        """By feature: `distance`, `weight`, `contribution` and `overlap`. Contributions sum to the pair's distance.

        Under best match, `match` names the feature of `other` that each was compared with.
        """
        return frames.breakdown(self._comparison, self._data.task_index(task), self._data.task_index(other))

    def curve(self, task: str, feature: str, *, smoothed: bool = False) -> Curve:
        """The curve as the model gave it, or its spline."""
        if smoothed:
            self._require_smoothing()
        data = self._data
        return data.curve(data.task_index(task), data.feature_index(feature), raw=not smoothed)

    def smoothing(self) -> pd.Series:
        """The distances with and without smoothing, under each task's own importances; `difference` is their gap."""
        self._require_smoothing()
        return frames.smoothing(self._data)

    def _require_smoothing(self) -> None:
        if self._data.smoothed is None:
            raise MtsimError('This study was not smoothed. Run it with Settings(smoothing="display").')

    def clusters(self, k: int | None = None, *, linkage: str = "ward") -> pd.Series:
        """Each task's group, from 1 to `k`. With no `k`, the suggested number: 1 where there are no clear groups."""
        return frames.clusters(self._comparison, k, linkage)

    def membership(self) -> pd.DataFrame:
        """Task by group: the pooled model's probability of each of its groups. Rows sum to 1, whatever the weights."""
        return frames.membership(self._data)

    def heterogeneity(self) -> pd.DataFrame:
        """By feature: the `spread` of the tasks' curves in the target's units, and the `p` value of no spread."""
        return frames.heterogeneity(self._data)

    def stability(self, task: str) -> pd.DataFrame:
        """The other tasks, nearest first, with what resampling says; NaN where a model is not validated.

        `low` and `high` are a 90% interval on `distance`. `among_nearest` is the share of resamples in which the task
        is one of the five nearest. Two tasks whose distance is at most `noise` are not distinguishable.
        """
        if self._data.resamples is None:
            raise MtsimError("This study has no resamples. Run it with resamples=30.")
        reference = self._data.task_index(task)
        intervals = distance_intervals(self._comparison, reference)
        columns = {name: getattr(intervals, name, np.nan) for name in ("low", "high", "among_nearest", "noise")}
        table = pd.DataFrame(
            {"distance": self._comparison.distances[reference], **columns}, frames.task_index(self._data)
        )
        return table.take(self._comparison.ranked(reference))

    def support(self, k: int | None = None, *, linkage: str = "ward") -> pd.Series:
        """For each group of `clusters`, the share of resamples that find it again; NaN where that is not known."""
        count = int(self.clusters(k, linkage=linkage).max())
        groups = pd.RangeIndex(1, count + 1, name="group")
        return pd.Series(group_support(self._comparison, count, linkage), groups, name="support")

    def outliers(self) -> pd.DataFrame:
        """By task, the least like any other first: `distance` to its nearest few, its `noise` floor, and `score`.

        The score is distance over noise, as a multiple of the median task's.
        """
        found = score_outliers(self._comparison)
        columns = {"distance": found.distance, "noise": noise_floors(self._comparison), "score": found.score}
        return pd.DataFrame(columns, frames.task_index(self._data)).take(found.ranked)

    @property
    def relations(self) -> Relations:
        """From whom each task should borrow data, in a study that was run with `borrowing=True`."""
        return Relations(self._data)

    def learnt_coefficients(self) -> pd.DataFrame:
        """Task by donor: the coefficients that an adversarial network ended with. Each row sums to 1."""
        if (training := self._data.training) is None:
            raise MtsimError('This study has no adversarial network. Run it with Settings(model="amtnn").')
        tasks = pd.Index(training.tasks, name="task")
        return pd.DataFrame(training.coefficients, tasks, tasks.rename("donor"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a study file, with the weights in force."""
        write_study(replace(self._data, weights=self._comparison.weights), Path(path))

    def _square(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, frames.task_index(self._data), frames.task_index(self._data, "other"))


def load(path: str | os.PathLike[str]) -> Study:
    """Open a study file."""
    data = read_study(Path(path))
    return Study(Comparison(data, data.weights))


def get_comparison(study: Study) -> Comparison:
    """For the rest of mtsim, which works on arrays."""
    return study._comparison
