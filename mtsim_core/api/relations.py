"""The public face of what a study found about borrowing."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtsim_core._utils.wording import counted
from mtsim_core.errors import MtsimError
from mtsim_core.presentation.tables import frames
from mtsim_core.results.study_data import StudyData
from mtsim_core.settings import Divergence, Settings


class Relations:
    """From whom each task should borrow data. Rows are the borrowers. An option left at None is the study's own."""

    def __init__(self, data: StudyData) -> None:
        if data.borrowing is None:
            raise MtsimError(
                "Borrowing has not been measured for this study. Run it with borrowing=True, or --borrowing."
            )
        self._data, self._found = data, data.borrowing

    def __repr__(self) -> str:
        return f"<Relations of {counted(len(self._data.tasks), self._data.noun)}>"

    def coefficients(
        self, *, kappa1: float | None = None, kappa2: float | None = None, divergence: Divergence | None = None
    ) -> pd.DataFrame:
        """Task by donor; each row sums to 1. Higher is more related, the opposite of a distance.

        A larger `kappa1` spreads the weight over more donors, and a larger `kappa2` keeps it to those with alike rows.
        """
        return self._square(self._found.coefficients(self._with(kappa1=kappa1, kappa2=kappa2, divergence=divergence)))

    def cross_losses(self) -> pd.DataFrame:
        """Each task's model on each donor's rows: the mean squared error over the variance of the task's target."""
        return self._square(self._found.losses)

    def divergences(self, divergence: Divergence | None = None) -> pd.DataFrame:
        """How far apart two tasks' rows lie, whatever their targets. NaN for a pair that was no candidate."""
        return self._square(self._found.divergences(self._with(divergence=divergence).divergence))

    def bound(
        self, *, kappa1: float | None = None, kappa2: float | None = None, divergence: Divergence | None = None
    ) -> pd.DataFrame:
        """By task: `weighted_loss`, `norm` and `weighted_divergence`. They are the computable terms, not the bound."""
        return frames.bound(self._data, self._with(kappa1=kappa1, kappa2=kappa2, divergence=divergence))

    def gains(self) -> pd.DataFrame:
        """By task: the held-out error `alone`, `pooled` and `borrowing` under the study's kappas, and a `verdict`."""
        return frames.gains(self._data)

    def _with(self, **options: Any) -> Settings:
        return replace(self._data.settings, **{name: value for name, value in options.items() if value is not None})

    def _square(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, frames.task_index(self._data), frames.task_index(self._data, "donor"))
