"""A table, cut into tasks."""

from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import rounded, titled
from mtsim_core.measure.ale import Interaction
from mtsim_core.options import Columns, ReadOptions

Attribute = tuple[float | str | None, ...]
ValueLabels = tuple[tuple[float, str], ...]
FeatureSource = Literal["column", "latent", "concept", "descriptor", "interaction"]


@dataclass(frozen=True)
class Feature:
    """A date is counted in days since 1970, and a category by its place among the `levels`."""

    name: str
    kind: Literal["number", "date", "category"] = "number"
    levels: tuple[str, ...] | None = None
    source: FeatureSource = "column"
    meaning: str = ""
    """Words that follow its name, from the encoder that made it"""
    variable_label: str = field(default="", repr=False)  # kept fits go by the repr
    value_labels: ValueLabels = field(default=(), repr=False)
    """Of a score, which is a number"""
    centred: bool = field(default=False, repr=False)
    """Whether it is measured from each task's own mean"""

    @property
    def title(self) -> str:
        return titled(self.name, ", ".join(filter(None, [self.variable_label, "from own mean" * self.centred])))

    @property
    def categorical(self) -> bool:
        return self.kind == "category"

    def reading(self, value: float) -> str:
        """An encoded value as people know it.

        >>> [Feature("visit", "date").reading(days) for days in (0, 0.75, 1 - 1 / 86_400, 1 - 1e-12)]
        ['1970-01-01', '1970-01-01', '1970-01-01', '1970-01-02']
        """
        if self.levels is not None:
            return self.levels[int(value)]
        if text := dict(self.value_labels).get(value):
            return titled(rounded(value), text)
        return str(pd.to_datetime(round(value * 86_400), unit="s").date()) if self.kind == "date" else rounded(value)


@dataclass(frozen=True)
class Target:
    """What the models predict: a number, or the probability of the `chosen` one of the `classes`."""

    name: str
    classes: tuple[str, ...] = ()
    chosen: str | None = None
    variable_label: str = field(default="", repr=False)  # kept fits go by the repr
    value_labels: ValueLabels = field(default=(), repr=False)
    """Of a score, which is a number"""

    @property
    def label(self) -> str:
        if self.chosen is not None:
            return f"probability that {self.name} is {self.chosen}"
        ends = self.value_labels[:1] + self.value_labels[1:][-1:]
        scale = ", ".join(f"{rounded(code)} = {text}" for code, text in ends)
        return titled(self.name, self.variable_label or scale)


@dataclass(frozen=True)
class Schema:
    """What all tasks share."""

    features: tuple[Feature, ...]
    target: Target
    columns: Columns
    task_names: tuple[str, ...]
    """Every task in the table, in the order of a shared model's outputs."""
    interactions: tuple[Interaction, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    dates: tuple[str, ...] = ()
    """The columns of `within` and `periods` that hold dates"""
    visit_times: dict[str, float] = field(default_factory=dict)
    """What each visit label stood for"""
    time: str | None = None
    """The column that tells the time of each visit"""
    outputs: tuple[str, ...] = field(default=(), repr=False)
    """The scores that a given model predicts together, of which `target` is one"""

    @property
    def categorical(self) -> list[bool]:
        return [feature.categorical for feature in self.features]


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    values: Floats
    """(rows, features); a blank is NaN."""
    y: Floats | None = None
    blocks: Ints | None = None
    """Rows of one block are held out and resampled together."""
    frame: pd.DataFrame | None = None
    """The same rows as the table holds them, kept only for given models."""
    has_copies: bool = False
    """Whether its equal rows are copies, and not equal by chance"""
    whose: str | None = None
    """The task of the table, where this is one of its periods"""
    shift: Floats | None = None
    """For each feature, what has been subtracted so that time starts again in this period"""
    times: Floats | None = None
    """Each row's value in the study's time column, or else its place among the task's rows"""
    has_time: bool = False
    """Whether `times` are from a time column"""
    stretches: Ints | None = None
    """Where noise carries over: runs of whole blocks, which are held out and resampled in their place"""
    stretch_correlation: float = 0.0
    """Of the noise, averaged over all pairs of stretches"""

    @property
    def units(self) -> Ints | None:
        """What is held out and resampled whole; None where that is each row."""
        return self.blocks if self.stretches is None else self.stretches

    def take(self, rows: Ints) -> "Task":
        return replace(
            self,
            values=self.values[rows],
            y=None if self.y is None else self.y[rows],
            blocks=None if self.blocks is None else self.blocks[rows],
            times=None if self.times is None else self.times[rows],
            stretches=None if self.stretches is None else self.stretches[rows],
            frame=None if self.frame is None else self.frame.take(rows),
        )
