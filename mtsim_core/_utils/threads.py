"""Array work on all cores. numpy and SciPy release the interpreter's lock while they compute."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
FEWEST_ITEMS = 8


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A few items are worked through in turn, since threads would cost more than they save."""
    if len(items) < FEWEST_ITEMS:
        return list(map(function, items))
    with one_thread(), ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(function, items))


def one_thread() -> AbstractContextManager[Any]:
    """Tasks are the unit of parallel work. On a busy machine OpenMP's threads would mostly wait for each other."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than fitting a small model. Those of mtsim's own models are loaded by now."""
    return ThreadpoolController()
