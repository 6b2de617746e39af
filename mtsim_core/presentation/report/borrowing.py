"""A report's sections on the second paper's methods, for a study that has them."""

from mtsim_core._utils.arrays import Ints
from mtsim_core.analyses.borrowing.weights import BorrowingWeights
from mtsim_core.presentation import charts
from mtsim_core.presentation.report.blocks import Block, Caution, Section
from mtsim_core.presentation.text.borrowing import (
    borrowing_notes,
    borrowing_sentence,
    donors_sentence,
    gains_basis,
    gains_sentence,
)
from mtsim_core.results.comparison import Comparison


def borrowing_sections(borrowing: BorrowingWeights, comparison: Comparison, places: Ints, task: int) -> list[Section]:
    data, sections = borrowing.data, []
    if data.borrowing is not None:
        blocks: list[Block] = [
            borrowing_sentence(borrowing),
            *map(Caution, borrowing_notes(data)),
            charts.coefficient_matrix(borrowing, places),
            donors_sentence(borrowing, comparison, task),
            charts.donors(borrowing, comparison, task),
            charts.data_and_response(borrowing, comparison),
            gains_sentence(data),
            gains_basis(data),
            charts.gains(data),
            charts.bound(borrowing),
        ]
        sections.append(Section("Whose data would help whom?", blocks))
    if data.training is not None:
        figures = charts.training_curves(data), charts.learnt_matrix(data, places)
        sections.append(Section("What did the network learn?", [*figures, charts.shared_features(data, task)]))
    return sections
