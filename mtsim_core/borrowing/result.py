"""What a study keeps of the second paper's methods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints, freeze_arrays
from mtsim_core.measure.weighting import coefficients
from mtsim_core.neural.model import Training
from mtsim_core.settings import Settings
from mtsim_core.study.analysis import Result
from mtsim_core.study.result import StudyData

CLEAR_EVIDENCE = 2.0
"""A z-score, which chance passes one time in 22."""
OPTIONS = ("kappa1", "kappa2", "divergence")
DIVERGENCES = {"h": "H-divergence", "wasserstein": "Wasserstein-1", "none": "none"}
LEAST_SHARE = 0.005
"""A smaller coefficient makes no donor worth naming."""
NOT_MEASURED = "Borrowing has not been measured for this study. Start it in the Borrowing view (--borrowing)."
NO_NETWORK = "This study has no adversarial network. Run it with the model 'amtnn'."


@dataclass(frozen=True, eq=False)
class Borrowing(Result):
    """The three matrices are (borrower, donor), and NaN for a pair that was not measured."""

    losses: Floats
    """Mean squared errors over the variance of the borrower's target, so that 1 is no better than its mean."""
    h_divergence: Floats
    wasserstein: Floats
    held_out: tuple[bool, ...]
    """Whether a task's own loss is from rows that its model had not seen."""
    errors: Floats
    """(tasks, 3): RMSE or Brier score alone, pooled and with borrowing; NaN for a task that was not tested."""
    evidence: Floats
    """(tasks,): the gain from borrowing, as a z-score."""
    own_levels: bool = False
    """Whether a loss is of the donor's model on the borrower's rows, intercept aside. Otherwise it is the paper's."""
    pooled_model: Floats | None = None
    """(tasks,): the mixed model's error in the same test"""
    by_rows: Floats | None = None
    """(sizes, 5): a number of rows a task, and the four mean errors with no more than that"""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def among(self, tasks: int, places: Ints) -> "Borrowing":
        """As the findings for these `places` among more `tasks`, of which the others neither lend nor borrow."""
        squares = np.where(np.eye(tasks), np.array([1.0, 0, 0])[:, None, None], np.nan)
        squares[:, places[:, None], places] = self.losses, self.h_divergence, self.wasserstein
        held_out, errors, evidence = np.ones(tasks, bool), np.full((tasks, 3), np.nan), np.full(tasks, np.nan)
        held_out[places], errors[places], evidence[places] = self.held_out, self.errors, self.evidence
        model = np.full(tasks, np.nan)
        model[places] = np.nan if self.pooled_model is None else self.pooled_model
        extras = self.own_levels, None if self.pooled_model is None else model, self.by_rows
        return Borrowing(squares[0], squares[1], squares[2], tuple(held_out.tolist()), errors, evidence, *extras)

    def extended(self, count: int, new: "Borrowing | None") -> "Borrowing":
        return self.among(len(self.held_out) + count, np.arange(len(self.held_out)))

    def divergences(self, kind: str) -> Floats:
        return {"h": self.h_divergence, "wasserstein": self.wasserstein, "none": 0 * self.h_divergence}[kind]

    def coefficients(self, settings: Settings) -> Floats:
        return coefficients(self.losses, self.divergences(settings.divergence), settings.kappa1, settings.kappa2)

    def bound(self, settings: Settings) -> Floats:
        """(tasks, 3): the weighted loss, the norm of the coefficients, and the weighted divergence."""
        shares = self.coefficients(settings)
        loss, divergence = (
            np.nansum(shares * part, axis=1) for part in (self.losses, self.divergences(settings.divergence))
        )
        return np.column_stack([loss, np.linalg.norm(shares, axis=1), divergence])

    @property
    def taking_part(self) -> Bools:
        """The tasks for which some donor was measured. The others' records are too short, or came later."""
        return np.isfinite(self.losses).sum(axis=1) > 1

    @property
    def verdicts(self) -> list[str]:
        clear = {1: "helps", 0: "no clear difference", -1: "harms"}
        return [
            "not tested" if np.isnan(score) else clear[int(np.sign(score)) * (abs(score) >= CLEAR_EVIDENCE)]
            for score in self.evidence
        ]

    def validate(self, tasks: int, features: int) -> None:
        squares = (self.losses, self.h_divergence, self.wasserstein)
        if not (
            all(square.shape == (tasks, tasks) for square in squares)
            and self.errors.shape == (tasks, 3)
            and self.evidence.shape == (len(self.held_out),) == (tasks,)
            and (self.pooled_model is None or self.pooled_model.shape == (tasks,))
            and (self.by_rows is None or self.by_rows.shape[1:] == (5,))
            and not any((part < 0).any() or np.isinf(part).any() for part in (*squares, self.errors))
            and all(np.isfinite(square.diagonal()).all() for square in squares)
        ):
            raise ValueError("its borrowing does not fit its tasks")


@dataclass(frozen=True, eq=False)
class BorrowingWeights:
    """Borrowing under one choice of kappas and divergence, as a Comparison is the distances under weights."""

    data: StudyData
    settings: Settings

    @property
    def found(self) -> Borrowing:
        return require_borrowing(self.data)

    @cached_property
    def shares(self) -> Floats:
        """(borrower, donor)"""
        return self.found.coefficients(self.settings)

    def donors(self, task: int) -> Ints:
        """The largest coefficient first."""
        order = np.argsort(-self.shares[task], kind="stable")
        return order[(order != task) & (self.shares[task, order] >= LEAST_SHARE)]


def require_borrowing(data: StudyData) -> Borrowing:
    return data.require(Borrowing, NOT_MEASURED)


def require_training(data: StudyData) -> Training:
    return data.require(Training, NO_NETWORK)


def options_in_words(settings: Settings) -> str:
    """
    >>> options_in_words(Settings())
    'κ1 = 1, κ2 = 0.2 and H-divergence'
    """
    divergence = "no divergence" if settings.divergence == "none" else DIVERGENCES[settings.divergence]
    return f"κ1 = {settings.kappa1:g}, κ2 = {settings.kappa2:g} and {divergence}"
