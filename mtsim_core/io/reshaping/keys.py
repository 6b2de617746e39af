"""The columns that say whose a row is, and from which visit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Bools, Ints
from mtsim_core._utils.wording import label, listing, shortened
from mtsim_core.errors import MtsimError
from mtsim_core.io.column_names import patient_column


def patient_key(table: pd.DataFrame, ids: Sequence[str]) -> list[str]:
    """The task's columns, and the patient's where the task is something larger, such as a clinic."""
    names = [table.attrs.get("task"), *ids, patient_column(table.columns)]
    if key := [str(name) for name in dict.fromkeys(names) if name in table]:
        return key
    raise MtsimError(f"No column seems to say whose each row is. Name the task column, of {listing(table, 30)}.")


def number_rows(table: pd.DataFrame, keys: Sequence[str]) -> Ints:
    """Rows that agree in `keys` get one number, from 0 in the order of their first appearance."""
    return table.groupby(list(keys), sort=False, dropna=False, observed=True).ngroup().to_numpy(np.intp)


def differing(column: pd.Series, firsts: pd.Series, number: Ints) -> Bools:
    """The rows that have another value than the first of the rows with their number."""
    return np.asarray(column.notna()) & pd.array(column.array != firsts.array.take(number)).to_numpy(
        bool, na_value=False
    )


def describe_row(table: pd.DataFrame, keys: Sequence[str], position: int) -> str:
    cells = {key: table[key].iloc[position] for key in keys}
    words = (f"no {key}" if pd.isna(cell) else f"{key} '{shortened(label(cell), 40)}'" for key, cell in cells.items())
    return listing(words, quote=False)
