"""How a study is computed."""

import sys
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, get_args

from mtsim_core._utils.wording import label, listing
from mtsim_core.errors import MtsimError
from mtsim_core.model_kinds import AUTO, MODEL_KINDS

Preset = Literal["response", "published"]
Partition = Literal["quantile", "width"]
Grid = Literal["common", "own"]
Axes = Literal["standardised", "raw"]
PairWeight = Literal["mean", "ratio"]
Aggregate = Literal["sum", "max"]
Importance = Literal["model", "permutation", "equal"]
Match = Literal["name", "best"]
Smoothing = Literal["none", "display", "distances"]
Sharing = Literal["equal", "distances"]
Divergence = Literal["h", "wasserstein", "none"]
Coefficients = Literal["learnt", "own"]

CHOICES: dict[str, tuple[str, ...]] = {
    "preset": get_args(Preset),
    "partition": get_args(Partition),
    "grid": get_args(Grid),
    "axes": get_args(Axes),
    "pair_weight": get_args(PairWeight),
    "aggregate": get_args(Aggregate),
    "model": (AUTO, *MODEL_KINDS),
    "importance": get_args(Importance),
    "match": get_args(Match),
    "smoothing": get_args(Smoothing),
    "sharing": get_args(Sharing),
    "divergence": get_args(Divergence),
    "coefficients": get_args(Coefficients),
}
PRESETS: dict[str, dict[str, Any]] = {
    "response": {"partition": "quantile", "grid": "common", "axes": "standardised", "pair_weight": "mean"},
    "published": {"partition": "width", "grid": "own", "axes": "raw", "pair_weight": "ratio"},
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The preset fills in `partition`, `grid`, `axes` and `pair_weight` where they are None.

    >>> Settings(preset="published", axes="standardised").resolved().grid
    'own'
    """

    preset: Preset = "response"
    bins: int = 20
    seed: int = 0
    partition: Partition | None = None
    grid: Grid | None = None
    axes: Axes | None = None
    pair_weight: PairWeight | None = None
    aggregate: Aggregate = "sum"
    model: str = AUTO
    importance: Importance = "model"
    target_class: str | None = None
    loss_threshold: float | None = None
    curve_rows: int | None = None
    match: Match = "name"
    smoothing: Smoothing = "none"
    latent_features: int | None = None
    epochs: int | None = None
    sharing: Sharing = "equal"
    sharing_strength: float = 1.0
    divergence: Divergence = "h"
    kappa1: float = 1.0
    kappa2: float = 0.2
    coefficients: Coefficients = "learnt"
    rho: float = 0.1

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            value = getattr(self, name)
            if value not in allowed and not (value is None and name in PRESETS["response"]):
                raise MtsimError(f"{name} is {value!r}; the choices are {listing(allowed)}.")
        self._require_whole("bins", 2)
        self._require_whole("seed", 0)
        for name in ("curve_rows", "latent_features", "epochs"):
            if getattr(self, name) is not None:
                self._require_whole(name, 1)
        for name in ("sharing_strength", "kappa1", "kappa2", "rho"):
            self._require_amount(name)
        if self.loss_threshold is not None and not (isinstance(self.loss_threshold, Real) and self.loss_threshold > 0):
            raise MtsimError(f"loss_threshold is {self.loss_threshold!r}; it must be a number above 0.")
        if self.target_class is not None:
            object.__setattr__(self, "target_class", label(self.target_class))

    def _require_whole(self, name: str, least: int) -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or not least <= int(value) < 2**31:
            raise MtsimError(f"{name} is {value!r}; it must be a whole number from {least} to {2**31 - 1:,}.")
        object.__setattr__(self, name, int(value))

    def _require_amount(self, name: str) -> None:
        value = getattr(self, name)
        is_number = isinstance(value, Real)
        if not (is_number and 0 <= value <= sys.float_info.max):
            raise MtsimError(f"{name} is {value!r}; it must be a number from 0 up.")
        object.__setattr__(self, name, float(value))

    def resolved(self) -> "Settings":
        """These settings with the preset's values written out."""
        return replace(self, **{k: v for k, v in PRESETS[self.preset].items() if getattr(self, k) is None})
