"""What a study was made from."""

import hashlib
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from mtsim_core._utils.versions import versions
from mtsim_core.encoders.image_archive import as_zip_file
from mtsim_core.encoders.interface import nested_columns
from mtsim_core.results.study_data import Provenance


def make_provenance(table: pd.DataFrame, model_hashes: Mapping[str, str], images: Any = None) -> Provenance:
    """The table's hash is of its content, so the same data saved in another way has the same one."""
    content = hashlib.sha256(repr(list(table.columns)).encode())
    for name in nested_columns(table):
        table = table.copy(deep=False)
        table[name] = table[name].map(_digest)
    content.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    used = {"python": platform.python_version(), **versions()}
    inputs = {"table": content.hexdigest(), **model_hashes}
    if images is not None:
        with as_zip_file(images).path.open("rb") as file:
            inputs["images"] = hashlib.file_digest(file, "sha256").hexdigest()
    return Provenance(datetime.now(UTC).isoformat(timespec="seconds"), used, inputs)


def _digest(cell: object) -> str:
    """An array prints only its ends, so it goes by its bytes."""
    values = np.asarray(cell) if hasattr(cell, "__array__") or hasattr(cell, "__array_interface__") else None
    content = repr(cell).encode() if values is None or values.dtype.hasobject else values.tobytes()
    return hashlib.sha256(content).hexdigest()
