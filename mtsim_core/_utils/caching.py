"""Results that are worked out once for a value, and freed with it."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import RLock
from typing import Any, TypeVar

from cachetools import LRUCache

MOST_KEPT = 16

Function = TypeVar("Function", bound=Callable[..., Any])


class _Results(LRUCache[tuple[Hashable, ...], Any]):
    """cachetools' own decorators keep a cache on the function, or on an owner that can then not be pickled."""

    def __init__(self) -> None:
        super().__init__(MOST_KEPT)
        self.lock = RLock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A lock cannot be pickled or copied, so a copy of its owner starts afresh."""
        return _Results, ()


def memoize(function: Function) -> Function:
    """Keeps each result on the first argument. A second thread that asks for the same one waits for the first."""
    name = f"_{function.__qualname__}"

    @wraps(function)
    def once(owner: object, *arguments: Hashable) -> Any:
        results = vars(owner).get(name) or vars(owner).setdefault(name, _Results())
        with results.lock:
            if arguments not in results:
                results[arguments] = function(owner, *arguments)
            return results[arguments]

    return once  # type: ignore[return-value]
