"""Parquet files."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mtsim_core.errors import MtsimError
from mtsim_core.io.files import Budget, Part
from mtsim_core.io.grid import refuse_duplicate_names


def read_parquet(part: Part, budget: Budget) -> pd.DataFrame:
    try:
        with part.open() as stream:
            file = pq.ParquetFile(stream)
            about = file.metadata
            budget.columns(part.name, about.num_columns)
            budget.unpack(part.name, sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)))
            budget.hold(part.name, 2 * 8 * about.num_rows * about.num_columns)
            table = file.read()
        refuse_duplicate_names(table.column_names, f"'{part.name}'")
        for index, field in enumerate(table.schema):
            if pa.types.is_nested(field.type):
                raise MtsimError(f"Column '{field.name}' of '{part.name}' holds lists or records. Save it without.")
            if pa.types.is_decimal(field.type):  # through text, which rounds correctly
                table = table.set_column(index, field.name, table.column(index).cast(pa.string()).cast(pa.float64()))
        frame = table.to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise MtsimError(f"'{part.name}' cannot be read as Parquet ({error}). Save it again.") from None
    frame.attrs = {}
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)
