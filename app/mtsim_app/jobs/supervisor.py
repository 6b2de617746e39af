"""Sees a job's requests through: waits for a slot, starts the worker, and ends it when it is no longer wanted."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from mtsim_app.disk import locked
from mtsim_app.jobs.job import Job, Request, Status
from mtsim_app.jobs.slots import PAUSE, slot

TRIES_FOR_THE_LOCK = 5


def supervise(job: Job, queues: Path, slots: int) -> None:
    """Returns when nothing is left to do, and soon if the job has a supervisor already."""
    with suppress(FileNotFoundError):  # the study was deleted
        for _ in range(TRIES_FOR_THE_LOCK):
            with locked(job.lock, wait=False) as had:
                if had:
                    while (request := job.request()) and _is_due(job, request):
                        _see_through(job, request, queues / job.kind.lane, slots)
                    return
            time.sleep(PAUSE / 5)  # a page's probe holds the lock for a moment too


def _is_due(job: Job, request: Request) -> bool:
    return not request.cancelled and job.reported(request).state == "queued"


def _see_through(job: Job, request: Request, lane: Path, slots: int) -> None:
    def keep_waiting(ahead: int) -> bool:
        if job.reported(request).ahead != ahead:
            job.report(Status(request.token, ahead=ahead))
        return job.request() == request

    with slot(lane, slots, keep_waiting) as had:
        if not had:
            return
        job.report(Status(request.token, "running"))
        code = _run_worker(job, request)
    if job.request() == request and job.reported(request).active:
        job.report(Status(request.token, "failed", error=_cause(code)))


def _run_worker(job: Job, request: Request) -> int:
    """A fresh process, since a fork of one that has used OpenMP hangs. It leads a group, which ends as one."""
    scratch = job.path / "scratch"
    scratch.mkdir(exist_ok=True)
    command = [sys.executable, "-P", "-m", "mtsim_app.jobs.worker", str(job.folder.path), job.kind.name, request.token]
    environment = os.environ | {"TMPDIR": str(scratch), "JOBLIB_TEMP_FOLDER": str(scratch)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True) as worker:
        try:
            while worker.poll() is None and job.request() == request:
                time.sleep(PAUSE)
        finally:
            _end_group(worker.pid)
            shutil.rmtree(scratch, ignore_errors=True)
    return worker.returncode


def _end_group(group: int) -> None:
    # joblib's tracker outlives the first signal, and uses the pause to remove the pool's semaphores.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)
        time.sleep(2 * PAUSE)
        os.killpg(group, signal.SIGKILL)


def _cause(code: int) -> str:
    if code == -signal.SIGKILL:
        return "The work was stopped from outside, most likely because the machine ran out of memory."
    return f"The work ended unexpectedly (status {code}). The server's log may say why."
