"""Tables as files that a spreadsheet opens without running anything."""

import re
from csv import QUOTE_NONNUMERIC
from functools import partial

import pandas as pd
from pandas.api import types

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def csv_text(table: pd.DataFrame) -> str:
    """CSV has no way to mark text, so an apostrophe goes before any that would be read as a formula."""
    columns = [column if types.is_numeric_dtype(column) else _inert_cells(column) for _, column in table.items()]
    safe = pd.concat(columns, axis=1)
    write = partial(safe.to_csv, index=False, header=[_inert(name) for name in table.columns], lineterminator="\n")
    # Python quotes a cell only for its own end of a line, but a spreadsheet also starts a row at a carriage return.
    return write(quoting=QUOTE_NONNUMERIC) if "\r" in (text := write()) else text


def _inert_cells(column: pd.Series) -> pd.Series:
    return column.map({cell: _inert(cell) for cell in column.unique()})


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell
