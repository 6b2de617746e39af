"""Results that are worked out once for a value, and freed with it."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import RLock
from typing import Any, TypeVar

MOST_KEPT = 16

Function = TypeVar("Function", bound=Callable[..., Any])


class _Memo:
    def __init__(self) -> None:
        self.lock = RLock()
        self.results: dict[tuple[Hashable, ...], Any] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A lock cannot be pickled or copied, so a copy of its owner starts afresh."""
        return _Memo, ()


def memoize(function: Function) -> Function:
    """Keeps each result on the first argument. A second thread that asks for the same one waits for the first."""

    @wraps(function)
    def once(owner: object, *arguments: Hashable) -> Any:
        memo = vars(owner).setdefault(f"_{function.__qualname__}", _Memo())
        with memo.lock:
            results = memo.results
            if arguments not in results:
                if len(results) >= MOST_KEPT:
                    del results[next(iter(results))]
                results[arguments] = function(owner, *arguments)
            return results[arguments]

    return once  # type: ignore[return-value]
