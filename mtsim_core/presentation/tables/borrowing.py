"""What borrowing found, as tables."""

import pandas as pd

from mtsim_core.analyses.borrowing.weights import BorrowingWeights, require_borrowing
from mtsim_core.presentation.tables import frames
from mtsim_core.presentation.tables.long_form import square_table
from mtsim_core.results.study_data import StudyData


def coefficients_table(borrowing: BorrowingWeights) -> pd.DataFrame:
    return square_table(borrowing.data.tasks, borrowing.shares)


def gains_table(data: StudyData) -> pd.DataFrame:
    evidence = require_borrowing(data).evidence
    table = frames.gains(data).reset_index()
    table.insert(table.columns.get_loc("verdict") + 1, "z_score", evidence)
    return table


def bound_table(borrowing: BorrowingWeights) -> pd.DataFrame:
    held_out = ["yes" if held else "no" for held in borrowing.found.held_out]
    return frames.bound(borrowing.data, borrowing.settings).assign(own_loss_held_out=held_out).reset_index()
