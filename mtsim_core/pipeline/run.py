"""The steps of a study, in order."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mtsim_core._utils.threads import one_thread
from mtsim_core.analyses.checks.better_model import try_forests, try_pooled
from mtsim_core.analyses.checks.interactions import find_interactions
from mtsim_core.analyses.heterogeneity.sample_fit import fit_sample
from mtsim_core.analyses.periods.row_tests import run_period_tests
from mtsim_core.cohort.cohort import Cohort
from mtsim_core.cohort.interaction_terms import with_terms
from mtsim_core.errors import MtsimError
from mtsim_core.explain.explanation import Explanation, explain
from mtsim_core.fitting.cohort_model import CohortModel
from mtsim_core.fitting.context import FitContext
from mtsim_core.fitting.model_sources import ToFit, Unusable
from mtsim_core.fitting.pooled.model import PooledModel
from mtsim_core.follow_ups import FOLLOW_UPS
from mtsim_core.inputs import Inputs
from mtsim_core.models.step import Step
from mtsim_core.pipeline.assembly import assemble
from mtsim_core.pipeline.cohort_models import with_cohort_model
from mtsim_core.pipeline.interactions import choose_interactions, with_interactions
from mtsim_core.pipeline.pairs import enforce_matching
from mtsim_core.pipeline.prepare_models import open_context
from mtsim_core.pipeline.provenance import make_provenance
from mtsim_core.pipeline.sharing_weights import open_guide
from mtsim_core.pipeline.supplied_tables import read_supplied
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


def run_study(table: pd.DataFrame, inputs: Inputs) -> Run:
    supplied, guide = read_supplied(inputs, table), open_guide(inputs.guide)
    with open_context(table, inputs) as context:
        refuse_unsettled(context)
        if inputs.pairs:
            enforce_matching([task.values for task in context.cohort.tasks], context.settings)
        asked = {name: amount for name in FOLLOW_UPS if (amount := getattr(inputs, name, None))}
        for name in asked:
            FOLLOW_UPS[name].load().check(context)

        context = with_cohort_model(context, guide).with_cohort_fitted()
        context = with_interactions(context, choose_interactions(context))
        model = context.cohort_model
        outcomes = (model and model.explanations()) or _explain(context, inputs, equal=bool(supplied.importances))
        outcomes = {task: supplied.into(task, outcome) for task, outcome in outcomes.items()}
        provenance = make_provenance(table, context.catalogue.hashes, inputs.images)
        data = assemble(context, outcomes, provenance, pairs=inputs.pairs)
        if model:
            data = replace(
                data,
                checks=(*data.checks, *model.checks()),
                guide=guide.data.title if guide else None,
                **model.stored(),
            )
        data = _with_diagnostics(context, data)

        amounts = (model.free_follow_ups if model and inputs.pairs else {}) | asked
        for name, amount in amounts.items():
            data = replace(data, **FOLLOW_UPS[name].load().run(context, data, amount))
    return Run(replace(data, checks=(*data.checks, *supplied.checks)), with_terms(context.cohort), model)


def _explain(context: FitContext, inputs: Inputs, *, equal: bool) -> dict[str, Any]:
    """`equal` importances cost nothing to work out, for when the user's own replace them."""
    fitting = inputs.models is None and ToFit() in context.assignment.sources.values()
    settings = replace(context.settings, importance="equal") if equal else context.settings
    context = replace(context if inputs.cache is None else context.with_fit_cache(inputs.cache), settings=settings)
    stage = "Fitting models and computing curves" if fitting else "Computing curves"
    return context.take(Step(explain, Explanation), stage)


def _with_diagnostics(context: FitContext, data: StudyData) -> StudyData:
    """Whether tasks differ or have changed, whether features act together, and whether another model does better."""
    context.progress("Testing whether tasks differ", 0, 1)
    with one_thread():
        if isinstance(context.cohort_model, PooledModel):
            model = context.cohort_model
            found = find_interactions(data, [held_out.rows for held_out in model.held_out], model.fit)
            tests = run_period_tests(data, context.cohort.tasks, model.fit.cohort)
            return replace(data, checks=(*data.checks, *found, *try_forests(context, model)), period_tests=tests)
        if (sample := fit_sample(context, data)) is None:
            return data
        checks = (*data.checks, *find_interactions(data, sample.rows, sample.fit), *try_pooled(context, data, sample))
        tests = run_period_tests(data, context.cohort.tasks, sample.fit.cohort)
        return replace(data, checks=checks, heterogeneity=sample.fit.heterogeneity, period_tests=tests)


def refuse_unsettled(context: FitContext) -> None:
    sources = (context.assignment.sources[task.name] for task in context.cohort.tasks)
    blocking = [source.reason for source in sources if isinstance(source, Unusable) and source.blocking]
    problems = list(dict.fromkeys([*context.assignment.problems, *blocking]))
    if problems:
        more = [f"There are {len(problems) - 5:,} more such problems."] if len(problems) > 5 else []
        raise MtsimError(" ".join(problems[:5] + more))
