"""Something to do with one task's model, wherever that model lives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.models.predictor import Predictor
from mtsim_core.settings import Settings


@dataclass(frozen=True)
class Step:
    """`returns` is a dataclass whose `validate(task, schema, settings)` checks an answer from a confined child.

    `effort` multiplies the time that a model is allowed.
    """

    function: Callable[[Predictor, Task, Schema, Settings], Any]
    returns: type[Any]
    effort: float = 1
