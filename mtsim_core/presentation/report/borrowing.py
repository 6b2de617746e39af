"""A report's sections on the second paper's methods, for a study that has them."""

from mtsim_core._utils.arrays import Ints
from mtsim_core.analyses.borrowing.weights import Lending
from mtsim_core.presentation import charts
from mtsim_core.presentation.report.blocks import Block, Caution, Section
from mtsim_core.presentation.text.borrowing import (
    borrowing_sentence,
    donors_sentence,
    gains_basis,
    gains_sentence,
    lending_notes,
)
from mtsim_core.results.comparison import Comparison


def borrowing_sections(lending: Lending, comparison: Comparison, places: Ints, task: int) -> list[Section]:
    record, sections = lending.record, []
    if record.borrowing is not None:
        blocks: list[Block] = [
            borrowing_sentence(lending),
            *map(Caution, lending_notes(record)),
            charts.coefficient_matrix(lending, places),
            donors_sentence(lending, comparison, task),
            charts.donors(lending, comparison, task),
            charts.data_and_response(lending, comparison),
            gains_sentence(record),
            gains_basis(record),
            charts.gains(record),
            charts.bound(lending),
        ]
        sections.append(Section("Whose data would help whom?", blocks))
    if record.training is not None:
        figures = charts.training_curves(record), charts.learnt_matrix(record, places)
        sections.append(Section("What did the network learn?", [*figures, charts.shared_features(record, task)]))
    return sections
