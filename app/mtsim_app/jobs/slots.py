"""A cap on running jobs, first come first served. It is made of file locks, so a killed process gives up its place."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mtsim_app.disk import locked

PAUSE = 0.1
SECONDS_AFTER_A_DEATH = 5
"""A server that stops ends its jobs within this time, and must not meanwhile start those that wait."""


@contextmanager
def slot(queue: Path, slots: int, keep_waiting: Callable[[int], bool]) -> Iterator[bool]:
    """Yields True while it holds a slot, or False once `keep_waiting`, told how many are ahead, says no."""
    queue.mkdir(parents=True, exist_ok=True)
    ticket = queue / f"ticket-{time.time_ns():020}-{os.getpid()}"
    has_waited = False
    try:
        with locked(ticket):
            while True:
                ahead = sum(_is_held(other) for other in queue.glob("ticket-*") if other < ticket)
                for number in range(0 if ahead else slots):
                    with locked(queue / f"slot-{number}", wait=False) as had:
                        if had:
                            in_use = queue / f"slot-{number}.in-use"
                            if has_waited and in_use.exists():
                                time.sleep(SECONDS_AFTER_A_DEATH)
                            ticket.unlink(missing_ok=True)
                            with _marked(in_use):
                                yield True
                            return
                if not keep_waiting(ahead):
                    yield False
                    return
                has_waited = True
                time.sleep(PAUSE)
    finally:
        ticket.unlink(missing_ok=True)


@contextmanager
def _marked(mark: Path) -> Iterator[None]:
    """Only a process that dies leaves it behind."""
    mark.touch()
    try:
        yield
    finally:
        mark.unlink(missing_ok=True)


def _is_held(ticket: Path) -> bool:
    with locked(ticket, wait=False, shared=True) as abandoned:
        if abandoned:
            ticket.unlink(missing_ok=True)
        return not abandoned
