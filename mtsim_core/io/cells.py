"""What the text in a cell stands for."""

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import counted, listing, shortened
from mtsim_core.errors import MtsimError
from mtsim_core.io.remarks import Remarks, cell_key

BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT", "\\N")
NO_NUMBER = ("-", "--", "–", "—", ".", "?", "None", "none", "na", "n.a.", "N.A.", "NAN", "Null")
"""Blank among numbers or dates, but possibly a level among words."""
NUMERIC_SHARE = 0.8
MANY_NUMBERS, NUMBERS_FOR_A_WORD = 10, 3
UNIT_NAME = (
    r"(?i:[kmnpµμ]?g|mcg|[dmµμ]?l|[cmk]?m|[mµμu]?mol|m?iu|u|mmhg|bpm|kcal|°[cf]|m?s|sec|min|h|hr|hour|day|week|month|year)"
    r"(?:/[a-zA-Zµμ0-9²]+)*"
)


def holds_numbers(share: float, distinct_numbers: int, distinct_words: int) -> bool:
    """Whether a column is one of numbers with some words in it, and not of categories such as 1, 2 and 3+."""
    return share >= NUMERIC_SHARE or distinct_numbers >= max(MANY_NUMBERS, NUMBERS_FOR_A_WORD * distinct_words)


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
    parsed = np.array([*map(_number, distinct), np.nan])
    numbers, different = parsed[codes], int((~np.isnan(parsed)).sum())
    stray = np.flatnonzero(np.isnan(numbers) & (codes >= 0))
    known = np.count_nonzero(codes >= 0)
    if not len(stray) and (known or not cells.count()):
        return pd.Series(numbers, column.index)
    if known and holds_numbers((known - len(stray)) / known, different, len(distinct) - different):
        raise stray_error(column, "numbers", stray)
    _refuse_mixed_units(str(column.name), pd.Series(distinct).astype("str"))
    return None


def _refuse_mixed_units(name: str, distinct: pd.Series) -> None:
    """A few such texts, such as 1 week and 1 month, do well as categories."""
    units = distinct.iloc[:1000].str.extract(rf"^[+-]?[\d.,]+ ?({UNIT_NAME})s?$")[0].dropna()
    if len(units) >= max(MANY_NUMBERS, NUMERIC_SHARE * min(len(distinct), 1000)) and units.nunique() > 1:
        raise MtsimError(f"Column '{name}' holds numbers in the units {listing(units.unique())}. Convert them to one.")


def _number(cell: object) -> float:
    """Unlike pandas.to_numeric, float() is exact."""
    try:
        return np.nan if "_" in str(cell) else float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return np.nan


def stray_error(column: pd.Series, kind: str, stray: Ints) -> MtsimError:
    cell = shortened(str(column.iloc[stray[0]]), 60)
    words = column.iloc[stray].astype("str").value_counts()
    tally = listing((f"'{shortened(str(word), 20)}' in {count:,}" for word, count in words.items()), 8, quote=False)
    beyond = kind == "numbers" and words.index.str.match("[<>≤≥]").any()
    return MtsimError(
        f"Column '{column.name}' holds {kind}, but {locate_cell(column, stray[0])} has '{cell}' "
        f"({counted(len(stray), 'such cell')} in all{f': {tally}' if len(words) > 1 else ''}). Correct it, declare it "
        f"a missing code{', choose a rule for censored values' if beyond else ''} in the reading options, or leave "
        "the column out."
    )


def locate_cell(column: pd.Series, position: int) -> str:
    """Where a cell is, in words that let its owner find it."""
    return Remarks.on(column).places.get(cell_key(column.name, column.iloc[position]), f"data row {position + 1}")
