"""A cap on running jobs, first come first served. It is made of file locks, so a killed process gives up its place."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mtsim_app.disk import locked

PAUSE = 0.1


@contextmanager
def slot(lane: Path, slots: int, keep_waiting: Callable[[int], bool]) -> Iterator[bool]:
    """Yields True while it holds a slot, or False once `keep_waiting`, told how many are ahead, says no."""
    lane.mkdir(parents=True, exist_ok=True)
    ticket = lane / f"ticket-{time.time_ns():020}-{os.getpid()}"
    try:
        with locked(ticket):
            while True:
                ahead = sum(_is_held(other) for other in lane.glob("ticket-*") if other < ticket)
                for number in range(0 if ahead else slots):
                    with locked(lane / f"slot-{number}", wait=False) as had:
                        if had:
                            ticket.unlink(missing_ok=True)
                            yield True
                            return
                if not keep_waiting(ahead):
                    yield False
                    return
                time.sleep(PAUSE)
    finally:
        ticket.unlink(missing_ok=True)


def _is_held(ticket: Path) -> bool:
    with locked(ticket, wait=False, shared=True) as abandoned:
        if abandoned:
            ticket.unlink(missing_ok=True)
        return not abandoned
