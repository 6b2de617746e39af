"""Files to one table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import label
from mtsim_core.errors import MtsimError
from mtsim_core.io.attribute_list import with_tabs_if_attribute_list
from mtsim_core.io.coded_values import blank_codes
from mtsim_core.io.column_names import names_ids
from mtsim_core.io.column_types import infer_types
from mtsim_core.io.dates import parse_dates
from mtsim_core.io.delimited import read_delimited
from mtsim_core.io.excel import read_workbook
from mtsim_core.io.files import OTHER_FORMATS, PARQUET, STATISTICS_FILES, WORKBOOKS, Budget, TableFile, iter_parts
from mtsim_core.io.grid import refuse_duplicate_names
from mtsim_core.io.options import ReadOptions
from mtsim_core.io.parquet import read_parquet
from mtsim_core.io.remarks import Remarks
from mtsim_core.io.stacking import stacked, telling_names
from mtsim_core.io.statistics_packages import read_statistics_file

FilePath = str | os.PathLike[str]
One: TypeAlias = pd.DataFrame | FilePath | TableFile
Source: TypeAlias = One | Sequence[One] | Mapping[Any, One | Sequence[One]]
AS_IT_COMES = ReadOptions()


@dataclass(frozen=True, eq=False)
class Piece:
    """One table among those given. Only a sheet of text has `rows`, the numbers that its owner sees."""

    name: str
    frame: pd.DataFrame
    rows: Ints | None = None


def read_table(
    path_or_paths: FilePath | Sequence[FilePath] | Mapping[str, FilePath],
    *,
    task: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    missing: Sequence[str | float] | str | float = (),
    censored: Literal["limit", "half"] | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet, SPSS, Stata or SAS, compressed or not.

    Parameters
    ----------
    path_or_paths : path, or a list or dict of paths
        Several files, a folder or a zip give one table, with a first column that names each row's file as its task.
    task : str, optional
        The task column, whose ids are kept as written.
    sheet : str, optional
        The sheet of a workbook that has data on several.
    encoding : str, optional
        That of text which is not UTF-8, such as cp1252 or utf-16.
    decimal : {".", ","}, optional
        The decimal mark, where numbers such as 1,234 leave it open.
    date_order : {"dmy", "mdy"}, optional
        For where dates such as 01/02/2024 leave it open.
    missing : list of str or numbers, optional
        Codes that stand for a missing value, such as -999 or "UNK". They hold in every column but ids.
    censored : {"limit", "half"}, optional
        Read <2.5 as 2.5, or as 1.25. Under either rule, >100 is 100.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> with open("visits.csv", "w") as file:
    ...     print("id;dose", "007;1,5", "007;2,25", sep="\\n", file=file)
    >>> read_table("visits.csv", task="id").to_dict("list")
    {'id': ['007', '007'], 'dose': [1.5, 2.25]}
    """
    codes = tuple(map(label, [missing] if isinstance(missing, str | int | float) else missing))
    reading = ReadOptions(
        sheet=sheet, encoding=encoding, decimal=decimal, date_order=date_order, missing=codes, censored=censored
    )
    return as_table(path_or_paths, task=task, reading=reading)


def as_table(source: Source, *, task: str | None = None, reading: ReadOptions = AS_IT_COMES) -> pd.DataFrame:
    """Whatever `analyze` was given, as one table. A DataFrame is taken as it is."""
    budget, remarks = Budget(), Remarks()
    groups = source.items() if isinstance(source, Mapping) else [(None, source)]
    keys: list[str] = []
    pieces: list[Piece] = []
    for key, group in groups:
        for one in _listed(group):
            for piece in _pieces(one, len(pieces), task, reading, budget, remarks):
                if piece.frame is not one:
                    blank_codes(piece.frame, reading.missing, task)
                keys.append(label(key))
                pieces.append(piece)
    if not pieces:
        raise MtsimError("No table was given.")
    frames = [piece.frame for piece in pieces]
    if isinstance(source, Mapping):
        table = stacked(frames, keys, "task", budget)
    elif len(pieces) > 1:
        table = stacked(frames, telling_names([piece.name for piece in pieces]), "file", budget)
    else:
        table = frames[0]
    if any(piece.rows is not None for piece in pieces):
        _settle_text(table, pieces, task, reading)
    remarks.leave_on(table)
    return table


def _listed(group: object) -> list[pd.DataFrame | TableFile]:
    """Paths go by their last part, unless that leaves two of them with one name."""
    ones = list(group) if isinstance(group, Sequence | Iterator) and not isinstance(group, str | bytes) else [group]
    for one in ones:
        if not isinstance(one, pd.DataFrame | TableFile | str | os.PathLike):
            raise MtsimError(f"A table is a DataFrame or the path of a file, not a {type(one).__name__}.")
    names = [Path(one).name for one in ones if isinstance(one, str | os.PathLike)]
    short = all(names) and len(set(names)) == len(names)
    return [
        TableFile(Path(one).name if short else str(one), Path(os.path.expanduser(one)))
        if isinstance(one, str | os.PathLike)
        else one
        for one in ones
    ]


def _pieces(
    one: pd.DataFrame | TableFile, before: int, task: str | None, reading: ReadOptions, budget: Budget, remarks: Remarks
) -> Iterator[Piece]:
    if isinstance(one, pd.DataFrame):
        refuse_duplicate_names(one.columns, "The table")
        yield Piece(str(before + 1), one)
        return
    try:
        for part in iter_parts(one, budget):
            if part.name.lower().endswith(OTHER_FORMATS):
                raise MtsimError(
                    f"'{part.name}' is no table in a format that mtsim reads: CSV, Excel, Parquet, SPSS, Stata or SAS."
                )
            if part.format in STATISTICS_FILES:
                yield Piece(part.name, read_statistics_file(part, reading.encoding, budget, remarks))
                continue
            if part.format in PARQUET:
                yield Piece(part.name, read_parquet(part, budget))
                continue
            if part.format in WORKBOOKS:
                grid = read_workbook(part, reading, budget)
            else:
                grid = read_delimited(with_tabs_if_attribute_list(part, budget), reading.encoding, budget)
            yield Piece(part.name, infer_types(grid, task, reading, remarks), grid.rows)
    except OSError as error:
        raise MtsimError(f"'{one.name}' cannot be read: {os.strerror(error.errno or 5)}.") from None


def _settle_text(table: pd.DataFrame, pieces: Sequence[Piece], task: str | None, reading: ReadOptions) -> None:
    """Over all files together, since one file's dates may show the order of another's."""

    def place(position: int) -> str:
        for piece in pieces:
            if position < len(piece.frame):
                break
            position -= len(piece.frame)
        return f"row {position + 1 if piece.rows is None else piece.rows[position]} of '{piece.name}'"

    for name in table.select_dtypes("str").columns.drop(table.attrs.get("task", []), errors="ignore"):
        if name == task or names_ids(name):
            table[name] = _ids(table[name])
        elif (dates := parse_dates(table[name], reading.date_order, place)) is not None:
            table[name] = dates


def _ids(column: pd.Series) -> pd.Series:
    """Numbers where that loses nothing, since a model that takes the task column was fitted on those."""
    distinct = pd.Series(column.dropna().unique())
    whole = r"(?:0|-?[1-9]\d{0,14})"
    if distinct.str.fullmatch(whole).all():
        return column.astype(float if column.hasnans else int)
    return column.astype(float) if distinct.str.fullmatch(whole + r"\.0").all() else column
