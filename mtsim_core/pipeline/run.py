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
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.model_sources import ToFit, Unusable
from mtsim_core.inputs import Plan
from mtsim_core.models.step import Step
from mtsim_core.pipeline.assembly import assemble
from mtsim_core.pipeline.cohort_models import make_cohort_model, with_fitted
from mtsim_core.pipeline.pairs import enforce_matching
from mtsim_core.pipeline.prepare_models import open_context
from mtsim_core.pipeline.provenance import make_provenance
from mtsim_core.pipeline.supplied_tables import read_supplied
from mtsim_core.progress import Progress, silent
from mtsim_core.results.study_data import StudyData
from mtsim_core.results.visits import Visits, collect_visits


@dataclass(frozen=True, eq=False)
class Run:
    """A finished study with what it does not store: the rows, and the model of all tasks if there was one."""

    data: StudyData
    cohort: Cohort
    model: CohortModel | None

    def visits(self) -> Visits | None:
        """None unless the pooled model ran."""
        if self.model is None or self.data.pooled is None:
            return None
        return collect_visits(self.cohort, self.model.predictors(), self.data.importances)


def compute(table: pd.DataFrame, plan: Plan, progress: Progress = silent) -> StudyData:
    return run_study(table, plan, progress).data


def run_study(table: pd.DataFrame, plan: Plan, progress: Progress) -> Run:
    check_resamples(plan.resamples)
    supplied = read_supplied(plan, table)
    with open_context(table, plan, progress) as context:
        _refuse_unsettled(context)
        if plan.pairs:
            enforce_matching([task.values for task in context.cohort.tasks], context.settings)
        if plan.borrowing:
            check_borrowing(context)
        model = make_cohort_model(context, plan.guide)
        context = with_fitted(context, model)
        outcomes = (model and model.explanations()) or _explained(context, plan, equal=bool(supplied.importances))
        outcomes = {task: supplied.into(task, outcome) for task, outcome in outcomes.items()}
        data = assemble(
            context, outcomes, make_provenance(table, context.catalogue.hashes, plan.images), pairs=plan.pairs
        )
        if model:
            data = replace(data, checks=(*data.checks, *model.checks()), **model.stored())
        data = with_diagnostics(context, data, model)
        if resamples := plan.resamples or (model.draws if model and plan.pairs else 0):
            data = with_resamples(context, data, resamples, model)
        if plan.borrowing:
            data = with_borrowing(context, data)
    return Run(replace(data, checks=(*data.checks, *supplied.checks)), context.cohort, model)


def _explained(context: FitContext, plan: Plan, *, equal: bool) -> dict[str, Any]:
    """`equal` importances cost nothing to work out, for when the user's own replace them."""
    fitting = plan.models is None and ToFit() in context.assignment.sources.values()
    settings = replace(context.settings, importance="equal") if equal else context.settings
    context = replace(context if plan.cache is None else context.with_fit_cache(plan.cache), settings=settings)
    return context.take(
        Step(explain, Explanation), "Fitting models and computing curves" if fitting else "Computing curves"
    )


def _refuse_unsettled(context: FitContext) -> None:
    sources = (context.assignment.sources[task.name] for task in context.cohort.tasks)
    blocking = [source.reason for source in sources if isinstance(source, Unusable) and source.blocking]
    problems = list(dict.fromkeys([*context.assignment.problems, *blocking]))
    if problems:
        more = [f"There are {len(problems) - 5:,} more such problems."] if len(problems) > 5 else []
        raise MtsimError(" ".join(problems[:5] + more))
