"""A job's files. The web process writes only the request; supervisor and worker write only the status."""

import secrets
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Literal

from mtsim_app.disk import locked, parsed, read_json, write_json
from mtsim_app.jobs.kinds import ANALYSIS, RESAMPLING, Kind, Result
from mtsim_app.jobs.order import Order
from mtsim_app.workspace import StudyFolder

INTERRUPTED = "The work was interrupted: the server was restarted, or its process was stopped."


@dataclass(frozen=True)
class Request:
    token: str
    order: Order
    cancelled: bool = False


@dataclass(frozen=True)
class Status:
    """It speaks only of the request with the same `token`."""

    token: str
    state: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    ahead: int | None = None
    """How many jobs are before it in the queue, once it has had to wait."""
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    error: str | None = None
    result: Any = None

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


@dataclass(frozen=True)
class Job(Generic[Result]):
    """A study has at most one job of each kind: a new request ends the one before."""

    folder: StudyFolder
    kind: Kind[Result]

    @property
    def path(self) -> Path:
        return self.folder.path / "jobs" / self.kind.name

    @property
    def lock(self) -> Path:
        """Held by the supervisor for as long as it lives."""
        return self.path / "lock"

    def request(self) -> Request | None:
        return read_json(self.path / "request.json", Request)

    def submit(self, order: Order) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        write_json(self.path / "request.json", Request(secrets.token_hex(8), order))
        follow_up = Job(self.folder, RESAMPLING)
        if self.kind is ANALYSIS and (status := follow_up.status()) and status.active:
            follow_up.forget()  # its result is about to be replaced

    def ensure(self, order: Order) -> Status:
        """Submit unless this very order has been asked for."""
        request = self.request()
        if request is None or request.cancelled or request.order != order:
            self.submit(order)
        return self.status() or self.ensure(order)

    def cancel(self) -> None:
        if request := self.request():
            write_json(self.path / "request.json", replace(request, cancelled=True))

    def forget(self) -> None:
        (self.path / "request.json").unlink(missing_ok=True)

    def status(self) -> Status | None:
        """None if nothing was asked for."""
        request = self.request()
        if request is None:
            return None
        # Read under the probe, or a job that ends between the two looks would seem to have died.
        with locked(self.lock, wait=False, shared=True) as unsupervised:
            status = self.reported(request)
        if status.active and request.cancelled:
            return Status(request.token, "cancelled")
        if status.state == "running" and unsupervised:
            return Status(request.token, "failed", error=INTERRUPTED)
        return status

    def supervised(self) -> bool:
        with locked(self.lock, wait=False, shared=True) as unsupervised:
            return not unsupervised

    def result(self, status: Status) -> Result | None:
        return parsed(status.result, self.kind.result) if status.state == "done" else None

    def reported(self, request: Request) -> Status:
        status = read_json(self.path / "status.json", Status)
        return status if status and status.token == request.token else Status(request.token)

    def report(self, status: Status) -> None:
        write_json(self.path / "status.json", status)
