"""The steps of a study, in order."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mtsim_core.errors import MtsimError
from mtsim_core.fitting.cohort_model import CohortModel
from mtsim_core.models import Explanation, Step, explain
from mtsim_core.pipeline.assembly import assemble
from mtsim_core.pipeline.borrowing import check_borrowing, with_borrowing
from mtsim_core.pipeline.cohort_models import cohort_model_of, with_fitted
from mtsim_core.pipeline.diagnostics import with_diagnostics
from mtsim_core.pipeline.job import Job, prepared
from mtsim_core.pipeline.pairs import enforce_matching
from mtsim_core.pipeline.plan import Plan, columns_of, plan_of
from mtsim_core.pipeline.provenance import provenance_of
from mtsim_core.pipeline.sources import ToFit, Unusable
from mtsim_core.pipeline.stability import check_resamples, with_resamples
from mtsim_core.pipeline.supplied import supplied_in
from mtsim_core.progress import Progress, silent
from mtsim_core.settings import Settings
from mtsim_core.study import Comparison, Record, Relations, Study
from mtsim_core.study.visits import Visits, collect_visits
from mtsim_core.tables import Cohort, Source, as_table


def analyze(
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
    resamples: int = 0,
    borrowing: bool = False,
    settings: Settings | None = None,
    scheduler: Any = None,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Study:
    """Compare tasks by how their models respond to each feature.

    table: a DataFrame, a file, or a list or dict of them. With no `task` column, each of several tables or of
        several targets is a task.
    target: optional when `models` are given.
    features: None takes every remaining column that varies within a task.
    block: a visit or time column, whose rows are held out and resampled together.
    models: None fits one for each task. Else a dict from task to an estimator or a function of a DataFrame, one
        such model for all tasks, or paths of model files, which are opened in a confined process.
    model_columns: the columns, in order, of models that were fitted without names.
    importances: your own, as a table, Series, dict or file: task by feature, (task, feature, importance), or one
        value a feature for all tasks.
    losses: your own, likewise: one for each task.
    within: from a column to its (lowest, highest) value; rows outside are left out.
    same: from a column to the one that it is another name for, such as {"edad": "age"}.
    encoder: a function from the table to a DataFrame of features, which stand in for its own.
    images: a zip of the images that the rows name. The features are then concepts, predicted from the images.
    guide: a study of the same tasks, whose distances set how strongly a network shares between each two.
    resamples: how often to refit each model to resampled rows, which gives bands, intervals and support. 30 is usual.
    borrowing: also ask from whom each task should borrow data, for `study.relations`.
    scheduler: the address of a Dask scheduler, or a Client. Rows and model files then travel to its workers.
    cache: a folder that keeps the models that mtsim fits, so that other bins or another preset need no refit.
    progress: called with (stage, done, total).
    """
    plan = plan_of(
        columns_of(task, target, features, exclude, block, model_columns, within, same),
        settings,
        models=models,
        importances=importances,
        losses=losses,
        resamples=resamples,
        borrowing=bool(borrowing),
        scheduler=scheduler,
        cache=cache,
        encoder=encoder,
        images=images,
        guide=guide,
    )
    return Study(Comparison(compute(as_table(table, task=plan.columns.task), plan, progress or silent)))


def relate(table: Source, **options: Any) -> Relations:
    """From whom should each task borrow data? It takes the options of `analyze`, and needs a `target`."""
    options["borrowing"] = True
    return analyze(table, **options).relations


@dataclass(frozen=True, eq=False)
class Run:
    """A finished study with what it does not store: the rows, and the model of all tasks if there was one."""

    record: Record
    cohort: Cohort
    model: CohortModel | None

    def visits(self) -> Visits | None:
        """None unless the pooled model ran."""
        if self.model is None or self.record.pooled is None:
            return None
        return collect_visits(self.cohort, self.model.predictors(), self.record.importances)


def compute(table: pd.DataFrame, plan: Plan, progress: Progress = silent) -> Record:
    return computed(table, plan, progress).record


def computed(table: pd.DataFrame, plan: Plan, progress: Progress) -> Run:
    check_resamples(plan.resamples)
    supplied = supplied_in(plan, table)
    with prepared(table, plan, progress) as job:
        _refuse_unsettled(job)
        if plan.pairs:
            enforce_matching([task.values for task in job.cohort.tasks], job.settings)
        if plan.borrowing:
            check_borrowing(job)
        model = cohort_model_of(job, plan.guide)
        job = with_fitted(job, model)
        outcomes = (model and model.explanations()) or _explained(job, plan, equal=bool(supplied.importances))
        outcomes = {task: supplied.into(task, outcome) for task, outcome in outcomes.items()}
        record = assemble(job, outcomes, provenance_of(table, job.catalogue.hashes, plan.images), pairs=plan.pairs)
        if model:
            record = replace(record, checks=(*record.checks, *model.checks()), **model.stored())
        record = with_diagnostics(job, record, model)
        if resamples := plan.resamples or (model.draws if model and plan.pairs else 0):
            record = with_resamples(job, record, resamples, model)
        if plan.borrowing:
            record = with_borrowing(job, record)
    return Run(replace(record, checks=(*record.checks, *supplied.checks)), job.cohort, model)


def _explained(job: Job, plan: Plan, *, equal: bool) -> dict[str, Any]:
    """`equal` importances cost nothing to work out, for when the user's own replace them."""
    fitting = plan.models is None and ToFit() in job.assignment.sources.values()
    settings = replace(job.settings, importance="equal") if equal else job.settings
    job = replace(job if plan.cache is None else job.keeping_fits(plan.cache), settings=settings)
    return job.take(
        Step(explain, Explanation), "Fitting models and computing curves" if fitting else "Computing curves"
    )


def _refuse_unsettled(job: Job) -> None:
    sources = (job.assignment.sources[task.name] for task in job.cohort.tasks)
    blocking = [source.reason for source in sources if isinstance(source, Unusable) and source.blocking]
    problems = list(dict.fromkeys([*job.assignment.problems, *blocking]))
    if problems:
        more = [f"There are {len(problems) - 5:,} more such problems."] if len(problems) > 5 else []
        raise MtsimError(" ".join(problems[:5] + more))
