"""Columns that describe tasks, and so stand in a study file and in exports."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from operator import itemgetter

import numpy as np
import pandas as pd
from scipy import stats

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools, Ints
from mtsim_core._utils.wording import label, listing, percent, rounded
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.identifiers import why_identifying, why_identifying_rows
from mtsim_core.cohort.periods import once_each
from mtsim_core.cohort.role_guessing import constant_within
from mtsim_core.cohort.tasks import Attribute, Target, Task
from mtsim_core.io.column_names import task_parts
from mtsim_core.io.metadata import TableMetadata, as_held
from mtsim_core.options import Columns

SIGNIFICANCE = 0.05
FEWEST_TO_TELL = 5
MOST_CODES = 8


def task_attributes(table: pd.DataFrame, columns: Columns, tasks: Ints, kept: Sequence[int]) -> dict[str, Attribute]:
    """Columns that are constant within each task and differ between tasks, for the `kept` task codes."""
    attributes, table = {}, with_codes_as_text(table)
    for name in _candidates(table, columns):
        if constant_within(table[name], tasks) and not _why_withheld(table, name, columns, tasks):
            values = _of_each_task(table[name], tasks).reindex(kept)
            if values.nunique() > 1:
                attributes[str(name)] = tuple(plain_value(value) for value in values)
    return attributes


def withheld_columns(table: pd.DataFrame, columns: Columns, tasks: Ints, features: Sequence[str]) -> list[Check]:
    """Names the columns that would have been attributes or features if they could not identify people."""
    reasons: dict[str, str | None] = {}
    table = with_codes_as_text(table)
    for name in _candidates(table, replace(columns, attributes=None)):
        if name in (*features, columns.block):
            continue
        if constant_within(table[name], tasks):
            reasons[name] = _why_withheld(table, name, columns, tasks) if _differs(table[name]) else None
        elif name in (columns.attributes or ()):
            reasons[name] = "varies within tasks, so it is no attribute"
        elif columns.features is None:
            reasons[name] = why_identifying_rows(table[name], tasks)
    each = [f"'{name}' {reason}" for name, reason in reasons.items() if reason]
    message = f"Left out of the study and its exports: {listing(each, 20, quote=False)}."
    return [check_catalogue.COLUMNS_WITHHELD(message)] if each else []


def with_codes_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Digits that the table holds as text, such as site 701 or the postcode 02134, are names in an attribute."""
    return as_held(table, table.select_dtypes("number"), blanks=True)


def _differs(column: pd.Series) -> bool:
    known = column.dropna()
    return len(known) > 0 and bool((known != known.iloc[0]).any())


def _why_withheld(table: pd.DataFrame, name: str, columns: Columns, tasks: Ints) -> str | None:
    if columns.attributes is not None:
        return None
    # One patient's periods are no several people who share a value.
    if columns.periods and constant_within(table[name], whole := pd.factorize(table[columns.task])[0]):
        tasks = whole
    return why_no_attribute(_of_each_task(table[name], tasks))


def _candidates(table: pd.DataFrame, columns: Columns) -> list[str]:
    ids = {columns.task, table.attrs.get("task"), *task_parts(columns.task)[-1:]}
    taken = {*ids, *columns.targets, *columns.outcomes, *columns.exclude}
    if columns.attributes is None:
        taken |= set(TableMetadata.on(table).unused)
    return [name for name in table if name not in taken and (columns.attributes is None or name in columns.attributes)]


def _of_each_task(column: pd.Series, tasks: Ints) -> pd.Series:
    return column.groupby(tasks).first().drop(-1, errors="ignore")


def is_category(values: Attribute) -> bool:
    """Text is, and so are two values, and a few whole numbers that many tasks share, such as a diet or a year."""
    known = [value for value in values if value is not None]
    numbers = {value for value in known if not isinstance(value, str)}
    few = len(numbers) <= min(MOST_CODES, len(known) / 3) and all(float(value).is_integer() for value in numbers)
    return few or len(numbers) <= 2 or len(numbers) < len(set(known))


def plain_value(value: object) -> float | str | None:
    if pd.isna(value):
        return None
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool) and np.isfinite(value)
    return float(value) if is_number else label(value)  # type: ignore[arg-type]


def why_no_attribute(values: pd.Series) -> str | None:
    """Why a column with these values, one for each task, is kept only if the user names it. It follows "It"."""
    return TableMetadata.on(values).unused.get(str(values.name)) or why_identifying(values)


def selection_check(tasks: Sequence[Task], attributes: Mapping[str, Attribute], target: Target, kept: Bools) -> Check:
    """Compares the tasks that were set aside with those `kept`, on their mean target and their attributes."""
    compared = {**_mean_targets(tasks, target), **attributes}
    whose = [task.whose for task in tasks]
    tested = sorted(attribute_difference(name, *once_each(values, ~kept, whose)) for name, values in compared.items())
    found = [words for chance, words in tested if chance * len(tested) < SIGNIFICANCE]
    names = tuple(task.name for task, stays in zip(tasks, kept, strict=True) if not stays)
    who = f"The {len(names):,} of {len(tasks):,} set aside"
    if found:
        message = f"{who} differ from those kept, so the results describe a selection. Among them, {'; '.join(found)}."
        return check_catalogue.SELECTION(message, tasks=names)
    if len(names) < FEWEST_TO_TELL or not compared:
        message = f"Too little is known of the {len(names):,} set aside to tell whether those kept are a selection."
    else:
        message = f"{who} differ from those kept no more than chance would give, in the target and the attributes."
    remedy = "They may still differ in what the table does not hold."
    return check_catalogue.SELECTION(message, remedy=remedy, level="note", tasks=names)


def _mean_targets(tasks: Sequence[Task], target: Target) -> dict[str, Attribute]:
    """Of classes, the share of the last one."""
    if tasks[0].y is None:
        return {}
    ys = [y[~np.isnan(y)] for task in tasks if (y := task.y) is not None]
    name = f"mean {target.name}"
    if target.classes and target.chosen is None:  # the target still holds the codes of its classes
        name, ys = f"share of {target.name} {target.classes[-1]}", [y == len(target.classes) - 1 for y in ys]
    return {name: tuple(float(y.mean()) if len(y) else None for y in ys)}


def attribute_difference(name: str, values: Attribute, inside: Bools) -> tuple[float, str]:
    """The chance of such a difference between the members and the rest, and the difference in words."""
    own, rest = (
        [value for value in compress(values, side.tolist()) if value is not None] for side in (inside, ~inside)
    )
    labels = {value: label(value) for value in {*own, *rest}}
    levels = sorted(set(labels.values()))
    if len(own) < 2 or not rest or len(levels) < 2:
        return 1.0, ""
    if len(levels) > 2 and not any(isinstance(value, str) for value in labels):
        medians = (rounded(float(np.median(np.array(side, float)))) for side in (own, rest))
        return float(stats.mannwhitneyu(own, rest).pvalue), "{}: median {}, against {}".format(name, *medians)
    hits, others = (np.array(itemgetter(*levels)(Counter(map(labels.get, side)))) for side in (own, rest))
    chances = len(levels) * stats.hypergeom.sf(hits - 1, len(own) + len(rest), hits + others, len(own))
    best = chances.argmin()
    shares = f"{percent(hits[best] / len(own))}, against {percent(others[best] / len(rest))}"
    return float(chances[best]), f"{name} is {levels[best]} for {shares}"
