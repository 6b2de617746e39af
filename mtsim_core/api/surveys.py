"""Curves for more tasks than can be compared pair by pair."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import counted
from mtsim_core.analyses.checks.models import model_checks
from mtsim_core.analyses.groups.k_means import k_means_groups, refuse_best_match, weighted_points
from mtsim_core.api.study import Study
from mtsim_core.check import Check
from mtsim_core.errors import MtsimError
from mtsim_core.inputs import Plan, columns_of, plan_of
from mtsim_core.io.reading import Source, as_table
from mtsim_core.limits import Limits
from mtsim_core.measure import weighted_mean
from mtsim_core.pipeline.assembly import along_axis
from mtsim_core.pipeline.pairs import enforce_matching, rematched, with_pairs
from mtsim_core.pipeline.run import run_study
from mtsim_core.progress import Progress, silent
from mtsim_core.results.comparison import Comparison, are_comparable, ranking
from mtsim_core.results.study_data import StudyData
from mtsim_core.settings import Settings


class Survey:
    """The result of `survey`. It holds each task's curves and feature values, but no models and no pairs."""

    def __init__(self, data: StudyData, values: Sequence[Floats]) -> None:
        self._data, self._values = data, values
        self._importances = Comparison(data).importances

    def __repr__(self) -> str:
        return f"<Survey of {counted(len(self.tasks), 'task')}, {counted(len(self._data.features), 'feature')}>"

    @property
    def tasks(self) -> tuple[str, ...]:
        return self._data.tasks

    @property
    def checks(self) -> tuple[Check, ...]:
        """What may mislead in the rows and the models. The checks that need pairs come with `study`."""
        return (*model_checks(self._data), *self._data.checks)

    def nearest(self, task: str) -> pd.DataFrame:
        """What `Study.nearest` gives in a study of all the tasks."""
        reference = self._data.task_index(task)
        rows = np.array([reference])
        layers, overlap = _compared(self._data, self._values, rows)
        rematched(self._data, layers, overlap, self._values, self._values, rows)
        distance = weighted_mean(layers, self._importances[rows])[0]
        coverage = np.einsum("fij,if->ij", overlap, self._importances[rows])[0]
        coverage *= ~(self._data.too_few | self._data.too_few[reference])
        table = pd.DataFrame({"distance": distance, "coverage": coverage}, pd.Index(self.tasks, name="task"))
        return table.take(ranking(reference, distance, are_comparable(distance, coverage)))

    def groups(self, k: int) -> pd.Series:
        """Each task's group by a cheap measure, from 1 for the largest to `k`."""
        data = self._data
        refuse_best_match(data.settings)
        groups = k_means_groups(weighted_points(data.measured, data.axes, self._importances), k, data.settings.seed)
        return pd.Series(groups, pd.Index(self.tasks, name="task"), name="group")

    def study(self, tasks: Iterable[str]) -> Study:
        """A study of these tasks, with no refit. Its distances are theirs in a study of all the tasks."""
        names = tasks if isinstance(tasks, Iterable) and not isinstance(tasks, str) else [tasks]
        kept = np.unique([self._data.task_index(name) for name in names])
        if len(kept) < 2:
            raise MtsimError(f"A study compares at least two tasks, not {len(kept)}. Name more.")
        enforce_pairs(len(kept), len(self._data.features))
        part, values = _select_tasks(self._data, kept), [self._values[task] for task in kept]
        enforce_matching(values, part.settings)
        return Study(Comparison(with_pairs(part, *_compared(part, values), values, self._values)))


def survey(
    table: Source,
    *,
    task: str | None = None,
    target: str | Iterable[str] | None = None,
    features: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    block: str | None = None,
    models: Any = None,
    model_columns: Iterable[str] | None = None,
    importances: Any = None,
    losses: Any = None,
    within: Mapping[str, tuple[float, float]] | None = None,
    same: Mapping[str, str] | None = None,
    encoder: Callable[[pd.DataFrame], Any] | None = None,
    images: str | os.PathLike[str] | None = None,
    guide: Study | str | os.PathLike[str] | None = None,
    settings: Settings | None = None,
    scheduler: Any = None,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Survey:
    """Fit models and compute curves as `analyze` does, for any number of tasks, and compare them only on request."""
    columns = columns_of(task, target, features, exclude, block, model_columns, within, same)
    given = {"models": models, "importances": importances, "losses": losses, "scheduler": scheduler, "cache": cache}
    given |= {"encoder": encoder, "images": images, "guide": guide}
    plan = plan_of(columns, settings, **given)
    return run_survey(as_table(table, task=columns.task), plan, progress or silent)


def run_survey(table: pd.DataFrame, plan: Plan, progress: Progress) -> Survey:
    run = run_study(table, replace(plan, pairs=False), progress)
    values = {task.name: task.values for task in run.cohort.tasks}
    return Survey(run.data, [values[task] for task in run.data.tasks])


def enforce_pairs(tasks: int, features: int) -> None:
    limits, way_out = Limits.read(), "Smaller groups have fewer pairs."
    limits.enforce_tasks(tasks, way_out)
    limits.enforce_memory(0, tasks, features, way_out)


def _compared(data: StudyData, values: Sequence[Floats], rows: Ints | None = None) -> tuple[Floats, Floats]:
    shape = (len(data.axes), len(values if rows is None else rows), len(values))
    distances, overlap = np.empty(shape), np.empty(shape)
    for index, axis in enumerate(data.axes):
        curves, columns = data.measured[:, index], [own[:, index] for own in values]
        distances[index], overlap[index] = along_axis(curves, columns, axis, data.scale, data.settings, rows)
    return distances, overlap


def _select_tasks(data: StudyData, kept: Ints) -> StudyData:
    """The axes and the scale stay those of all tasks, so that distances can be read across groups."""

    def chosen(values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(values[task] for task in kept)

    others = set(data.tasks) - set(chosen(data.tasks))
    return replace(
        data,
        tasks=chosen(data.tasks),
        summaries=chosen(data.summaries),
        attributes={name: chosen(values) for name, values in data.attributes.items()},
        curves=data.curves[kept],
        smoothed=None if data.smoothed is None else data.smoothed[kept],
        importances=data.importances[kept],
        training=None,
        pooled=data.pooled and data.pooled.take(kept),
        heterogeneity=None,
        checks=tuple(check for check in data.checks if not (check.tasks and others.issuperset(check.tasks))),
    )
