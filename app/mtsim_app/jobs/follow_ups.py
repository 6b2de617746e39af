"""The follow-ups to a result: when they start, and where they are."""

from dataclasses import replace

from mtsim_app.jobs.job import Job, Status
from mtsim_app.jobs.kinds import ANALYSIS, Kind
from mtsim_app.jobs.results import result_spec
from mtsim_app.workspace import StudyFolder


def start_follow_up(folder: StudyFolder, kind: Kind, within_seconds: float | None = None) -> None:
    Job(folder, kind).submit(replace(result_spec(folder), within_seconds=within_seconds))


def follow_up_status(folder: StudyFolder, kind: Kind) -> Status | None:
    """None unless the present result has had this job."""
    job, result = Job(folder, kind), result_spec(folder).result
    return job.status() if (request := job.request()) and request.order.result == result else None


def automatic_status(folder: StudyFolder, kind: Kind, unasked_seconds: float) -> Status | None:
    """Starts the job unless this result has had one, however that ended. None where it waits to be asked for."""
    if status := follow_up_status(folder, kind):
        return status
    run = Job(folder, ANALYSIS).status()
    if not unasked_seconds or (run is not None and run.active):
        return None
    try:
        start_follow_up(folder, kind, unasked_seconds)
    except OSError:  # the study must open on a full disk too
        return None
    return Job(folder, kind).status()
