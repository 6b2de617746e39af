"""The confined children of one job. Jobs never share a child, since a model can leave anything behind in it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mtsim_core.confined.process import Child
from mtsim_core.errors import MtsimError


class Children:
    """Starts a child for each thread that wants one at the same time, and replaces those that die."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._busy: set[Child] = set()
        self._closed = False

    @contextmanager
    def borrow(self) -> Iterator[Child]:
        with self._lock:
            child = self._idle.pop() if self._idle else None
        child = child or Child()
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

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()
            while self._idle:
                self._idle.pop().close()
