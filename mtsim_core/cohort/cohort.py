"""All the tasks of a table."""

from dataclasses import dataclass

from mtsim_core.check import Check
from mtsim_core.cohort.outcomes import Outcome
from mtsim_core.cohort.periods import Periods
from mtsim_core.cohort.tasks import Attribute, Schema, Task


@dataclass(frozen=True, eq=False)
class Cohort:
    schema: Schema
    tasks: tuple[Task, ...]
    attributes: dict[str, Attribute]
    """Columns that are constant within each task, with one value for each of the tasks."""
    checks: tuple[Check, ...]
    outcome: Outcome | None = None
    periods: Periods | None = None
