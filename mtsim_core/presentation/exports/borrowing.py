"""What borrowing found, as tables."""

import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core.analyses.borrowing.weights import BorrowingWeights, require_borrowing
from mtsim_core.api.relations import Relations
from mtsim_core.results.study_data import StudyData


def square_table(tasks: tuple[str, ...], shares: Floats) -> pd.DataFrame:
    """With the borrower's name first."""
    return pd.DataFrame(shares, pd.Index(tasks, name="task"), tasks).reset_index(allow_duplicates=True)


def coefficients_table(borrowing: BorrowingWeights) -> pd.DataFrame:
    return square_table(borrowing.data.tasks, borrowing.shares)


def gains_table(data: StudyData) -> pd.DataFrame:
    evidence = require_borrowing(data).evidence
    return Relations(data).gains().assign(z_score=evidence).reset_index()


def bound_table(borrowing: BorrowingWeights) -> pd.DataFrame:
    settings, held_out = borrowing.settings, ["yes" if held else "no" for held in borrowing.found.held_out]
    terms = Relations(borrowing.data).bound(
        kappa1=settings.kappa1, kappa2=settings.kappa2, divergence=settings.divergence
    )
    return terms.assign(own_loss_held_out=held_out).reset_index()
