"""How a long computation reports where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], object]
"""Called with (stage, done, total). An exception raised in it stops the computation."""


def silent(stage: str, done: int, total: int) -> None:
    pass
