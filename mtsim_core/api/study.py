"""The public face of a study."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mtsim_core._utils.archive import replacing
from mtsim_core._utils.wording import counted
from mtsim_core.analyses.attributes.effects import effects_table
from mtsim_core.analyses.checks.analysis import losses_table
from mtsim_core.analyses.checks.run import run_checks
from mtsim_core.analyses.distances.smoothing import smoothing_table
from mtsim_core.analyses.distances.tables import breakdown_table
from mtsim_core.analyses.forecasts.tables import backtest_table, predict_rows
from mtsim_core.analyses.groups.analysis import clusters_table, membership_table
from mtsim_core.analyses.groups.departures import departures
from mtsim_core.analyses.groups.members import group_support, listed_outliers, score_outliers
from mtsim_core.analyses.heterogeneity.analysis import heterogeneity_table
from mtsim_core.analyses.outcomes.summaries import outcome_test, outcomes_by_group
from mtsim_core.analyses.periods.analysis import period_changes
from mtsim_core.analyses.rates.slopes import rates_table
from mtsim_core.analyses.stability.intervals import distance_intervals, noise_floors
from mtsim_core.analyses.updates.opening import opening_view
from mtsim_core.api.relations import Relations
from mtsim_core.check_catalogue import Check
from mtsim_core.errors import MtsimError
from mtsim_core.io.pieces import Source
from mtsim_core.measure.curves import Curve
from mtsim_core.neural.model import Training
from mtsim_core.reporting.registry import build_table, headline, list_exports
from mtsim_core.reporting.report import report_html, summary_html
from mtsim_core.reporting.scores import by_target
from mtsim_core.reporting.tables import feature_index, task_index
from mtsim_core.reporting.view import StudyView
from mtsim_core.settings import Settings
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.file import read_study, write_study
from mtsim_core.study.grouping import group_tasks
from mtsim_core.study.identifying import identifying_words, unasked_columns, without_identifiers
from mtsim_core.study.placing import place_tasks
from mtsim_core.study.result import StudyData
from mtsim_core.study.scores import by_term
from mtsim_core.study.weighted_pairs import Row
from mtsim_core.study.weights import Mode, Weights


class Study:
    """Tasks' curves, and the distances between them. Get one from `analyze` or `load`.

    It holds no rows and no models. The methods' examples continue this one.

    Examples
    --------
    >>> import numpy as np, pandas as pd, mtsim_core as mt
    >>> table = pd.DataFrame({"id": np.repeat(["a", "b", "c"], 30), "dose": np.tile(np.arange(30.0), 3)})
    >>> table["score"] = table.id.map({"a": 1.0, "b": 1.1, "c": -1.0}) * table.dose + np.sin(table.index)
    >>> linear = mt.Settings(model="linear")
    >>> study = mt.analyze(table, task="id", target="score", settings=linear, resamples=10)
    >>> study
    <Study of 3 tasks, 1 feature>
    """

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._data = comparison, comparison.data

    def __repr__(self) -> str:
        return f"<Study of {counted(len(self.tasks), self._data.noun)}, {counted(len(self.features), 'feature')}>"

    def _repr_html_(self) -> str:
        return summary_html(self._view)

    @property
    def _view(self) -> StudyView:
        """A file from the dashboard has the groups that were on its screen."""
        return opening_view(self._data, self._comparison)

    @property
    def tasks(self) -> tuple[str, ...]:
        """The tasks' names, in the order of every table."""
        return self._data.tasks

    @property
    def features(self) -> tuple[str, ...]:
        """The features' names, in the order of every table."""
        return self._data.feature_names

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the target, or of each of several scores."""
        return tuple(part.target.name for part in self._data.parts)

    @property
    def settings(self) -> Settings:
        """The settings that were used, with the preset's values written out."""
        return self._data.settings

    @property
    def importances(self) -> pd.DataFrame:
        """Task by feature: the weights in force. Each row sums to 1."""
        return pd.DataFrame(self._comparison.importances, task_index(self._data), feature_index(self._data))

    @property
    def losses(self) -> pd.DataFrame:
        """By task: `loss` (RMSE, or the Brier score), `r2`, their `basis`, and the share `unexplained` by curves."""
        return by_target(self._data, losses_table)

    @property
    def checks(self) -> tuple[Check, ...]:
        """What may make this study mislead, each with a stable `code`, a `message` and a `remedy`."""
        return run_checks(self._comparison)

    @property
    def tables(self) -> tuple[str, ...]:
        """The names that `table` takes: one for each sheet of the workbook, whichever analysis it is from."""
        return tuple(export.key for export in list_exports(self._data))

    def table(self, name: str, k: int | None = None, *, linkage: str = "ward") -> pd.DataFrame:
        """A table of any analysis, as it is exported.

        Parameters
        ----------
        name : str
            One of `tables`.
        k : int, optional
            The number of groups. By default it is the suggested one, which is 1 where there are no clear groups.
        linkage : {"ward", "average", "complete", "single"}, default "ward"

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> study.table("nearest").nearest.tolist()[:2]
        ['b', 'a']
        """
        group_tasks(self._comparison, linkage).groups(k)  # refuses a number of groups that cannot be
        return build_table(StudyView(self._comparison, chosen_count=k, linkage=linkage), name)

    def summary(self) -> str:
        """The study in a few sentences, under the weights in force. The Overview and the report open with them.

        Returns
        -------
        str
            A line each on what the cohort does, how much tasks differ, what goes with that, and any groups.

        Examples
        --------
        >>> "Tasks differ in how score changes with dose." in study.summary()
        True
        """
        return headline(*self._view.cut)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the report, under the weights in force: one HTML file, which needs no network.

        Parameters
        ----------
        path : str or PathLike
            It must end in .html or .htm, so that a slip cannot overwrite a table or a study.

        Examples
        --------
        >>> study.report("doses.html")
        """
        if (out := Path(path)).suffix.lower() not in (".html", ".htm"):
            raise MtsimError(f"The report is a web page, so '{out}' must end in .html.")
        self._warn_of_identifiers("Report on")
        try:
            with replacing(out) as file:
                file.write(report_html(self._view).encode())
        except OSError as error:
            raise MtsimError(f"'{out}' cannot be written: {error.strerror}.") from error

    def weighted(
        self, weights: Mapping[str, float] | None = None, *, mode: Mode = "replace", adjust_for_loss: bool = False
    ) -> "Study":
        """This study under other weights, with no refit.

        Parameters
        ----------
        weights : dict, optional
            From feature to a number, 0 or more. None keeps each task's own importances.
        mode : {"replace", "scale"}, default "replace"
            Under "replace" the weights stand for every task's importances, and a feature left out weighs 0. Under
            "scale" they multiply each task's own, and a feature left out keeps its own. A score's name stands for
            all its terms.
        adjust_for_loss : bool, default False
            Whether to multiply each distance by the ratio of the two models' losses.

        Returns
        -------
        Study

        Examples
        --------
        >>> study.weighted({"dose": 2}).importances.dose.tolist()
        [1.0, 1.0, 1.0]
        """
        chosen = Weights(
            by_term(self._data, {} if weights is None else dict(weights), mode), mode, bool(adjust_for_loss)
        )
        return Study(Comparison(self._data, replace(chosen, mode="scale") if weights is None else chosen))

    def distances(self) -> pd.DataFrame:
        """The distance from each task to each other. Lower is more alike.

        Returns
        -------
        DataFrame
            Task by task. Rows are the reference, whose importances weigh the features, so it is not symmetric.
            A study of over 5,000 tasks refuses; use `nearest` there.

        Examples
        --------
        >>> study.distances().loc["a"].idxmax()
        'c'
        """
        self._data.require_pairs("A table of all distances")
        return self._square(self._comparison.distances)

    def feature_distances(self, feature: str) -> pd.DataFrame:
        """The distances on one feature, before any weight.

        Parameters
        ----------
        feature : str

        Returns
        -------
        DataFrame
            Task by task, from this feature's curve to its namesake's or its best match's; NaN where there is none.

        Examples
        --------
        >>> study.feature_distances("dose").shape
        (3, 3)
        """
        self._data.require_pairs("A table of all distances")
        return self._square(self._data.distances[self._data.feature_index(feature)])

    def nearest(self, task: str) -> pd.DataFrame:
        """The other tasks, nearest first. Those that cannot be compared come last.

        Parameters
        ----------
        task : str

        Returns
        -------
        DataFrame
            By task: `distance` and `coverage`, which is blank in a study too large to store its pairs.

        Examples
        --------
        >>> study.nearest("a").index.tolist()
        ['b', 'c']
        """
        return nearest_first(self._data, self._comparison.row(self._data.task_index(task)))

    def explain(self, task: str, other: str) -> pd.DataFrame:
        """What each feature adds to one distance.

        Parameters
        ----------
        task, other : str
            The reference, and the task that it is compared with.

        Returns
        -------
        DataFrame
            By feature: `distance`, `weight`, `contribution` and `overlap`. Contributions sum to the pair's distance.
            Under best match, `match` names the feature of `other` that each was compared with. `overlap` is blank in a
            study too large to store its pairs.

        Examples
        --------
        >>> bool(np.isclose(study.explain("a", "c").contribution.sum(), study.distances().loc["a", "c"]))
        True
        """
        return breakdown_table(self._comparison, self._data.task_index(task), self._data.task_index(other))

    def curve(self, task: str, feature: str, *, smoothed: bool = False) -> Curve:
        """One task's ALE curve of one feature.

        Parameters
        ----------
        task, feature : str
        smoothed : bool, default False
            Whether to give its spline, in a study that was smoothed.

        Returns
        -------
        Curve

        Examples
        --------
        >>> study.curve("c", "dose").edges[[0, -1]].tolist()
        [0.0, 29.0]
        """
        if smoothed:
            self._require_smoothing()
        data = self._data
        return data.curve(data.task_index(task), data.feature_index(feature), raw=not smoothed)

    def smoothing(self) -> pd.Series:
        """What smoothing changes in the distances, under each task's own importances.

        Returns
        -------
        Series
            The mean and deviation of the `raw` and `smoothed` distances and their `difference`; `rmse`; `spearman`.

        Examples
        --------
        >>> smooth = mt.Settings(model="linear", smoothing="display")
        >>> float(mt.analyze(table, task="id", target="score", settings=smooth).smoothing().rmse.round(3))
        0.0
        """
        self._require_smoothing()
        return smoothing_table(self._data)

    def _require_smoothing(self) -> None:
        if self._data.smoothed is None:
            raise MtsimError('This study was not smoothed. Run it with Settings(smoothing="display").')

    def clusters(self, k: int | None = None, *, linkage: str = "ward") -> pd.Series:
        """Each task's group.

        Parameters
        ----------
        k : int, optional
            The number of groups. By default it is the suggested one, which is 1 where there are no clear groups.
        linkage : {"ward", "average", "complete", "single"}, default "ward"

        Returns
        -------
        Series
            By task: a number from 1 to `k`, or 0 for one that has a single visit, or shares too little data with the
            others to be placed.

        Examples
        --------
        >>> study.clusters(2).to_dict()
        {'a': 2, 'b': 2, 'c': 1}
        """
        return clusters_table(self._comparison, k, linkage)

    def membership(self) -> pd.DataFrame:
        """The mixed model's probability of each of its groups, whatever the weights.

        Returns
        -------
        DataFrame
            Task by group. Each row sums to 1.

        Examples
        --------
        >>> pooled = mt.analyze(table, task="id", target="score", settings=mt.Settings(model="pooled"))
        >>> pooled.membership().sum(axis=1).round(6).tolist()
        [1.0, 1.0, 1.0]
        """
        return membership_table(self._data)

    def heterogeneity(self) -> pd.DataFrame:
        """Whether the tasks' curves differ, on each feature.

        Returns
        -------
        DataFrame
            By feature: the `spread` between tasks in the target's units, and the `p` value of no spread.
            `p_lasting`, which an earlier study lacks, is that p value where noise may never fade.

        Examples
        --------
        >>> bool(study.heterogeneity().p["dose"] < 0.001)
        True
        """
        return heterogeneity_table(self._data)

    def rates(self, feature: str | None = None, *, target: str | None = None) -> pd.DataFrame:
        """How fast each task changes: the slope of its curve over its own rows, at its own level.

        Along the time that is the whole change. Along any other feature, the rest are held still.

        Parameters
        ----------
        feature : str, optional
            A number or a date. By default it is the time, or else the study's only number.
        target : str, optional
            The score, in a study of several. Tasks that lack it have no row.

        Returns
        -------
        DataFrame
            By task: the `estimate` in the target's units for one unit of the feature, which for a date is a day.
            `low` and `high` are a 90% interval, where there are resamples or the mixed model ran. The `percentile`,
            from 0 to 100, sets it beside the cohort over the same range. A task with one value of the feature has NaN.

        Examples
        --------
        >>> study.rates().estimate.round(1).to_dict()
        {'a': 1.0, 'b': 1.1, 'c': -1.0}
        """
        return rates_table(self._data.part(target), feature)

    def predict(self, rows: Source, *, target: str | None = None) -> pd.DataFrame:
        """What is to be expected at a later visit. It needs the mixed model, and a time column that is a feature.

        Parameters
        ----------
        rows : DataFrame or path
            The task column, the time and any other features. One that is left out or blank widens the interval.
            A time over twice as far ahead as was tested is refused.
        target : str, optional
            The score, in a study of several.

        Returns
        -------
        DataFrame
            For each row its `task` and time, the `estimate`, and `low` and `high`, a 90% interval for a new
            measurement. `rmse` and `rmse_last_value` are from `backtest`. It warns if the first is no lower.
            The rows of a task whose record has ended, as by a death, are blank, with a warning.

        Examples
        --------
        >>> visits = pd.DataFrame({"id": np.arange(20).repeat(6), "year": np.tile(np.arange(6), 20)})
        >>> visits["score"] = visits.id * visits.year + np.random.default_rng(0).normal(0, 0.2, 120)
        >>> followed = mt.analyze(visits, task="id", target="score")
        >>> followed.predict(pd.DataFrame({"id": [5, 10], "year": 6})).estimate.round(-1).tolist()
        [30.0, 60.0]
        """
        found = predict_rows(self._data.part(target), rows)
        for words in found.warnings:
            warnings.warn(words, stacklevel=2)
        return found.table

    def backtest(self, *, target: str | None = None, time_alone: bool = False) -> pd.DataFrame:
        """How well `predict` did on the last visit of each task that has three, with those hidden from a new fit.

        Parameters
        ----------
        target : str, optional
            The score, in a study of several.
        time_alone : bool
            Whether the other features of a hidden visit are hidden too, as they are for the dashboard's fan.

        Returns
        -------
        DataFrame
            For `mtsim`, the task's `last value` and the `cohort`'s mean course: the `rmse`, the `coverage` and mean
            `width` of 90% intervals, and the number of `tasks`.

        Examples
        --------
        >>> visits = pd.DataFrame({"id": np.arange(20).repeat(6), "year": np.tile(np.arange(6), 20)})
        >>> visits["score"] = visits.id * visits.year + np.random.default_rng(0).normal(0, 0.2, 120)
        >>> mt.analyze(visits, task="id", target="score").backtest().rmse.sort_values().index.tolist()
        ['mtsim', 'last value', 'cohort']
        """
        return backtest_table(self._data.part(target), time_alone)

    def attribute_effects(self) -> pd.DataFrame:
        """Whether arm, age, sex or site goes with how tasks respond, and by how much. It needs no groups.

        Returns
        -------
        DataFrame
            A row for each `attribute` that can be tested and each `feature`, from the smallest `p`. The `estimate` is
            the difference in slope over the `contrast`, in the target's units, between `low` and `high` (95%).
            `p_adjusted` allows for all rows, and `explained` is the share of the differences between tasks. The last
            rows have the feature "(level)", and are of the mean score. With several scores, `target` comes first.

        Examples
        --------
        >>> study.attribute_effects().columns.tolist()
        ['attribute', 'feature', 'contrast', 'estimate', 'low', 'high', 'p', 'p_adjusted', 'explained']
        """
        return by_target(self._data, effects_table)

    def place(self, table: Source, *, models: Any = None) -> "Study":
        """This study with new tasks placed in it. Its own distances, tree and groups stay exactly as they are.

        Parameters
        ----------
        table : DataFrame, path, or a list or dict of them
            The new tasks' rows, with the study's columns. Without the task column, they are one task called "new".
        models : dict, model or paths, optional
            The new tasks' models, as in `analyze`.

        Returns
        -------
        Study
            A new task has neighbours, but is nobody's. `clusters` gives it 0 if it fits no group.

        Examples
        --------
        >>> study.place(table.query("id == 'c'").assign(id="d")).nearest("d").index[0]
        'c'
        """
        return Study(Comparison(place_tasks(self._data, table, models).data, self._comparison.weights))

    def outcomes(
        self, k: int | None = None, *, linkage: str = "ward", times: Sequence[float] | None = None
    ) -> pd.DataFrame:
        """How each group of `clusters` fared, in a study that was run with an `outcome`.

        Parameters
        ----------
        k : int, optional
            The number of groups. By default it is the suggested one, which is 1 where there are no clear groups.
        linkage : {"ward", "average", "complete", "single"}, default "ward"
        times : list of float, optional
            Those after the landmark at which to give survival. By default they are three round ones.

        Returns
        -------
        DataFrame
            By group: the `tasks` that count, their `events`, and the `mean`, the `proportion` or "survival at T", each
            with the `low` and `high` end of a 95% interval. With `competing` events it is "incidence at T". `event`
            says which value that is. The row "no group" has those whose group is unknown or a guess, if there are
            any, and the last row is "everybody".

        Examples
        --------
        >>> fared = table.assign(stay=table.id.map({"a": 2, "b": 4, "c": 9}))
        >>> fared = mt.analyze(fared, task="id", target="score", outcome="stay", settings=linear)
        >>> fared.outcomes(2)["mean"].tolist()
        [9.0, 3.0, 5.0]
        """
        if times is not None and not all(
            isinstance(time, int | float) and time >= 0 for time in np.ravel(times).tolist()
        ):
            raise MtsimError(f"times is {times!r}; it must be a list of numbers from 0 up.")
        return outcomes_by_group(self._comparison, k, linkage, None if times is None else np.ravel(times).tolist())

    def outcome_test(self, k: int | None = None, *, linkage: str = "ward") -> pd.Series:
        """Whether the groups differ in their outcome. Each `k` and each set of weights that you try is another test.

        Parameters
        ----------
        k : int, optional
            The number of groups. By default it is the suggested one, which is 1 where there are no clear groups.
        linkage : {"ward", "average", "complete", "single"}, default "ward"

        Returns
        -------
        Series
            The `statistic`, `p` and the `tasks` counted, under the test's name. There is no p for a single group, or
            for a time to an event without a window.

        Examples
        --------
        >>> float(fared.outcome_test(2).p.round(2))
        0.22
        """
        return outcome_test(self._comparison, k, linkage)

    def period_changes(self) -> pd.DataFrame:
        """Whether each task responds otherwise than in its period before, in a study that was run with `periods`.

        Returns
        -------
        DataFrame
            By task, a row for each `earlier` and `later` period: their `distance`, the `p` of no change in any curve,
            whether it has `changed` at a false discovery rate of 5%, and the `feature` that changed most clearly.
            `level` is the change of level, and `level_only` says that this alone has changed.

        Examples
        --------
        >>> response = table.dose.mask((table.id == "a") & (table.dose >= 15), -table.dose)
        >>> turned = table.assign(score=response + np.random.default_rng(0).normal(size=90))
        >>> mt.analyze(turned, task="id", target="score", periods={"dose": [15]}).period_changes().p.idxmin()
        'a'
        """
        return period_changes(self._comparison)

    def stability(self, task: str) -> pd.DataFrame:
        """How one task's distances hold up under resampling, or under the mixed model's posterior.

        Parameters
        ----------
        task : str

        Returns
        -------
        DataFrame
            The other tasks, nearest first. `low` and `high` are a 90% interval on `distance`. `among_nearest` is the
            share of resamples in which the task is one of the five nearest. Two tasks whose distance is at most
            `noise` are not distinguishable. These are NaN where a model is not validated.

        Examples
        --------
        >>> study.stability("a").eval("distance > noise")["c"].item()
        True
        """
        if self._data.resamples is None:
            raise MtsimError("This study has no resamples. Run it with resamples=30.")
        reference = self._data.task_index(task)
        intervals = distance_intervals(self._comparison, reference)
        columns = {name: getattr(intervals, name, np.nan) for name in ("low", "high", "among_nearest", "noise")}
        table = pd.DataFrame({"distance": self._comparison.row(reference).distances, **columns}, task_index(self._data))
        return table.take(self._comparison.ranked(reference))

    def support(self, k: int | None = None, *, linkage: str = "ward") -> pd.Series:
        """How often each group of `clusters` is found again: in resamples, or for the mixed model's own in refits.

        Parameters
        ----------
        k : int, optional
            The number of groups. By default it is the suggested one, which is 1 where there are no clear groups.
        linkage : {"ward", "average", "complete", "single"}, default "ward"

        Returns
        -------
        Series
            By group: a share from 0 to 1, or NaN where it is not known.

        Examples
        --------
        >>> float(study.support(2)[2])
        1.0
        """
        count = int(self.clusters(k, linkage=linkage).max())
        groups = pd.RangeIndex(1, count + 1, name="group")
        return pd.Series(group_support(self._comparison, count, linkage), groups, name="support")

    def outliers(self) -> pd.DataFrame:
        """The tasks: first those like no other, then those who leave their own course, then the rest by score.

        Returns
        -------
        DataFrame
            By task: the `distance` to its nearest few, its `noise` floor, and `score`. The score is distance over
            noise, as a multiple of the median task's. Where the mixed model finds that a task leaves its own course,
            `departure` is how far, in the target's units; otherwise it is NaN.

        Examples
        --------
        >>> study.outliers().index[0]
        'c'
        """
        found = score_outliers(self._comparison)
        columns = {"distance": found.distance, "noise": noise_floors(self._comparison), "score": found.score}
        departing = departures(self._data)
        sizes = [departing[task].size if task in departing else np.nan for task in range(len(self._data.tasks))]
        table = pd.DataFrame({**columns, "departure": sizes}, task_index(self._data))
        return table.take(listed_outliers(self._comparison))

    @property
    def relations(self) -> Relations:
        """From whom each task should borrow data, in a study that was run with `borrowing=True`."""
        return Relations(self._data)

    def learnt_coefficients(self) -> pd.DataFrame:
        """The coefficients that an adversarial network ended with, in a study with ``model="amtnn"``.

        Returns
        -------
        DataFrame
            Task by donor. Each row sums to 1.

        Examples
        --------
        >>> study.learnt_coefficients()
        Traceback (most recent call last):
        mtsim_core.errors.MtsimError: This study has no adversarial network. Run it with Settings(model="amtnn").
        """
        absent = 'This study has no adversarial network. Run it with Settings(model="amtnn").'
        training = self._data.require(Training, absent)
        tasks = pd.Index(training.tasks, name="task")
        return pd.DataFrame(training.coefficients, tasks, tasks.rename("donor"))

    def without_identifiers(self) -> "Study":
        """This study without the columns that may identify people. The tasks' ids and every distance stay.

        Returns
        -------
        Study

        Examples
        --------
        >>> study.without_identifiers().tasks
        ('a', 'b', 'c')
        """
        return Study(Comparison(without_identifiers(self._data), self._comparison.weights))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a study file, with the weights in force.

        Parameters
        ----------
        path : str or PathLike

        Examples
        --------
        >>> study.save("doses.mtsim")
        """
        self._warn_of_identifiers("Save")
        write_study(replace(self._data, weights=self._comparison.weights), Path(path))

    def _warn_of_identifiers(self, verb: str) -> None:
        if names := unasked_columns(self._data):
            warnings.warn(f"{identifying_words(names)} {verb} without_identifiers() to leave them out.", stacklevel=3)

    def _square(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, task_index(self._data), task_index(self._data, "other"))


def load(path: str | os.PathLike[str]) -> Study:
    """Open a study file that `Study.save`, the command line or the dashboard wrote.

    Parameters
    ----------
    path : str or PathLike

    Returns
    -------
    Study

    Examples
    --------
    >>> mt.load("doses.mtsim").tasks
    ('a', 'b', 'c')
    """
    data = read_study(Path(path))
    return Study(Comparison(data, data.weights))


def nearest_first(data: StudyData, row: Row) -> pd.DataFrame:
    return pd.DataFrame({"distance": row.distances, "coverage": row.coverage}, task_index(data)).take(row.ranked)


def get_comparison(study: Study) -> Comparison:
    """For the rest of mtsim, which works on arrays."""
    return study._comparison
