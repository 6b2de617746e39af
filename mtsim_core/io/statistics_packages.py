"""The files of SPSS, Stata and SAS."""

import io
from typing import Any

import pandas as pd
from pandas.api import types

from mtsim_core.errors import MtsimError
from mtsim_core.io.files import STATISTICS_FILES, Budget, Part
from mtsim_core.io.remarks import Remarks

READERS = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}
BYTES_FOR_A_CELL = 24


def read_statistics_file(part: Part, encoding: str | None, budget: Budget, remarks: Remarks) -> pd.DataFrame:
    """Values that the file declares missing are blank."""
    import pyreadstat

    package = STATISTICS_FILES[part.format]
    read = getattr(pyreadstat, READERS[package])
    with part.open() as stream:
        budget.hold(part.name, 2 * stream.size())
        content = stream.read()
    try:
        _, about = read(io.BytesIO(content), encoding=encoding, metadataonly=True)
        budget.columns(part.name, about.number_columns)
        row = BYTES_FOR_A_CELL * about.number_columns + sum(about.variable_storage_width.values())
        budget.hold(part.name, (about.number_rows or 0) * row)
        table, about = read(io.BytesIO(content), encoding=encoding, dates_as_pandas_datetime=True)
    except UnicodeError:
        raise MtsimError(
            f"'{part.name}' is not {encoding or 'UTF-8'} text. Set the encoding, such as cp1252."
        ) from None
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise MtsimError(f"'{part.name}' cannot be read as a file of {package} ({error}). Save it again.") from None
    if table.empty:
        raise MtsimError(f"'{part.name}' has a header but no rows.")
    remarks.labels.update({name: text for name, text in about.column_names_to_labels.items() if text and text != name})
    return pd.DataFrame({name: _decoded(table[name], about) for name in table})


def _decoded(column: pd.Series, about: Any) -> pd.Series:
    """Value labels stand in for the codes if every code has one. A scale with a label at each end stays numbers."""
    if types.is_string_dtype(column):
        column = column.mask(column == "")
    elif types.infer_dtype(column) == "time":
        column = pd.to_timedelta(column.map(str, na_action="ignore")) / pd.Timedelta(days=1)
    labels = about.variable_value_labels.get(column.name)
    if not labels or not column.dropna().isin(labels).all():
        return column
    if about.variable_measure.get(column.name) != "ordinal":
        return column.map(labels).astype("str")
    levels = list(dict.fromkeys(labels[code] for code in sorted(labels)))
    return column.map(labels).astype(pd.CategoricalDtype(levels, ordered=True))
