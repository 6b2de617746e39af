"""The one column that tells the time of each visit, and the one that tells which rows are of the same visit."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import listing
from mtsim_core.cohort.blocks import VisitColumn, repeated_share
from mtsim_core.cohort.role_guessing import IDENTIFIER_WORDS, TARGET_WORDS, constant_within
from mtsim_core.errors import AmbiguousInputError, Choice
from mtsim_core.io.column_names import SITE_WORDS, names_visits, patient_column, split_words
from mtsim_core.io.metadata import TableMetadata, require_typed_dates
from mtsim_core.io.reshaping.visit_time import visit_times
from mtsim_core.options import Columns, ReadOptions

ROWS_SAMPLED, ROWS_SCANNED = 100_000, 2000
NEARLY_ALWAYS, ALWAYS = 0.9, 0.98
FEWEST_STEPS = 10
IN_STEP = 0.99
AS_FINE = 0.8
"""A column that tells this share of another's visits apart is as good as that one."""
LONGEST_VISIT = 0.15
"""As a share of the time between visits"""
MOST_ROWS_OF_A_YEARLY_VISIT, MOST_ROWS_AT_ONE_TIME = 10, 100

UNITS = {"day", "week", "month", "year"}
CALENDAR = {*UNITS, *(f"{unit}s" for unit in UNITS), "date", "wk", "wks", "yr", "yrs", "ady", "adt", "adtm"}
TIMES = {"time", "times", "timestamp", "datetime", "obstime"}
SHORT_UNITS = {"hour", "hours", "hr", "hrs", "minute", "minutes", "seconds"}
OCCASIONS = {"session", "occasion", "encounter", "period", "cycle"}
PLACES = {*SITE_WORDS, "dataset", "school", "ward", "country", "region"}
DATA_ENTRY = {"entered", "created", "modified", "updated", "edited", "uploaded", "exported", "imported", "signed"}
SINCE = {"since", "from", "after", "post"}
QUALIFIERS = {
    *SINCE,
    *("study", "test", "visit", "exam", "assessment", "analysis", "observation", "obs", "measurement", "sample"),
    *("collection", "follow", "up", "followup", "fu", "elapsed", "relative", "actual", "nominal", "calendar"),
    *("baseline", "bl", "first", "start", "onset", "diagnosis", "entry", "enrolment", "enrollment"),
    *("randomisation", "randomization", "of", "in", "on", "at", "no", "num", "number", "id"),
}
"""Words that leave a time the time of the visit, as 'sleep' and 'reaction' do not."""
CYCLE = re.compile(r"\b(time|hour|day|week|month) (of|in) (the )?(day|week|month|year)$")
PARTS_OF_A_DATE = {"day": (31, "month"), "week": (53, "year"), "month": (12, "year")}
"""The highest value of each, and the unit in which it starts again"""


class Sign(IntEnum):
    """What a column's name or type says, the surest first. A `HINT` counts only where the rows bear it out."""

    CALENDAR = 0
    TIME = 1
    AGE = 2
    VISIT_NUMBER = 3
    HINT = 4


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    sign: Sign
    values: Floats
    visits: int
    dated: bool


def find_time(table: pd.DataFrame, columns: Columns, owner: Ints) -> str | None:
    """A column of numbers or dates, which need not be a feature. `owner` holds each row's task, or -1."""
    named = TableMetadata.on(table).time
    if named and (named := columns.same.get(named, named)) in table:
        return named
    if columns.outcome_time or columns.periods:  # they depend on the time, which faulty dates may be
        require_typed_dates(table, [name for name in table if set(split_words(name)) - QUALIFIERS <= CALENDAR | TIMES])
    table, owner = _sample(table, owner)
    names = [name for name in _free_columns(table, columns) if _is_measured(table[name])]
    names = [name for name in names if not _starts_again(table, name, owner)]
    found = [each for name in names if (each := _candidate(table[name], columns, owner))]
    bookkeeping = {*TableMetadata.on(table).unused, *(name for name in names if DATA_ENTRY & set(split_words(name)))}
    bookkeeping -= {*columns.within, *columns.periods, *(columns.features or ())}
    found = [each for each in found if each.name not in bookkeeping] or found
    agreeing = {a: [b for b in found if a is b or keeps_order(a.values, b.values, owner)] for a in found}
    borne_out = [each for each in found if len(agreeing[each]) > 1 or _follows_the_rows(each.values, owner)]
    likely = borne_out or [each for each in found if each.sign < Sign.HINT]
    if not likely:
        return _only_rising(table, names, owner)
    leader = min(likely, key=lambda each: (not columns.periods.get(each.name), each.sign))
    best = _best(agreeing[leader], columns)
    rivals = [each.name for each in likely if each not in agreeing[leader] and each.sign < Sign.HINT]
    if rivals and (columns.outcome_time or (columns.periods and leader.name not in columns.periods)):
        raise AmbiguousInputError(
            f"{listing([best, *rivals])} could each be the time of a visit, and they put the visits in different "
            f"orders. {'The outcome depends' if columns.outcome_time else 'The periods depend'} on which it is.",
            *(Choice(f"The time is '{name}'", {"time": name}) for name in (best, *rivals)),
        )
    return best


