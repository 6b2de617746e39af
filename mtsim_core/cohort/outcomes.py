"""An outcome: one value for each task, which is never a feature, with the time for which each was at risk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools, Floats, Ints, freeze_arrays
from mtsim_core._utils.wording import counted, listing, rounded
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.encoding import encode_feature, encode_target
from mtsim_core.cohort.event_coding import encode_values, find_coding, is_death
from mtsim_core.cohort.follow_up_times import FollowUpTimes, entry_times, require_one_clock, unit_of
from mtsim_core.cohort.tasks import Feature
from mtsim_core.errors import MtsimError
from mtsim_core.io.column_names import names_visits
from mtsim_core.io.metadata import TableMetadata
from mtsim_core.limits import Limits
from mtsim_core.options import Columns

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    name: str
    kind: Literal["number", "yes/no", "event"]
    values: Floats
    """For each task; 1 for the event, 2 for a competing one, and NaN where it is not known"""
    yes: str = ""
    """What the table writes for the event"""
    competing: tuple[str, ...] = ()
    """What it writes for events after which that one cannot come"""
    times: Floats
    """To the event, or to the end of follow-up; NaN without a time column"""
    entries: Floats | None = None
    """When each task came to be at risk, if some joined after time 0"""
    aside: Floats | None = None
    """(tasks, 3): the value, time and entry of those in the table that are not in the study"""
    clock: str | None = None
    """The column that tells the time of each visit"""
    dated: bool = False
    """Whether that holds dates. Times are then in days: since 1970 with a landmark, else since the first visit."""
    landmark: float | None = None
    """The end of the window that the curves were learnt from"""
    halfway: float | None = None
    """A round time about halfway through the median record, to offer as the landmark"""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @property
    def event_label(self) -> str:
        return f"'{self.name}' = {self.yes}"

    @property
    def landmark_label(self) -> str:
        return Feature("", "date").reading(self.landmark or 0) if self.dated else rounded(self.landmark, 6)

    @cached_property
    def counted(self) -> Bools:
        """The tasks with a known outcome, which for an event were at risk for some time after the landmark."""
        known = ~np.isnan(self.values)
        if self.kind != "event":
            return known
        from_zero = (self.starts == 0) & (self.landmark is None)
        return known & np.where(from_zero, self.durations >= 0, self.durations > self.starts)

    @property
    def durations(self) -> Floats:
        return self.times - (self.landmark or 0)

    @property
    def starts(self) -> Floats:
        """The entries, on the clock of the `durations`."""
        return np.zeros(len(self.times)) if self.entries is None else np.fmax(self.entries - (self.landmark or 0), 0)

    @cached_property
    def with_aside(self) -> "Outcome":
        """The study's tasks, and after them those that were set aside."""
        return self if self.aside is None else self._of(np.vstack([self._rows, self.aside]), None)

    def take(self, tasks: Sequence[int] | Ints) -> "Outcome":
        """-1 gives a task with no outcome. Those not taken are kept aside, since they are often the sickest."""
        rows, left = self._rows, ~np.isnan(self.values) & ~np.isin(np.arange(len(self.values)), tasks)
        aside = rows[left] if self.aside is None else np.vstack([self.aside, rows[left]])
        return self._of(np.vstack([rows, np.full(3, np.nan)])[list(tasks)], aside if len(aside) else None)

    def validate(self, tasks: int) -> None:
        shapes = {each.shape for each in (self.values, self.times, self.entries) if each is not None}
        if shapes != {(tasks,)} or (self.aside is not None and self.aside.shape[1:] != (3,)):
            raise ValueError("its outcome does not fit its tasks")

    @property
    def _rows(self) -> Floats:
        entries = np.zeros(len(self.times)) if self.entries is None else self.entries
        return np.column_stack([self.values, self.times, entries])

    def _of(self, rows: Floats, aside: Floats | None) -> "Outcome":
        values, times, entries = rows.T.copy()
        return replace(self, values=values, times=times, entries=None if self.entries is None else entries, aside=aside)


