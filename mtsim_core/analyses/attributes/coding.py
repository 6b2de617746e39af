"""Attributes as the columns of a regression in which each patient counts once."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.wording import counted, label, natural, plural, rounded
from mtsim_core.cohort.attributes import is_category
from mtsim_core.cohort.tasks import Attribute
from mtsim_core.study.result import StudyData

FEWEST_UNITS, MOST_LEVELS = 6, 11
OTHERS = "any other"


@dataclass(frozen=True, eq=False)
class Units:
    """The tasks that count in a test. All the periods of a patient are one unit."""

    tasks: Ints
    owner: Ints
    """For each of the `tasks`, its unit"""
    followed: Bools
    """For each unit, whether it was seen more than once"""

    @classmethod
    def of(cls, data: StudyData, among: Container[str] | None = None) -> "Units":
        # Without those who left after one visit, the rest would have been picked for their first scores.
        counting = ~data.is_new & (~data.left_out | bool(data.certainty))
        tasks = np.flatnonzero(counting & [among is None or name in among for name in data.tasks])
        owner = pd.factorize(np.array(data.periods.whose if data.periods else data.tasks)[tasks])[0]
        return cls(tasks, owner, np.bincount(owner, ~data.left_out[tasks]) > 0)

    def __len__(self) -> int:
        return int(self.owner.max(initial=-1)) + 1

    def sums(self, values: Floats) -> Floats:
        """From (tasks, ...) to (units, ...)."""
        members = sparse.csr_array((np.ones(len(self.owner)), (self.owner, np.arange(len(self.owner)))))
        return (members @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])

    def means(self, values: Floats) -> Floats:
        """Over the periods that have a value."""
        with np.errstate(invalid="ignore"):
            return self.sums(np.nan_to_num(values)) / self.sums(1.0 * ~np.isnan(values))

    def values(self, attribute: Attribute) -> Attribute | None:
        """None if the periods of some unit disagree."""
        pairs = {(unit, attribute[task]) for task, unit in zip(self.tasks, self.owner.tolist(), strict=True)}
        known = {unit: value for unit, value in pairs if value is not None}
        agree = len(known) == sum(value is not None for _, value in pairs)
        return tuple(map(known.get, range(len(self)))) if agree else None


@dataclass(frozen=True, eq=False)
class Coded:
    """One attribute that can be tested. A number's `levels` are its thirds, which only the chart uses."""

    name: str
    units: Ints
    """Those that have a value"""
    x: Floats
    """(units, columns), centred"""
    levels: tuple[str, ...]
    members: Ints
    """For each of the `units`, its level"""
    step: float | None = None
    """By how much two values of a number differ in its contrast. That is the unit of `x`."""

    @property
    def rows(self) -> Floats:
        """The value of `x` for each level, and then for the two sides of a number's contrast."""
        levels = np.array([self.x[self.members == level].mean(axis=0) for level in range(len(self.levels))])
        return levels if self.step is None else np.vstack([levels, [[-0.5], [0.5]]])

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The `rows` that a contrast may compare."""
        return list(combinations(range(len(self.levels)), 2)) if self.step is None else [(-2, -1)]


def code_attributes(data: StudyData, units: Units) -> tuple[list[Coded], dict[str, str]]:
    """Those that can be tested; and for any that is not, or not on everybody, a sentence that says why."""
    coded, notes = [], {}
    for name in dict.fromkeys([*data.attributes, *(data.columns.attributes or ())]):
        if name in data.columns.periods:
            continue
        if name not in data.attributes:
            notes[name] = f"{name} is not tested, since it has one value for all, or changes between visits."
        elif (values := units.values(data.attributes[name])) is None:
            notes[name] = f"{name} is not tested, since it changes between the periods of a {data.plain_noun}."
        else:
            own, notes[name] = _code(name, values, units.followed, data.plain_noun)
            coded += [own] if own else []
    return coded, {name: note for name, note in notes.items() if note}


def _code(name: str, values: Attribute, followed: Bools, noun: str) -> tuple[Coded | None, str]:
    """Only those who were `followed` show a change, so they decide whether a value can be tested."""
    known = {unit: value for unit, value in enumerate(values) if value is not None}
    telling, untested, reasons = [known[unit] for unit in known if followed[unit]], f"{name} is not tested, since", []
    if len(set(telling)) < 2:
        return None, f"{untested} it has one value for all {plural(noun)} that can be compared."
    if blanks := len(values) - len(known):
        reasons.append(f"{counted(blanks, noun)} for whom it is blank")
    if not is_category(values):
        coded = _number(name, np.array(list(known)), np.array(list(known.values()), float))
    else:
        shared = {level: size for level, size in Counter(map(label, telling)).most_common() if size > 1}
        if 2 * sum(shared.values()) <= len(telling):
            return None, f"{untested} {'each' if not shared else 'nearly each'} {noun} has a value of its own."
        if len(shared) < 2:
            return None, f"{untested} only one of its values is shared by two {plural(noun)} or more."
        rare = [size for level, size in Counter(map(label, known.values())).items() if level not in shared]
        if alone := rare.count(1):
            reasons.append(f"{counted(alone, noun)} whose value nobody shares")
        if unfollowed := sum(rare) - alone:
            reasons.append(f"{counted(unfollowed, noun)} with a value that at most one {noun} with two visits has")
        coded = _category(name, {unit: label(v) for unit, v in known.items() if label(v) in shared}, list(shared))
    if (count := int(followed[coded.units].sum())) < FEWEST_UNITS:
        return None, f"{untested} only {counted(count, noun)} can be compared on it."
    return coded, f"The test of {name} leaves out {', and '.join(reasons)}." if reasons else ""


def _category(name: str, values: dict[int, str], by_size: list[str]) -> Coded:
    named = natural(by_size if len(by_size) <= MOST_LEVELS else by_size[: MOST_LEVELS - 1])
    levels = (*named, OTHERS)[: min(len(by_size), MOST_LEVELS)]
    members = np.array([named.index(value) if value in named else len(named) for value in values.values()])
    x = np.eye(len(levels))[members, 1:]
    return Coded(name, np.array(list(values)), x - x.mean(axis=0), levels, members)


def _number(name: str, units: Ints, values: Floats) -> Coded:
    step = float(10 ** np.floor(np.log10(2 * values.std())))
    cuts = np.quantile(values, [1 / 3, 2 / 3], method="lower").clip(max=np.unique(values)[-2])
    members = np.unique(cuts).searchsorted(values)
    thirds = (values[members == level] for level in range(members.max() + 1))
    levels = tuple(" to ".join(dict.fromkeys([rounded(own.min(), 4), rounded(own.max(), 4)])) for own in thirds)
    return Coded(name, units, (values - values.mean())[:, None] / step, levels, members, step)
