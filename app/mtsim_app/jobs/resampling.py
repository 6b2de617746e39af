"""The follow-up to a result: when it starts by itself, and where it is."""

from dataclasses import replace

from mtsim_app.jobs.job import Job, Status
from mtsim_app.jobs.kinds import ANALYSIS, RESAMPLING
from mtsim_app.jobs.results import order_of_result
from mtsim_app.workspace import StudyFolder


def start_resampling(folder: StudyFolder, within_seconds: float | None = None) -> None:
    Job(folder, RESAMPLING).submit(replace(order_of_result(folder), within_seconds=within_seconds))


def resampling_status(folder: StudyFolder, unasked_seconds: float) -> Status | None:
    """Starts the job unless this result has had one, however that ended. None where it waits to be asked for."""
    job, result = Job(folder, RESAMPLING), order_of_result(folder).result
    if (request := job.request()) is None or request.order.result != result:
        run = Job(folder, ANALYSIS).status()
        if not unasked_seconds or (run is not None and run.active):
            return None
        try:
            start_resampling(folder, unasked_seconds)
        except OSError:  # the study must open on a full disk too
            return None
    return job.status()
