"""What the user asked for."""

from dataclasses import dataclass, field
from typing import Any

from mtsim_core.settings import Settings
from mtsim_core.tables import Columns


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`models` is None, `ModelFiles`, or anything that `analyze` takes."""

    columns: Columns
    settings: Settings = field(default_factory=Settings)
    models: Any = None
    importances: Any = None
    """The user's own, like `losses`: a DataFrame, a Series, a dict, a path or a `TableFile`."""
    losses: Any = None
    resamples: int = 0
    borrowing: bool = False
    pairs: bool = True
    """False for a survey, which compares no pairs until it is asked."""
    scheduler: Any = None
    """The address of a Dask scheduler, or a Client."""
    cache: Any = None
    """The folder that keeps fits from one run for the next."""
    encoder: Any = None
    """A function from the table to the features that stand in for its own."""
    images: Any = None
    """A zip of the images that the table's rows name: a path or a `TableFile`. The features are then concepts."""
    guide: Any = None
    """The study whose distances set a network's sharing: a Study or a path."""
