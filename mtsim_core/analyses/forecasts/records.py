"""When each task was seen and how long it was followed, by the whole table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.analyses.attributes.outcomes import follows_last_visit
from mtsim_core.cohort.encoding import as_labels, in_days, labelled
from mtsim_core.cohort.role_guessing import constant_within
from mtsim_core.io.metadata import TableMetadata
from mtsim_core.study.result import StudyData

MOST_SLIPS = 0.05
"""The share of those with an event who may, by a slip, have a visit after it"""


@dataclass(frozen=True, eq=False)
class Records:
    """A study's tasks in the whole table, whatever its window. Excluded columns are not read."""

    data: StudyData
    table: pd.DataFrame
    owner: Ints
    """Each row's place among the study's tasks, or -1"""

    @classmethod
    def of(cls, data: StudyData, table: pd.DataFrame) -> "Records":
        names, codes = labelled(table[data.columns.task])
        return cls(data, table, np.array([*(data.places.get(name, -1) for name in names), -1])[codes])

    @cached_property
    def names(self) -> list[str]:
        columns = self.data.columns
        return [name for name in self.table if name not in (columns.task, *columns.targets, *columns.exclude)]

    def _numbers(self, name: str) -> Floats:
        column = self.table[name]
        if types.is_datetime64_any_dtype(column):
            return in_days(column)
        return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)

    def _each(self, values: Floats, how: str) -> Floats:
        return pd.Series(values).groupby(self.owner).agg(how).reindex(range(len(self.data.tasks))).to_numpy(float)

    def _at_visits(self, name: str) -> Floats:
        return np.where(self.table[list(self.data.columns.targets)].notna().any(axis=1), self._numbers(name), np.nan)

    @cached_property
    def span(self) -> tuple[Floats, Floats]:
        """The times of each task's first and last visit."""
        times = self._at_visits(str(self.data.time))
        return self._each(times, "min"), self._each(times, "max")

    @cached_property
    def labels(self) -> dict[str, Any]:
        return TableMetadata.on(self.table).value_labels

    def texts(self, name: str) -> tuple[tuple[str, ...], Ints]:
        """A column's distinct values, by their labels if they have any, and each row's place among them."""
        return labelled(as_labels(self.table[name], self.labels.get(name, ())))

    def final(self, name: str) -> pd.Series:
        """Each task's last value that is filled in, as text, or ''. A row with no time comes after the others."""
        texts, codes = self.texts(name)
        order = np.argsort(self._numbers(str(self.data.time)), kind="stable")
        last = pd.Series(codes[order]).where(lambda code: code >= 0).groupby(self.owner[order]).last()
        return last.reindex(range(len(self.data.tasks))).map(dict(enumerate(texts))).fillna("").astype(str)

    @cached_property
    def ends(self) -> dict[str, Floats]:
        """The columns that say when follow-up ended or an event came, on the visits' own clock."""
        (first, last), outcome, found = self.span, self.data.outcome, {}
        for name in self.names:
            column = self.table[name]
            timed = types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column)
            if timed and name not in self.data.feature_names and constant_within(column, self.owner):
                own = self._each(self._numbers(name), "max")
                if self._has_dates(name):
                    own = own - self._last_dates + last
                if follows_last_visit(first, last, own) and abs(np.nanmedian(own - last)) <= np.nanmedian(last - first):
                    found[name] = own
        if outcome and (outcome.clock == self.data.time or outcome.dated):
            since_first = outcome.dated and outcome.landmark is None
            found[str(self.data.columns.outcome_time)] = outcome.times + (np.floor(first) if since_first else 0)
        return found

    def nobody_is_seen_after(self, members: Bools, name: str) -> bool:
        """An end that is rounded to whole units may seem to come just before the last visit."""
        ends, last = self.ends[name][members], self.span[1][members]
        known = ~np.isnan(ends + last)
        slack = 1.0 if (ends[known] % 1 == 0).all() and (last[known] % 1).any() else 0.01
        return bool(known.any() and (last > ends + slack)[known].mean() <= MOST_SLIPS)

    @property
    def known_until(self) -> Floats:
        """The latest time that the table speaks of for each task. With dates, that is about the table's last day."""
        until, last = [self.span[1], *self.ends.values()], self._last_dates
        if not np.isnan(last).all():
            until.append(self.span[1] + np.nanquantile(last, 0.9, method="lower") - last)  # the latest may be a slip
        return np.fmax.reduce(until)

    @cached_property
    def _last_dates(self) -> Floats:
        """Of each task's last visit, where the time is a date or was counted from dates. Else NaN."""
        dates = next(filter(self._has_dates, (self.data.time, self.data.reading.time)), None)
        return self._each(self._at_visits(dates), "max") if dates else self.span[1] * np.nan

    def _has_dates(self, name: str | None) -> bool:
        return name in self.table and types.is_datetime64_any_dtype(self.table[name])
