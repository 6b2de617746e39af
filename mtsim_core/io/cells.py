"""What the text in a cell stands for."""

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import counted, shortened
from mtsim_core.errors import MtsimError
from mtsim_core.io.remarks import Remarks, cell_key

BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT", "\\N")
NO_NUMBER = ("-", "--", "–", "—", ".", "?", "None", "none", "na", "n.a.", "N.A.", "NAN", "Null")
"""Blank among numbers or dates, but possibly a level among words."""
NUMERIC_SHARE = 0.8


def without_blanks(column: pd.Series) -> pd.Series:
    """A text column with its marks for a missing value made blank."""
    if types.is_string_dtype(column.dtype):
        return column.mask(column.isin(BLANKS))
    return column


def parse_numbers(column: pd.Series) -> pd.Series | None:
    """The numbers in a column of text, or None if it holds categories. A stray word among numbers is an error."""
    cells = without_blanks(column)
    if types.infer_dtype(cells) == "boolean":
        return None
    codes, distinct = pd.factorize(cells.mask(cells.isin(NO_NUMBER)))
    numbers = np.array([*map(_number, distinct), np.nan])[codes]
    stray = np.flatnonzero(np.isnan(numbers) & (codes >= 0))
    known = np.count_nonzero(codes >= 0)
    if not len(stray) and (known or not cells.count()):
        return pd.Series(numbers, column.index)
    if not known or known - len(stray) < NUMERIC_SHARE * known:
        return None
    raise stray_error(column, "numbers", stray)


def _number(cell: object) -> float:
    """Unlike pandas.to_numeric, float() is exact."""
    try:
        return np.nan if "_" in str(cell) else float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return np.nan


def stray_error(column: pd.Series, kind: str, stray: Ints) -> MtsimError:
    cell = shortened(str(column.iloc[stray[0]]), 60)
    return MtsimError(
        f"Column '{column.name}' holds {kind}, but {locate_cell(column, stray[0])} has '{cell}' "
        f"({counted(len(stray), 'such cell')} in all). Correct it or leave it blank, or leave the column out."
    )


def locate_cell(column: pd.Series, position: int) -> str:
    """Where a cell is, in words that let its owner find it."""
    return Remarks.on(column).places.get(cell_key(column.name, column.iloc[position]), f"data row {position + 1}")