def time_columns(table: pd.DataFrame, task: str | None, owner: Ints) -> set[str]:
    """Before the target is known: the time of a visit, and whatever else is named as one."""
    columns = Columns(task=task)
    named = {name for name in table if _sign(table[name], columns) not in (None, Sign.HINT)}
    found = find_time(table, columns, owner)  # without a telling name, a score that only rises would pass for it
    return named if found is None or TARGET_WORDS & set(split_words(found)) else named | {found}


def find_visit(table: pd.DataFrame, columns: Columns, owner: Ints, time: str | None) -> str | None:
    """The column whose equal or nearly equal values mark one visit's rows; None where each row is a visit."""
    if columns.block is not None:
        return columns.block
    table, owner = _sample(table, owner)
    free, shares = _free_columns(table, columns), {}
    times = None if time is None else VisitColumn.of(table[time]).values
    for name in dict.fromkeys([*(name for name in free if _labels_visits(table[name])), *{time} & set(free)]):
        visits = VisitColumn.of(table[name]).visits(owner)
        known, count = np.count_nonzero(visits >= 0), visits.max() + 1
        if count <= len(np.unique(owner[visits >= 0])) or 2 * known < len(visits):
            continue
        if {"year", "period"} & set(split_words(name)) and known > MOST_ROWS_OF_A_YEARLY_VISIT * count:
            continue
        if name == time or times is None or _close_in_time(visits, times, owner):
            shares[name] = repeated_share(visits, owner) * known
    return max(shares, key=shares.__getitem__) if any(shares.values()) else None


def keeps_order(first: Floats, second: Floats, owner: Ints) -> bool:
    """Whether `second` rises within tasks as `first` does, however the rows are sorted."""
    rows = np.flatnonzero(~np.isnan(first) & ~np.isnan(second) & (owner >= 0))
    rows = rows[np.lexsort((second[rows], first[rows], owner[rows]))]
    steps = np.diff(second[rows])[(np.diff(owner[rows]) == 0) & (np.diff(first[rows]) > 0)]
    return bool(steps.any() and (steps[steps != 0] > 0).mean() >= NEARLY_ALWAYS)


def keeps_time(values: Floats, times: Floats, owner: Ints) -> bool:
    """Whether a column is the time in another form: in another unit, from another start, or as a count of visits."""
    both = pd.DataFrame({"values": values, "times": times, "owner": owner})[owner >= 0].dropna()
    both["count"] = both.groupby("owner")["times"].rank(method="dense")
    own = both.drop(columns="owner") - both.groupby("owner").transform("mean")
    return bool((own.corr().loc["values", ["times", "count"]] >= IN_STEP).any())


def names_a_time(name: object) -> bool:
    return bool((CALENDAR | TIMES) & set(split_words(name)))


def suggests_time(name: object) -> bool:
    """Also as an age, hours or a visit's number."""
    return names_a_time(name) or _names_occasions(name) or bool({"age", "t", *SHORT_UNITS} & set(split_words(name)))


def names_the_time(name: object) -> bool:
    """As 'study day' does, and neither 'sleep time' nor 'day of month'."""
    return set() < set(split_words(name)) - QUALIFIERS <= CALENDAR | TIMES and not _names_a_cycle(name)


def _names_a_cycle(name: object) -> bool:
    return bool(CYCLE.search(" ".join(split_words(name))))


def _starts_again(table: pd.DataFrame, name: str, owner: Ints) -> bool:
    """Whether it is a part of a date: by its name, or as a 'day' that does not rise with the 'month' beside it."""
    if _names_a_cycle(name):
        return True
    most, larger = PARTS_OF_A_DATE.get(_bare(name), (0, ""))
    if not most or table[name].dtype.kind not in "iuf" or not table[name].dropna().between(1, most).all():
        return False
    beside = [table[each] for each in table if _bare(each) == larger and table[each].dtype.kind in "iuf"]
    own = VisitColumn.of(table[name]).values
    return any(
        not (constant_within(each, owner) or keeps_order(VisitColumn.of(each).values, own, owner)) for each in beside
    )


def _bare(name: object) -> str:
    return " ".join(word for word in split_words(name) if word not in QUALIFIERS)


