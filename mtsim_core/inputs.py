"""What the user asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mtsim_core.columns import Columns
from mtsim_core.errors import MtsimError
from mtsim_core.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`models` is None, `ModelFiles`, or anything that `analyze` takes."""

    columns: Columns
    settings: Settings = field(default_factory=Settings)
    models: Any = None
    importances: Any = None
    """The user's own, like `losses`: a DataFrame, a Series, a dict, a path or a `TableFile`."""
    losses: Any = None
    resamples: int = 0
    borrowing: bool = False
    pairs: bool = True
    """False for a survey, which compares no pairs until it is asked."""
    scheduler: Any = None
    """The address of a Dask scheduler, or a Client."""
    cache: Any = None
    """The folder that keeps fits from one run for the next."""
    encoder: Any = None
    """A function from the table to the features that stand in for its own."""
    images: Any = None
    """A zip of the images that the table's rows name: a path or a `TableFile`. The features are then concepts."""
    guide: Any = None
    """The study whose distances set a network's sharing: a Study or a path."""


def plan_of(columns: Columns, settings: object, **rest: Any) -> Plan:
    """From the arguments of `analyze` or `survey`."""
    if settings is not None and not isinstance(settings, Settings):
        raise MtsimError(f"settings must be a Settings, not a {type(settings).__name__}.")
    return Plan(columns=columns, settings=settings or Settings(), **rest)


def columns_of(
    task: Any, target: Any, features: Any, exclude: Any, block: Any, inputs: Any, within: Any, same: Any
) -> Columns:
    return Columns(
        task=None if task is None else str(task),
        targets=_names(target) or (),
        features=_names(features),
        exclude=_names(exclude) or (),
        block=None if block is None else str(block),
        model_columns=_names(inputs),
        within=_ranges(within or {}),
        same=_synonyms(same or {}),
    )


def _names(given: object) -> tuple[str, ...] | None:
    if given is None:
        return None
    return tuple(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else (str(given),)


def _ranges(within: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    try:
        return {str(name): (float(low), float(high)) for name, (low, high) in within.items()}
    except (AttributeError, TypeError, ValueError):
        raise MtsimError("within must lead from each column to two numbers, such as {'day': (0, 30)}.") from None


def _synonyms(same: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(same, Mapping):
        raise MtsimError("same must lead from each column to another, such as {'edad': 'age'}.")
    return {str(name): str(other) for name, other in same.items()}
