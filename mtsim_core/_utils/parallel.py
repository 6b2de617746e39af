"""Work on this machine's cores. numpy and SciPy release the interpreter's lock while they compute."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from typing import Any, Literal, Protocol, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from mtsim_core.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
FEWEST_ITEMS = 24
FALSE_ALARM = "`sklearn.utils.parallel.delayed` should be used with"

Call = Callable[[], Any]
Backend = Literal["processes", "threads", "in turn"]
Answers = Generator[tuple[Any, Any], None, None]


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A few items are worked through in turn, since threads would cost more than they save."""
    if len(items) < FEWEST_ITEMS:
        return list(map(function, items))
    with one_thread(), ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(function, items))


def one_thread() -> AbstractContextManager[Any]:
    """Tasks are the unit of parallel work. On a busy machine OpenMP's threads would mostly wait for each other."""
    return thread_pools().limit(limits=1)


@cache
def thread_pools() -> ThreadpoolController:
    """Finding them takes longer than fitting a small model. Those of mtsim's own models are loaded by now."""
    return ThreadpoolController()


class Workers(Protocol):
    @property
    def cores(self) -> int: ...

    def each(self, calls: Iterable[tuple[Any, Call]], backend: Backend) -> Answers:
        """Each call's name and result, as they finish. Calls are drawn only a few ahead, which bounds the memory.

        `backend` is what suits these calls on one machine.
        """


class Cores:
    @property
    def cores(self) -> int:
        return cpu_count()

    def each(self, calls: Iterable[tuple[Any, Call]], backend: Backend) -> Answers:
        if backend == "in turn" or self.cores == 1:
            yield from (_named(*call) for call in calls)
        elif backend == "processes":
            yield from self._parallel(calls, max_nbytes=None)
        else:
            # Libraries change and restore both for the whole process, so threads would leave them changed.
            with _own_warning_filters(), one_thread():
                limited = ((name, partial(on_one_thread, call)) for name, call in calls)
                yield from self._parallel(limited, backend="threading")

    def _parallel(self, calls: Iterable[tuple[Any, Call]], **options: Any) -> Answers:
        return Parallel(self.cores, return_as="generator_unordered", **options)(
            delayed(_named)(*call) for call in calls
        )


def _named(name: Any, call: Call) -> tuple[Any, Any]:
    return name, call()


def on_one_thread(call: Call) -> Any:
    with one_thread():  # OpenMP's limit is each thread's own
        return call()


@contextmanager
def _own_warning_filters() -> Iterator[None]:
    """scikit-learn empties the filters for a moment, and on another thread then takes that for a misuse of itself."""
    with warnings.catch_warnings():
        show = warnings.showwarning
        warnings.filterwarnings("ignore", FALSE_ALARM)
        warnings.showwarning = lambda text, *rest: None if FALSE_ALARM in str(text) else show(text, *rest)
        yield


@contextmanager
def reported(answers: Answers, progress: Progress, stage: str, total: int) -> Iterator[Iterator[tuple[Any, Any]]]:
    """`answers`, counted as they come. An exception in `progress`, or in the block, stops the work."""

    def counted() -> Iterator[tuple[Any, Any]]:
        for done, answer in enumerate(answers, 1):
            yield answer
            progress(stage, done, total)

    progress(stage, 0, total)
    try:
        yield counted()
    except BaseException as stop:
        with suppress(BaseException):
            answers.throw(stop)  # merely closing it makes joblib warn
        raise