def read_outcome(
    table: pd.DataFrame, columns: Columns, names: Sequence[str], owner: Ints, time: str | None
) -> tuple[Outcome | None, list[Check]]:
    """`time` is the study's time column."""
    _refuse_stray_options(columns)
    if columns.outcome is None:
        return None, []
    name, timed = columns.outcome, columns.outcome_time is not None
    if types.is_datetime64_any_dtype(table[name]):
        raise MtsimError(f"'{name}' holds dates, which cannot be an outcome. Choose a number, or a yes or no.")
    target, values = encode_target(table[name])
    found, codes = encode_values(table[name])
    codes = _one_each(name, codes, names, owner)
    coding = find_coding(columns, found, not target.classes, TableMetadata.on(table))
    if coding is None:
        outcome = Outcome(name=name, kind="number", values=_one_each(name, values, names, owner), times=codes * np.nan)
    else:
        kinds = {0: coding.censored, EVENT: coding.events, COMPETING: coding.competing}
        meanings = [next((kind for kind in kinds if each in kinds[kind]), np.nan) for each in found]
        values = np.append(meanings, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]
        yes = ",".join(coding.events)
        outcome = Outcome(
            name=name, kind="yes/no", values=values, yes=yes, competing=coding.competing, times=codes * np.nan
        )
    cohort = _in_cohort(table, columns, owner, len(names), time)
    outcome = replace(outcome, values=np.where(cohort, outcome.values, np.nan))
    if timed and coding:
        outcome = _with_times(outcome, table, columns, names, owner, time, fatal=is_death(name, coding))
        if not (outcome.values[outcome.counted] == EVENT).any():
            after = "" if outcome.landmark is None else f" after {outcome.landmark_label}, where the window ends"
            raise MtsimError(
                f"'{name}' has no events{after}, so there is nothing to compare. The event is {outcome.event_label}. "
                "Check the column and its time."
            )
    if unknown := int((cohort & (np.isnan(outcome.values) | (timed & np.isnan(outcome.times)))).sum()):
        message = f"The outcome is blank for {counted(unknown, 'task')}, which its tables leave out."
        return outcome, [check_catalogue.OUTCOME_BLANK(message)]
    return outcome, []


def _refuse_stray_options(columns: Columns) -> None:
    if columns.outcome is None and (columns.outcome_time or columns.event or columns.no_event):
        what = "An outcome time" if columns.outcome_time else "A value for the event, or for none,"
        raise MtsimError(f"{what} needs the outcome too: the column that says whether the event came.")
    scale = columns.outcome_scale
    if scale is not None and not (columns.outcome_time and isinstance(scale, Real) and 0 < scale < math.inf):
        raise MtsimError(f"The outcome's scale is {scale!r}; it must be a number above 0, and needs an outcome time.")


def _encoded(column: pd.Series) -> Floats:
    return encode_feature(column, Limits.read())[1]


def _in_cohort(table: pd.DataFrame, columns: Columns, owner: Ints, count: int, time: str | None) -> Bools:
    """Those with a measured visit. A window on any column but the time says who is to be studied."""
    rows = (owner >= 0) & table[list(columns.targets)].notna().all(axis=1).to_numpy()
    for name, (low, high) in columns.within.items():
        if name != time and (types.is_numeric_dtype(table[name]) or types.is_datetime64_any_dtype(table[name])):
            values = _encoded(table[name])
            rows &= (values >= low) & (values <= high)
    return np.bincount(owner[rows], minlength=count) > 0


def _spans(values: Floats, owner: Ints, count: int) -> Floats:
    """(2, tasks): the lowest and the highest."""
    return pd.Series(values).groupby(owner).agg(["min", "max"]).reindex(range(count)).to_numpy().T


