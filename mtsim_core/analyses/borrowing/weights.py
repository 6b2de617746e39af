"""A study's borrowing under one choice of kappas and divergence, as a Comparison is its distances under weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.errors import MtsimError
from mtsim_core.results.borrowing import Borrowing, Training
from mtsim_core.results.study_data import Record
from mtsim_core.settings import Settings

OPTIONS = ("kappa1", "kappa2", "divergence")
DIVERGENCES = {"h": "H-divergence", "wasserstein": "Wasserstein-1", "none": "none"}
LEAST_SHARE = 0.005
"""A smaller coefficient makes no donor worth naming."""


@dataclass(frozen=True, eq=False)
class Lending:
    record: Record
    settings: Settings

    @property
    def found(self) -> Borrowing:
        return borrowing_of(self.record)

    @cached_property
    def shares(self) -> Floats:
        """(borrower, donor)"""
        return self.found.coefficients(self.settings)

    def donors(self, task: int) -> Ints:
        """The largest coefficient first."""
        order = np.argsort(-self.shares[task], kind="stable")
        return order[(order != task) & (self.shares[task, order] >= LEAST_SHARE)]


def borrowing_of(record: Record) -> Borrowing:
    if record.borrowing is None:
        raise MtsimError(
            "Borrowing has not been measured for this study. Start it in the Borrowing view, or run with --borrowing."
        )
    return record.borrowing


def training_of(record: Record) -> Training:
    if record.training is None:
        raise MtsimError("This study has no adversarial network. Run it with the model 'amtnn'.")
    return record.training


def options_in_words(settings: Settings) -> str:
    """
    >>> options_in_words(Settings())
    'κ1 = 1, κ2 = 0.2 and H-divergence'
    """
    divergence = "no divergence" if settings.divergence == "none" else DIVERGENCES[settings.divergence]
    return f"κ1 = {settings.kappa1:g}, κ2 = {settings.kappa2:g} and {divergence}"
