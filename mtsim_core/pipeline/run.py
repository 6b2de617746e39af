"""The steps of a study, in order."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mtsim_core.analyses.borrowing.evaluation import check_borrowing, with_borrowing
from mtsim_core.analyses.heterogeneity.diagnostics import with_diagnostics
from mtsim_core.analyses.stability.resampling import check_resamples, with_resamples
from mtsim_core.cohort.tasks import Cohort
from mtsim_core.errors import MtsimError
from mtsim_core.explain.explanation import Explanation, explain
from mtsim_core.fitting.cohort_model import CohortModel
from mtsim_core.fitting.context import Job
from mtsim_core.fitting.model_sources import ToFit, Unusable
from mtsim_core.inputs import Plan
from mtsim_core.models.step import Step
from mtsim_core.pipeline.assembly import assemble
from mtsim_core.pipeline.cohort_models import cohort_model_of, with_fitted
from mtsim_core.pipeline.pairs import enforce_matching
from mtsim_core.pipeline.prepare_models import prepared
from mtsim_core.pipeline.provenance import provenance_of
from mtsim_core.pipeline.supplied_tables import supplied_in
from mtsim_core.progress import Progress, silent
from mtsim_core.results.study_data import Record
from mtsim_core.results.visits import Visits, collect_visits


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
