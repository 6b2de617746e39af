"""Work on a finished study, from the inputs that it was made of.

Each gives the record with its findings; or, if that would take longer than `within_seconds`, the seconds that it needs.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from mtsim_core.analyses.borrowing.evaluation import borrowing_seconds, check_borrowing, with_borrowing
from mtsim_core.analyses.stability.resampling import RESAMPLES, resampling_seconds, with_resamples
from mtsim_core.errors import MtsimError
from mtsim_core.fitting.context import Job
from mtsim_core.inputs import Plan
from mtsim_core.pipeline.cohort_models import cohort_model_of, with_fitted
from mtsim_core.pipeline.prepare_models import prepared
from mtsim_core.pipeline.provenance import provenance_of
from mtsim_core.progress import Progress, silent
from mtsim_core.results.study_data import Record


def resample(
    table: pd.DataFrame,
    plan: Plan,
    record: Record,
    progress: Progress = silent,
    *,
    count: int = RESAMPLES,
    within_seconds: float | None = None,
) -> Record | float:
    with _again(table, plan, record, progress) as job:
        joint = cohort_model_of(job, plan.guide)
        if within_seconds is not None and (seconds := resampling_seconds(job, record, count, joint)) > within_seconds:
            return seconds
        return with_resamples(job, record, count, joint)


def borrow(
    table: pd.DataFrame, plan: Plan, record: Record, progress: Progress = silent, *, within_seconds: float | None = None
) -> Record | float:
    with _again(table, plan, record, progress) as job:
        check_borrowing(job)
        job = with_fitted(job, cohort_model_of(job, plan.guide))
        if within_seconds is not None and (seconds := borrowing_seconds(job, record)) > within_seconds:
            return seconds
        return with_borrowing(job, record)


@contextmanager
def _again(table: pd.DataFrame, plan: Plan, record: Record, progress: Progress) -> Iterator[Job]:
    with prepared(table, plan, progress) as job:
        if provenance_of(table, job.catalogue.hashes, plan.images).inputs != record.provenance.inputs:
            raise MtsimError("The table or the models have changed since this study ran. Run it again first.")
        yield job
