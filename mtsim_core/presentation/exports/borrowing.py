"""What borrowing found, as tables."""

import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core.analyses.borrowing.weights import Lending, borrowing_of
from mtsim_core.api.relations import Relations
from mtsim_core.results.study_data import Record


def square_table(tasks: tuple[str, ...], shares: Floats) -> pd.DataFrame:
    """With the borrower's name first."""
    return pd.DataFrame(shares, pd.Index(tasks, name="task"), tasks).reset_index(allow_duplicates=True)


def coefficients_table(lending: Lending) -> pd.DataFrame:
    return square_table(lending.record.tasks, lending.shares)


def gains_table(record: Record) -> pd.DataFrame:
    evidence = borrowing_of(record).evidence
    return Relations(record).gains().assign(z_score=evidence).reset_index()


def bound_table(lending: Lending) -> pd.DataFrame:
    settings, held_out = lending.settings, ["yes" if held else "no" for held in lending.found.held_out]
    terms = Relations(lending.record).bound(
        kappa1=settings.kappa1, kappa2=settings.kappa2, divergence=settings.divergence
    )
    return terms.assign(own_loss_held_out=held_out).reset_index()
