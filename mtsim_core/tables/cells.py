"""What the text in a cell stands for."""

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core.errors import MtsimError
from mtsim_core.wording import counted

BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A")
NUMERIC_SHARE = 0.8


def without_blanks(column: pd.Series) -> pd.Series:
    """A text column with its marks for a missing value made blank."""
    if types.is_string_dtype(column.dtype):
        return column.mask(column.isin(BLANKS))
    return column


def numbers_in(column: pd.Series) -> pd.Series | None:
    """The numbers in a column of text, or None if it holds categories. A stray word among numbers is an error."""
    cells = without_blanks(column)
    if types.infer_dtype(cells) == "boolean":
        return None
    numbers = pd.to_numeric(cells, errors="coerce")
    stray = np.flatnonzero(numbers.isna() & cells.notna())
    if not len(stray):
        return numbers
    if numbers.count() < NUMERIC_SHARE * cells.count():
        return None
    raise MtsimError(
        f"Column '{column.name}' holds numbers, but {place_of(column, stray[0])} has '{cells.iloc[stray[0]]}' "
        f"({counted(len(stray), 'such cell')} in all). Correct it or leave it blank, or leave the column out."
    )


def place_of(column: pd.Series, position: int) -> str:
    """Where a cell is, in words that let its owner find it."""
    return f"data row {position + 1}"
