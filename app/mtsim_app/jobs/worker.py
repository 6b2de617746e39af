"""The process that does a job: `python -m mtsim_app.jobs.worker FOLDER KIND`, with each request's token on stdin."""

import os
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from mtsim_app.jobs.job import Job, Status
from mtsim_app.jobs.kinds import KINDS
from mtsim_app.workspace import StudyFolder
from mtsim_core.errors import MtsimError, cause_of

SECONDS_BETWEEN_REPORTS = 0.25
SECONDS_BEFORE_ESTIMATING = 1
FOLLOW_UP_NICENESS = 10
"""Pages and fresh runs get the processor first."""


class Reporter:
    """Writes progress to the job's status."""

    def __init__(self, job: Job, token: str) -> None:
        self._job, self._token = job, token
        self._stage, self._first_done, self._written = "", 0.0, 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        # The pace counts from the first task's end, since that one also pays for starting processes.
        if done <= 1:
            self._first_done = now
        if stage == self._stage and done < total and now - self._written < SECONDS_BETWEEN_REPORTS:
            return
        self._stage, self._written = stage, now
        spent = now - self._first_done
        left = spent / (done - 1) * (total - done) if done > 1 and spent >= SECONDS_BEFORE_ESTIMATING else None
        self._job.report(Status(self._token, "running", stage=stage, done=done, total=total, seconds_left=left))


def work(job: Job, token: str) -> None:
    request = job.request()
    if request is None or request.token != token:
        return
    try:
        status = Status(token, "done", result=job.kind.work(job.folder, request.order, Reporter(job, token)))
    except MtsimError as error:
        status = Status(token, "failed", error=str(error))
    except MemoryError:
        status = Status(token, "failed", error="The machine ran out of memory. Use fewer rows, tasks or features.")
    except Exception as error:
        if not job.path.exists():  # the study was deleted
            return
        # The exception's text may quote the data, so the log gets only where it came from.
        print(type(error).__name__, "in a job:\n", *traceback.format_tb(error.__traceback__), file=sys.stderr)
        status = Status(token, "failed", error=f"mtsim met an error of its own. {cause_of(error)}.")
    with suppress(FileNotFoundError):
        job.report(status)


def _listen(tokens: SimpleQueue[str]) -> None:
    """The supervisor holds the other end of stdin, so it ends when that one dies."""
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            tokens.put(line.decode().strip())
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    asked: SimpleQueue[str] = SimpleQueue()
    Thread(target=_listen, args=[asked], daemon=True).start()
    place, kind = sys.argv[1:]
    if KINDS[kind].lane == "follow-up":
        os.nice(FOLLOW_UP_NICENESS)
    while True:
        work(Job(StudyFolder(Path(place)), KINDS[kind]), asked.get())
