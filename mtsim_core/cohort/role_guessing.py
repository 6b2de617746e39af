"""What a column is likely to be for."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core._utils.arrays import Ints
from mtsim_core.cohort.encoding import LARGEST_NUMBER, MOST_CLASSES
from mtsim_core.cohort.identifiers import why_identifying_rows
from mtsim_core.io.column_names import TASK_WORDS, names_ids, names_sites, names_visits, split_words
from mtsim_core.io.metadata import TableMetadata, Typing
from mtsim_core.io.reshaping.stacked import gives_target

NEAR_COPY, SURE_COPY, SAME_RANKS = 0.9, 0.99, 0.999
ROWS_SAMPLED = 2000
TARGET_WORDS = {"target", "y", "label", "outcome", "score", "response", "quality", "class", "diagnosis"}
IDENTIFIER_WORDS = {"id", "index", "uuid", "unnamed", "row", "key", "mrn"}


@dataclass(frozen=True)
class Advice:
    """Why a column should not be a feature."""

    code: Literal["attribute", "period", "unused", "identifier", "target_copy"]
    reason: str
    sure: bool = True
    """Whether the column is left out unless it is named. A strong cause of the target can look like a copy of it."""


def guess_task(table: pd.DataFrame) -> str | None:
    """A column of repeated labels: by its name if one fits, else the first whose rows come in runs."""
    if table.attrs.get("task") in table:
        return str(table.attrs["task"])
    repeated = [
        name
        for name, column in table.items()
        if not types.is_float_dtype(column) or (column.dropna() % 1 == 0).all()
        if 2 <= column.nunique() <= len(table) / (1.25 if names_ids(name) else 5)
        if not TARGET_WORDS & set(split_words(name))
    ]
    named = sorted((name for name in repeated if names_ids(name) and not names_visits(name)), key=names_sites)
    named += [name for name in repeated if (TASK_WORDS | IDENTIFIER_WORDS) & set(split_words(name))]
    in_runs = [name for name in repeated if np.count_nonzero(np.diff(pd.factorize(table[name])[0])) < len(table) / 5]
    if not named and not in_runs and _numbered_alike(table):
        return None
    worded = [name for name in repeated if not types.is_numeric_dtype(table[name])]
    return next(iter(named or in_runs or worded or repeated), None)


def guess_target(table: pd.DataFrame, task: str | None, times: Container[str]) -> str | None:
    """Of the columns that could be one, the last with a telling name; else a wide table's fullest.

    Else it is the only one, or the one that ends the columns of a visit. Among several others there is no knowing.
    """
    tasks = np.zeros(len(table), np.intp) if task is None else pd.factorize(table[task])[0]
    ids = task, table.attrs.get("task")
    others = [name for name in reversed(table.columns) if name not in ids and name not in times]
    named = [name for words in (TARGET_WORDS, {"total"}) for name in others if words & set(split_words(name))]
    metadata = TableMetadata.on(table)
    measures = [name for name in metadata.measures if name in others and table[name].nunique() > MOST_CLASSES]
    named += sorted(measures, key=lambda name: -table[name].count())
    named, others = ([name for name in names if name not in metadata.unused] for names in (named, others))
    possible = [name for name in dict.fromkeys(named + others) if _could_be_target(table[name], tasks)]
    if not possible:
        return next(iter(others), None)
    later = table.columns[table.columns.get_loc(best := possible[0]) + 1 :]
    ends = all(constant_within(table[name], tasks) for name in later if name in times)
    return best if best in named or len(possible) == 1 or ends else None


def guess_targets(table: pd.DataFrame, task: str | None, times: Container[str] = ()) -> tuple[str, ...]:
    """Several where there is no task column, and the table ends in columns such as torque1 to torque7.

    `times` are the columns that tell when a visit was, of which none is ever the guess.
    """
    wide = _numbered_alike(table) if task is None else ()
    return wide or tuple(filter(None, [guess_target(table, task, times)]))


def _numbered_alike(table: pd.DataFrame) -> tuple[str, ...]:
    stems = [re.sub(r"\d+", "#", str(name)) for name in table.columns]
    alike = tuple(name for name, stem in zip(table.columns, stems, strict=True) if stem == stems[-1])
    return alike if 1 < len(alike) < len(stems) else ()


def _could_be_target(column: pd.Series, tasks: Ints) -> bool:
    if types.is_datetime64_any_dtype(column) or names_ids(column.name) or constant_within(column, tasks):
        return False
    return types.is_numeric_dtype(column) or column.nunique() <= MOST_CLASSES


def advise(table: pd.DataFrame, names: Sequence[str], tasks: Ints, targets: Sequence[str]) -> dict[str, Advice]:
    """The columns among `names` that make poor features, and why. `tasks` holds each row's task as a code."""
    advice, unused = {}, TableMetadata.on(table).unused
    for name in names:
        column = table[name]
        if constant_within(column, tasks):
            advice[name] = Advice("attribute", "is constant within each task")
        elif name in unused:
            advice[name] = Advice("unused", unused[name])
        elif gives_target(name, targets):
            advice[name] = Advice("unused", "is the result that the target is worked out from")
        elif reason := why_identifying_rows(column, tasks):
            advice[name] = Advice("unused", reason)
        elif _identifies_rows(column):
            advice[name] = Advice("identifier", "looks like an identifier: every row has its own value")
        elif types.is_numeric_dtype(column):
            copies = (_as_a_copy(column, table[name]) for name in targets if types.is_numeric_dtype(table[name]))
            if found := max(filter(None, copies), key=lambda each: each.sure, default=None):
                advice[name] = found
    return advice


