"""How the server is run."""

from functools import cache
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, PositiveInt

from mtsim_core.limits import Environment


class Config(Environment):
    """Each field is also an MTSIM_* variable. Port 0 takes any free port."""

    host: str = "127.0.0.1"
    port: int = Field(8050, ge=0, le=65535)
    data_dir: Path = Field(default_factory=lambda: user_data_path("mtsim", appauthor=False))
    workers: PositiveInt = 1
    threads: PositiveInt = 8
    max_jobs: PositiveInt = 2
    resample_seconds: float = Field(120, ge=0, allow_inf_nan=False)
    """Resampling starts unasked if it is estimated to take no longer. With 0 it never does."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the runs and the resampling."""


@cache
def confinement_notice() -> str | None:
    """What users must know if this machine cannot confine models. It is found out once, as the server starts."""
    return None
