"""Files to one table."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mtsim_core.errors import MtsimError

FilePath = str | os.PathLike[str]
Source: TypeAlias = pd.DataFrame | FilePath | Sequence[pd.DataFrame | FilePath] | Mapping[str, pd.DataFrame | FilePath]


def read_table(path: FilePath) -> pd.DataFrame:
    """Read a comma-separated file."""
    try:
        return pd.read_csv(path, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise MtsimError(f"'{Path(path).name}' cannot be read as a table: {error}") from None


def as_table(source: Source, *, task: str | None = None) -> pd.DataFrame:
    """Whatever `analyze` was given, as one table."""
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, str | os.PathLike):
        return read_table(source)
    if isinstance(source, Sequence) and len(source) == 1:
        return as_table(source[0], task=task)
    raise MtsimError("Give one table.")
