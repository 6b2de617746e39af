"""What a study was made from."""

import hashlib
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

import pandas as pd

from mtsim_core.study import Provenance

LIBRARIES = ("mtsim", "numpy", "pandas", "scikit-learn", "scipy", "numba")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def provenance_of(table: pd.DataFrame, model_hashes: Mapping[str, str]) -> Provenance:
    """The table's hash is of its content, so the same data saved in another way has the same one."""
    content = hashlib.sha256(repr(list(table.columns)).encode())
    content.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    used = {"python": platform.python_version(), **versions()}
    return Provenance(
        datetime.now(UTC).isoformat(timespec="seconds"), used, {"table": content.hexdigest(), **model_hashes}
    )