def _as_a_copy(column: pd.Series, target: pd.Series) -> Advice | None:
    """A near copy is a sure one where its name agrees, as that of motor_UPDRS does with total_UPDRS."""
    r = _correlation(column, target)
    near = f"nearly copies the target '{target.name}' (r = {r:.2f})"
    shared = {word for word in set(split_words(column.name)) & set(split_words(target.name)) if word.isalpha()}
    if abs(r) >= (NEAR_COPY if shared else SURE_COPY):
        return Advice("target_copy", near)
    if _ranks_alike(column, target):
        return Advice("target_copy", f"is the target '{target.name}' on another scale")
    return Advice("target_copy", near, sure=False) if abs(r) >= NEAR_COPY else None


def constant_within(column: pd.Series, tasks: Ints) -> bool:
    if len(column) > ROWS_SAMPLED and not constant_within(column.iloc[:ROWS_SAMPLED], tasks[:ROWS_SAMPLED]):
        return False
    known = column.notna().to_numpy() & (tasks >= 0)
    values, owners = column.array[known], tasks[known]
    example = np.zeros(int(tasks.max(initial=0)) + 2, np.intp)
    example[owners] = np.arange(len(owners))
    return bool(np.all(values == values[example[owners]]))


def _identifies_rows(column: pd.Series) -> bool:
    if len(column) < 20 or not (types.is_integer_dtype(column) or types.is_string_dtype(column.dtype)):
        return False
    if not column.is_unique:
        return False
    if types.is_integer_dtype(column):
        return bool(IDENTIFIER_WORDS & set(split_words(column.name))) or column.max() - column.min() < 1.5 * len(column)
    return column.name not in Typing.on(column).refusals  # numbers or dates with a stray word are asked about


def _ranks_alike(first: pd.Series, second: pd.Series) -> bool:
    """As a value and its logarithm do."""
    some = slice(None, None, 1 + len(first) // ROWS_SAMPLED)
    both = pd.concat([first.iloc[some], second.iloc[some]], axis=1, ignore_index=True).dropna().astype(float).rank()
    return len(both) >= 20 and abs(_correlation(both[0], both[1])) >= SAME_RANKS


def _correlation(first: pd.Series, second: pd.Series) -> float:
    x, y = (column.to_numpy(dtype=float, na_value=np.nan) for column in (first, second))
    known = (np.abs(x) <= LARGEST_NUMBER) & (np.abs(y) <= LARGEST_NUMBER)
    if known.sum() < 3:
        return 0.0
    x, y = x[known] - x[known].mean(), y[known] - y[known].mean()
    norm = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / norm) if norm else 0.0
