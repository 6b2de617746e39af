"""Bounds on the size of a job, each adjustable through an MTSIM_* variable."""

import os
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import psutil
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from mtsim_core.errors import MtsimError

MEGABYTE = 2**20
CELLS_FOR_A_CURVE = 2000
FEWER_PAIRS = "Or they can set MTSIM_MAX_PAIRED_TASKS under the number of tasks, so that no pairs are stored."


class Environment(BaseSettings):
    """Settings read from MTSIM_* variables."""

    model_config = SettingsConfigDict(env_prefix="MTSIM_", env_ignore_empty=True, frozen=True)

    @classmethod
    def read(cls, **overrides: object) -> Self:
        given = {name: value for name, value in overrides.items() if value is not None}
        try:
            return cls(**given) if given else _as_set(cls, tuple(os.environ.items()))
        except ValidationError as error:
            problems = (
                f"MTSIM_{str(problem['loc'][0]).upper()}: {problem['msg']}" if problem["loc"] else problem["msg"]
                for problem in error.errors()
            )
            raise MtsimError(f"A setting is not valid. {'; '.join(problems)}.") from None


@lru_cache(8)
def _as_set(kind: type[Environment], variables: object) -> Any:
    """Read again only when the `variables` change: it takes a millisecond, and a study asks dozens of times."""
    return kind()


def container_memory(root: Path = Path("/")) -> list[int]:
    """The limits of this process's control groups and of those above them, under cgroup v2 and v1."""
    limits = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            folder = root / "sys/fs/cgroup" / controller
            for place in (Path(group), *Path(group).parents):
                for name in ("memory.max", "memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):  # another controller, or no limit
                        limits.append(int((folder / place.relative_to("/") / name).read_text()))
    return limits


@cache
def _most_of_the_memory() -> int:
    return int(0.8 * min([psutil.virtual_memory().total, *container_memory()]) / MEGABYTE)


class Limits(Environment):
    max_upload_mb: PositiveInt = 2048
    max_unpacked_mb: PositiveInt = 8192
    max_archive_files: PositiveInt = 10_000
    max_images: PositiveInt = 250_000
    max_image_mb: PositiveInt = 50
    max_image_megapixels: PositiveInt = 50
    max_tasks: PositiveInt = 50_000
    max_paired_tasks: PositiveInt = 5000
    max_columns: PositiveInt = 20_000
    max_features: PositiveInt = 1000
    max_matched_curves: PositiveInt = 20_000
    max_bins: PositiveInt = 200
    max_pooled_columns: PositiveInt = 150
    max_levels: PositiveInt = 100
    max_memory_mb: PositiveInt = Field(default_factory=_most_of_the_memory)
    model_memory_mb: PositiveInt = 4096
    model_seconds: PositiveFloat = 300

    def enforce(self, limit: str, amount: float, what: str, way_out: str = "") -> None:
        """Refuse `amount` if it is past the named limit; `what` says so in words, without a full stop."""
        allowed = getattr(self, limit)
        if amount > allowed:
            unit = " MB" if limit.endswith("_mb") else ""
            raise MtsimError(
                f"{what}, and the limit is {allowed:,}{unit}. "
                f"Use less, or ask whoever runs mtsim to raise MTSIM_{limit.upper()}. {way_out}".rstrip()
            )

    def enforce_tasks(self, tasks: int, way_out: str = "") -> None:
        self.enforce("max_tasks", tasks, f"There are {tasks:,} tasks", way_out)

    def keeps_pairs(self, tasks: int) -> bool:
        """Whether a study of so many tasks stores the distances of every pair."""
        return tasks <= self.max_paired_tasks

    def enforce_paired(self, tasks: int, what: str, way_out: str = "") -> None:
        self.enforce("max_paired_tasks", tasks, f"{what} takes every pair of tasks. There are {tasks:,} tasks", way_out)

    def enforce_memory(self, rows: int, tasks: int, features: int, way_out: str = FEWER_PAIRS) -> None:
        large = megabytes_needed(rows, tasks, features, pairs=False)
        needed = megabytes_needed(rows, tasks, features, pairs=True) if self.keeps_pairs(tasks) else large
        way_out = way_out if large <= self.max_memory_mb else ""
        self.enforce("max_memory_mb", needed, f"This study would need about {needed:,} MB of memory", way_out)


def megabytes_needed(rows: int, tasks: int, features: int, *, pairs: bool) -> int:
    """A few copies of the rows, and then the most of a study.

    With `pairs`, that is each feature's distances and overlaps and a few whole matrices. Without, it is the curves with
    their draws.
    """
    cells = tasks**2 * (2 * features + 8) if pairs else CELLS_FOR_A_CURVE * tasks * features
    return 400 + 8 * (4 * rows * features + cells) // MEGABYTE
