"""Cells that stand for something else: codes for a missing value, and results beyond a laboratory's limit."""

from collections.abc import Callable, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from mtsim_core.io.column_names import names_ids
from mtsim_core.io.numbers import count, matching

BELOW, BEYOND = r"^[<≤]", r"^[<>≤≥]=? ?"


def blank_codes(table: pd.DataFrame, missing: Sequence[str], task: str | None) -> None:
    """In place, in all columns but ids. Among numbers, -999 also stands for -999.0."""
    numbers = pd.to_numeric(pd.Series(missing, dtype="str"), errors="coerce").dropna()
    for name in table if missing else ():
        column = table[name]
        if name == task or names_ids(name) or types.is_bool_dtype(column) or types.is_datetime64_any_dtype(column):
            continue
        table[name] = column.mask(column.isin(numbers if types.is_numeric_dtype(column) else missing))


def read_censored(
    text: pa.ChunkedArray, rule: str, as_numbers: Callable[[pa.ChunkedArray], pa.ChunkedArray]
) -> pa.ChunkedArray:
    """A column with no plain value, such as of the age bands <65 and >=65, stays words."""
    if not 0 < count(matching(text, BEYOND)) < len(text) - text.null_count:
        return as_numbers(text)
    values = as_numbers(pc.replace_substring_regex(text, BEYOND, ""))
    if pa.types.is_string(values.type):
        return as_numbers(text)
    values = values.cast(pa.float64(), safe=False)
    return pc.if_else(matching(text, BELOW), pc.divide(values, 2), values) if rule == "half" else values
