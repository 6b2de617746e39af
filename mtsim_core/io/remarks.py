"""What reading a file leaves on its frame, for messages that only a column's later use can call for."""

import json
import zlib
from dataclasses import asdict, dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Remarks:
    """pandas copies `attrs` at every step and saves them in Parquet files, so this is one string, quoting no cell."""

    places: dict[str, str] = field(default_factory=dict)
    """Where a cell that may prove to be a stray stands in its file, by `cell_key`."""
    respelt: list[str] = field(default_factory=list)
    """Columns that no longer hold what was written, as when 007 became 7."""
    labels: dict[str, str] = field(default_factory=dict)
    """The variable labels of a statistics package's file, by column."""

    @classmethod
    def on(cls, table: pd.DataFrame | pd.Series) -> "Remarks":
        return cls(**json.loads(table.attrs.get("mtsim", "{}")))

    def leave_on(self, table: pd.DataFrame) -> None:
        if self.places or self.respelt or self.labels:
            table.attrs["mtsim"] = json.dumps(asdict(self))


def cell_key(column: object, cell: object) -> str:
    """By content and not by position, so that it holds after rows are sorted or dropped."""
    return f"{column}:{zlib.crc32(str(cell).encode(errors='replace')) % 4096}"
