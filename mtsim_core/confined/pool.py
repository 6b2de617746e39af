"""The confined children of one job. Jobs never share a child, since a model can leave anything behind in it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from mtsim_core.confined.process import Child
from mtsim_core.errors import MtsimError

SECONDS_TO_SHARE = 1
SECONDS_TO_OUTLIVE_A_JOB = 60


class Children:
    """Starts a child for each thread that wants one at the same time, and replaces those that die."""

    def __init__(self) -> None:
        self._lock = threading.Condition()
        self._idle: list[Child] = []
        self._busy: set[Child] = set()
        self._closed = False
        self._shared_until: float | None = None

    @contextmanager
    def borrow(self) -> Iterator[Child]:
        child = self._spare() or Child()
        try:
            with self._lock:
                if self._closed:
                    raise MtsimError("The job was stopped.")
                self._busy.add(child)
            yield child
        finally:
            with self._lock:
                self._busy.discard(child)
                if child.alive and not self._closed:
                    self._idle.append(child)
                else:
                    child.close()
                self._lock.notify_all()

    def _spare(self) -> Child | None:
        """Starting a child takes seconds, so threads first take turns: a small job is over by then."""
        with self._lock:
            if self._busy and not self._idle:
                self._shared_until = self._shared_until or time.monotonic() + SECONDS_TO_SHARE
                self._lock.wait_for(lambda: self._idle or not self._busy, self._shared_until - time.monotonic())
            return self._idle.pop() if self._idle else None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()
            while self._idle:
                self._idle.pop().close()


@dataclass
class _Guest:
    """A job on another machine, for which this process works."""

    children: Children = field(default_factory=Children)
    calls: int = 0
    timer: threading.Timer | None = None


_guests: dict[str, _Guest] = {}
_guests_lock = threading.RLock()


@contextmanager
def job_children(job: str) -> Iterator[Children]:
    """They last from call to call. A job that is killed cannot say that it is over, so left idle they end."""
    with _guests_lock:
        guest = _guests.setdefault(job, _Guest())
        guest.calls += 1
        if guest.timer:
            guest.timer.cancel()
    try:
        yield guest.children
    finally:
        with _guests_lock:
            guest.calls -= 1
            if not guest.calls:
                guest.timer = threading.Timer(SECONDS_TO_OUTLIVE_A_JOB, _end_if_idle, [job, guest])
                guest.timer.daemon = True
                guest.timer.start()


def _end_if_idle(job: str, guest: _Guest) -> None:
    with _guests_lock:
        if not guest.calls and _guests.get(job) is guest:
            end_job_children(job)


def end_job_children(job: str) -> None:
    with _guests_lock:
        if guest := _guests.pop(job, None):
            guest.children.close()