def _one_each(name: str, values: Floats, names: Sequence[str], owner: Ints) -> Floats:
    low, high = _spans(values, owner, len(names))
    if len(varying := np.flatnonzero(low < high)):
        who = listing(names[task] for task in varying.tolist())
        raise MtsimError(
            f"'{name}' has more than one value within {who}. An outcome is one "
            "value for each task: put the final one in all its rows, or in just one."
        )
    if np.isnan(low).all():
        raise MtsimError(f"'{name}' is blank in every row. Choose another column as the outcome.")
    return low


def _times(column: pd.Series, names: Sequence[str], owner: Ints, origins: Floats | None) -> Floats:
    """A date is counted in days from the task's origin."""
    name = str(column.name)
    if not types.is_datetime64_any_dtype(column):
        target, values = encode_target(column)
        if target.classes:
            raise MtsimError(f"The outcome time '{name}' holds words, such as '{target.classes[0]}'. Give numbers.")
        times, fault = _one_each(name, values, names, owner), "is negative"
    elif origins is None:
        raise MtsimError(
            f"The outcome time '{name}' holds dates, and the visits' time does not. Give it as a number, with the "
            "unit and the zero of the visits' time."
        )
    else:
        times, fault = _one_each(name, _encoded(column), names, owner) - np.floor(origins), "is before the first visit"
    if len(negative := np.flatnonzero(times < 0)):
        who = listing(names[task] for task in negative.tolist())
        raise MtsimError(f"The outcome time '{name}' {fault} for {who}. Correct it, or leave it blank.")
    return times


def _with_times(
    outcome: Outcome,
    table: pd.DataFrame,
    columns: Columns,
    names: Sequence[str],
    owner: Ints,
    time: str | None,
    *,
    fatal: bool,
) -> Outcome:
    name, scale = str(columns.outcome_time), columns.outcome_scale
    if time is None:
        return replace(outcome, kind="event", times=_times(table[name], names, owner, None) * (scale or 1))
    dated, by_date = (types.is_datetime64_any_dtype(table[each]) for each in (time, name))
    measured = table[list(columns.targets)].notna().all(axis=1).to_numpy()
    visits = _encoded(table[time])
    first, last = _spans(visits, owner, len(names))[0], _spans(visits, np.where(measured, owner, -1), len(names))[1]
    times = _times(table[name], names, owner, first if dated else None) * (1 if by_date else scale or 1)
    landmark = _landmark(columns, time)
    outcome = replace(outcome, kind="event", times=times)
    known = ~np.isnan(outcome.values + times + last)
    # Dates and visits' numbers claim no unit, so they need to agree with the outcome only in order to set a landmark.
    if not known.any() or (landmark is None and not by_date and (dated or names_visits(time))):
        return outcome
    origins = np.floor(first) if dated else 0
    follow_up = FollowUpTimes(
        np.array(names, object)[known].tolist(),
        first=(first - origins)[known],
        last=(last - origins)[known],
        ends=times[known],
        events=outcome.values[known] != CENSORED,
        deaths=(outcome.values[known] == EVENT) & fatal,
    )
    require_one_clock(follow_up, name, time, "days" if dated else unit_of(time), vouched=by_date or scale is not None)
    if dated:
        if landmark is None:
            return replace(outcome, dated=True)
        return replace(
            outcome, clock=time, dated=True, landmark=landmark, times=times + origins, entries=np.floor(first)
        )
    if (entries := entry_times(follow_up)) is not None:
        everyone = np.zeros(len(names))
        everyone[known] = entries
        # Somebody whose visits have no time joined at no known time.
        outcome = replace(outcome, entries=everyone, times=np.where(known, times, np.nan))
    halfway = float(f"{np.nanmedian(first + last) / 2:.2g}")
    return replace(outcome, clock=time, landmark=landmark, halfway=halfway)


def _landmark(columns: Columns, time: str) -> float | None:
    """Where the window, or the first period, ends on the time column."""
    end = min([columns.within.get(time, (0, math.inf))[1], *columns.periods.get(time, ())[:1]])
    return end if math.isfinite(end) else None
