"""Work on a finished study, from the inputs that it was made of.

Each gives the record with its findings; or, if that would take longer than `within_seconds`, the seconds that it needs.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from mtsim_core.analyses.borrowing.evaluation import borrowing_seconds, check_borrowing, with_borrowing
from mtsim_core.analyses.stability.resampling import RESAMPLES, resampling_seconds, with_resamples
from mtsim_core.errors import MtsimError
from mtsim_core.fitting.context import FitContext
from mtsim_core.inputs import Plan
from mtsim_core.pipeline.cohort_models import make_cohort_model, with_fitted
from mtsim_core.pipeline.prepare_models import open_context
from mtsim_core.pipeline.provenance import make_provenance
from mtsim_core.progress import Progress, silent
from mtsim_core.results.study_data import StudyData


def resample(
    table: pd.DataFrame,
    plan: Plan,
    data: StudyData,
    progress: Progress = silent,
    *,
    count: int = RESAMPLES,
    within_seconds: float | None = None,
) -> StudyData | float:
    with _again(table, plan, data, progress) as context:
        model = make_cohort_model(context, plan.guide)
        if within_seconds is not None and (seconds := resampling_seconds(context, data, count, model)) > within_seconds:
            return seconds
        return with_resamples(context, data, count, model)


def borrow(
    table: pd.DataFrame,
    plan: Plan,
    data: StudyData,
    progress: Progress = silent,
    *,
    within_seconds: float | None = None,
) -> StudyData | float:
    with _again(table, plan, data, progress) as context:
        check_borrowing(context)
        context = with_fitted(context, make_cohort_model(context, plan.guide))
        if within_seconds is not None and (seconds := borrowing_seconds(context, data)) > within_seconds:
            return seconds
        return with_borrowing(context, data)


@contextmanager
def _again(table: pd.DataFrame, plan: Plan, data: StudyData, progress: Progress) -> Iterator[FitContext]:
    with open_context(table, plan, progress) as context:
        if make_provenance(table, context.catalogue.hashes, plan.images).inputs != data.provenance.inputs:
            raise MtsimError("The table or the models have changed since this study ran. Run it again first.")
        yield context
