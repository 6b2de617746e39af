"""Features as neural networks and distances between rows need them: no units, no blanks, one column a level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core.cohort.tasks import Feature

FARTHEST = 6.0
"""In standard deviations, so that one impossible reading does not steer a whole network."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """A blank becomes the mean, or no level."""

    centre: Floats
    unit: Floats
    levels: tuple[int, ...]
    """For each feature; 0 for a number."""

    @classmethod
    def of(cls, pooled: Floats, features: Sequence[Feature]) -> "Scaling":
        rows = pd.DataFrame(pooled)
        inner = rows.clip(*(rows.quantile(end) for end in (0.001, 0.999)), axis=1)
        # A rare flag has no spread left once its ends are cut off.
        unit = inner.std(ddof=0).where(inner.max() > inner.min(), rows.max() - rows.min())
        levels = tuple(len(feature.levels or ()) for feature in features)
        return cls(inner.mean().fillna(0).to_numpy(), unit.where(unit > 0, 1).to_numpy(), levels)

    def __call__(self, values: Floats) -> Floats:
        """(rows, numbers and then levels)"""
        numbers = np.nan_to_num(((values - self.centre) / self.unit).clip(-FARTHEST, FARTHEST), copy=False)
        if not any(self.levels):
            return numbers
        hot = [values[:, [place]] == np.arange(count) for place, count in enumerate(self.levels) if count]
        return np.hstack([numbers[:, np.equal(self.levels, 0)], *hot])