def _sample(table: pd.DataFrame, owner: Ints) -> tuple[pd.DataFrame, Ints]:
    """Whole tasks, one after the other, each with its rows in the table's order."""
    rows = np.flatnonzero((owner >= 0) & (owner % (1 + len(owner) // ROWS_SAMPLED) == 0))
    rows = rows[np.argsort(owner[rows], kind="stable")]
    return table.take(rows), owner[rows]


def _free_columns(table: pd.DataFrame, columns: Columns) -> list[str]:
    """An excluded column is no feature, and still says when a row was recorded."""
    labels_of_periods = (name for name, cuts in columns.periods.items() if not cuts)
    taken = {columns.task, table.attrs.get("task"), *columns.targets, *columns.outcomes, *labels_of_periods}
    return [name for name in table if name not in taken]


def _is_measured(column: pd.Series) -> bool:
    return column.dtype.kind in "iufmM"


def _sign(column: pd.Series, columns: Columns) -> Sign | None:
    words = split_words(column.name)
    rest = set(words) - QUALIFIERS
    if rest and rest <= CALENDAR | TIMES:
        return Sign.CALENDAR if rest & CALENDAR else Sign.TIME
    if types.is_datetime64_any_dtype(column) or (rest & TIMES and rest <= TIMES | SHORT_UNITS | {"h", "min", "s"}):
        return Sign.TIME
    if "age" in rest and rest <= CALENDAR | {"age"}:
        # Where a task is a hospital, its rows are different people, whose ages are no time.
        if PLACES & set(split_words(columns.task)) and " + " not in (columns.task or ""):
            return None
        return Sign.AGE if patient_column([columns.task or ""]) else Sign.HINT
    if _names_occasions(column.name) or column.name == columns.block:
        return Sign.VISIT_NUMBER
    counted_from = SINCE & set(words) and rest & (CALENDAR | TIMES | SHORT_UNITS)
    spent = re.match("(day|week|month|year)s? (on|in|into|of) ", " ".join(words))  # months on treatment
    study_day = re.fullmatch("[A-Z]{2,5}DY", str(column.name))  # CDISC's, such as QSDY and VISITDY
    if counted_from or spent or study_day or UNITS & set(words[-1:]) or (rest and rest <= SHORT_UNITS | {"t"}):
        return Sign.HINT
    return None


def _names_occasions(name: object) -> bool:
    rest = set(split_words(name)) - QUALIFIERS
    return names_visits(name) or (len(rest) == 1 and rest <= OCCASIONS)


def _candidate(column: pd.Series, columns: Columns, owner: Ints) -> _Candidate | None:
    sign = _sign(column, columns)
    if sign is None or 2 * column.count() < len(column) or constant_within(column, owner):
        return None
    found = VisitColumn.of(column)
    dated, visits = types.is_datetime64_any_dtype(column), int(found.visits(owner).max()) + 1
    # The month or the hour of the day does not put a long series in order. With no time, the order of its rows does.
    coarse = {"hour", "week", "month"} & {word.removesuffix("s") for word in split_words(column.name)}
    named = column.name in (columns.block, *columns.within, *columns.periods)
    if coarse and not named and column.count() > MOST_ROWS_AT_ONE_TIME * visits:
        return None
    return _Candidate(str(column.name), sign, found.values, visits, dated)


def _best(agreeing: list[_Candidate], columns: Columns) -> str:
    """Of columns that put the visits in one order. A visit's number says nothing of how much time has passed."""
    most = max(each.visits for each in agreeing)

    def rank(each: _Candidate) -> tuple[int, ...]:
        windowed = each.name in columns.within or each.name in columns.periods
        unused = each.name in columns.exclude or each.name not in (columns.features or [each.name])
        kind = {Sign.AGE: 1, Sign.VISIT_NUMBER: 2}.get(each.sign, 0)
        return each.visits < AS_FINE * most, kind, not windowed, each.dated, unused, each.sign, -each.visits

    return min(agreeing, key=rank).name


def _row_steps(values: Floats, owner: Ints) -> Floats:
    known = ~np.isnan(values)
    steps = np.diff(values[known])[np.diff(owner[known]) == 0]
    return steps[steps != 0]


def _follows_the_rows(values: Floats, owner: Ints) -> bool:
    """Oldest first, or newest first."""
    rising = _row_steps(values, owner) > 0
    return len(rising) >= FEWEST_STEPS and max(rising.mean(), 1 - rising.mean()) >= NEARLY_ALWAYS


def _only_rising(table: pd.DataFrame, names: list[str], owner: Ints) -> str | None:
    """Where no name is known, as in another language: the one column that rises from each visit to the next."""
    rising, owner = [], owner[:ROWS_SCANNED]
    for name in names:
        if not (CALENDAR | TIMES | SHORT_UNITS | IDENTIFIER_WORDS | {"age"}) & set(split_words(name)):
            steps = _row_steps(VisitColumn.of(table[name].iloc[:ROWS_SCANNED]).values, owner)
            if len(steps) >= max(FEWEST_STEPS, 2 * len(np.unique(owner))) and (steps > 0).mean() >= ALWAYS:
                rising.append(name)
    return rising[0] if len(rising) == 1 else None


def _labels_visits(column: pd.Series) -> bool:
    return _names_occasions(column.name) or visit_times(column, ReadOptions()) is not None


def _close_in_time(visits: Ints, times: Floats, owner: Ints) -> bool:
    """A label that comes again months later, such as 'Follow-up' or 'Unscheduled', names a kind of visit."""
    rows = np.flatnonzero((visits >= 0) & ~np.isnan(times))
    rows = rows[np.lexsort((visits[rows], times[rows], owner[rows]))]
    gaps, same = np.diff(times[rows]), np.diff(visits[rows]) == 0
    between = gaps[~same & (np.diff(owner[rows]) == 0)]
    return bool(same.any() and len(between) and np.median(gaps[same]) <= LONGEST_VISIT * np.median(between))
