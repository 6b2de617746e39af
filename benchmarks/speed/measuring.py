"""Time and memory, in a process of its own on a set number of cores."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from typing import Any

import psutil
from joblib.externals.loky import get_reusable_executor


def on_cores(cores: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Every library sizes its threads by the cores that it finds as it is imported."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(_leaving_no_workers, function, *arguments).result()
    finally:
        os.sched_setaffinity(0, allowed)


def _leaving_no_workers(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    finally:
        get_reusable_executor(reuse=True).shutdown()


def seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few calls, which leaves out loading compiled code."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def cpu_seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    """And the result. It counts this process alone, so it is for one core."""
    start, result = time.process_time(), call()
    return time.process_time() - start, result


def cpu_with_children() -> float:
    """The CPU seconds so far of this process and of its workers, which stay for the next call."""
    process = psutil.Process()
    return sum(sum(one.cpu_times()[:2]) for one in [process, *process.children(True)])


@contextmanager
def watching_memory() -> Iterator[list[float]]:
    """Gigabytes resident in this process and its children, five times a second."""
    samples, done, process = [], threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                samples.append(sum(one.memory_info().rss for one in [process, *process.children(True)]) / 1e9)

    threading.Thread(target=watch).start()
    try:
        yield samples
    finally:
        done.set()
