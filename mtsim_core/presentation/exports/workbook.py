"""All of a study's tables as one Excel workbook."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from mtsim_core._utils.wording import capital
from mtsim_core.analyses.borrowing.weights import BorrowingWeights, options_in_words
from mtsim_core.api.study import Study
from mtsim_core.presentation.display_tables import smoothing_sentence
from mtsim_core.presentation.exports.borrowing import bound_table, coefficients_table, gains_table, square_table
from mtsim_core.presentation.exports.facts import describe_study, weights_sentence
from mtsim_core.presentation.exports.summaries import (
    MOST_TASKS_WITH_INTERVALS,
    models_table,
    nearest_table,
    weights_table,
)
from mtsim_core.presentation.exports.tables import (
    checks_table,
    clusters_table,
    curves_table,
    distances_table,
    features_table,
    heterogeneity_table,
    membership_table,
)
from mtsim_core.presentation.text.borrowing import OPPOSITE, gains_basis
from mtsim_core.presentation.text.sentences import overview_sentence, support_sentence
from mtsim_core.results.comparison import Comparison
from mtsim_core.settings import Settings

MOST_ROWS = 1_048_576
"""Excel's limit, with the row of headings."""
NARROWEST, WIDEST = 12, 80


@dataclass(frozen=True)
class Sheet:
    name: str
    about: str
    table: Callable[[], pd.DataFrame]
    rows: int = 0
    """Counted beforehand, where the table can be too long to build."""
    export: str = ""


def workbook(
    comparison: Comparison, count: int | None = None, linkage: str = "ward", kappas: Settings | None = None
) -> bytes:
    borrowing = BorrowingWeights(comparison.data, kappas or comparison.data.settings)
    sheets, file = _sheets(comparison, count, linkage, borrowing), io.BytesIO()
    sentences = overview_sentence(comparison, count, linkage), support_sentence(comparison, count, linkage)
    about = [
        ("Study", comparison.data.title),
        ("In short", " ".join(sentences).strip()),
        *((sheet.name, sheet.about if sheet.rows < MOST_ROWS else _left_out(sheet)) for sheet in sheets),
    ]
    with Workbook(file, {"constant_memory": True}) as book:
        styles = book.add_format({"bold": True, "bottom": 1}), book.add_format({"text_wrap": True, "valign": "top"})
        _fill(book.add_worksheet("About"), pd.DataFrame(about, columns=["item", "about"]), *styles)
        for sheet in sheets:
            if sheet.rows < MOST_ROWS:
                _fill(book.add_worksheet(sheet.name), sheet.table(), *styles)
    return file.getvalue()


def _sheets(comparison: Comparison, count: int | None, linkage: str, borrowing: BorrowingWeights) -> list[Sheet]:
    data, tasks = comparison.data, len(comparison.data.tasks)
    facts = [(part, *fact) for part, listed in describe_study(comparison, count, linkage).items() for fact in listed]
    smoothing = Sheet(
        "Smoothing",
        smoothing_sentence(data),
        lambda: Study(comparison).smoothing().rename_axis("figure").reset_index(name="value"),
    )
    return [
        Sheet("Checks", "What may make this study mislead, and what to do.", lambda: checks_table(comparison)),
        Sheet(
            "Nearest",
            f"Each {data.noun}'s nearest. {capital(data.draw_noun)}s add a 90% interval (low, high), the share "
            "of them in which it is "
            "among the nearest, and the distance that noise alone gives; those columns need a reliable signal and at "
            f"most {MOST_TASKS_WITH_INTERVALS} rows{', or fewer under best match' * (data.matches is not None)}.",
            lambda: nearest_table(comparison),
        ),
        Sheet("Groups", f"Each {data.noun}'s group.", lambda: clusters_table(comparison, count, linkage)),
        *_pooled(comparison),
        Sheet("Distances", f"From each row's {data.noun} to each column's.", lambda: distances_table(comparison)),
        Sheet(
            "Distances by feature",
            "Each pair's contributions sum to its distance.",
            lambda: features_table(comparison),
            tasks * (tasks - 1) * len(data.features),
            "features",
        ),
        Sheet(
            "Curves",
            f"Each feature's effect on {data.target.label}, with the share of the rows in each bin.",
            lambda: curves_table(data),
            int(np.count_nonzero(~np.isnan(data.curves.edges))),
            "curves",
        ),
        *[smoothing] * (data.smoothing_effect is not None),
        *_borrowing(borrowing),
        Sheet("Models", "Each model's error, and what it was measured on.", lambda: models_table(comparison)),
        Sheet("Weights", weights_sentence(comparison), lambda: weights_table(comparison)),
        Sheet("Settings", "How the study was made.", lambda: pd.DataFrame(facts, columns=["part", "name", "value"])),
    ]


def _pooled(comparison: Comparison) -> list[Sheet]:
    data, sheets = comparison.data, []
    if data.pooled is not None:
        about = f"The pooled model's probability of each group, for each {data.noun}."
        sheets.append(Sheet("Membership", about, lambda: membership_table(comparison)))
    if data.heterogeneity is not None:
        about = f"How far the curves spread, in units of {data.target.label}, and the p value of no spread."
        sheets.append(Sheet("Heterogeneity", about, lambda: heterogeneity_table(comparison)))
    return sheets


def _borrowing(borrowing: BorrowingWeights) -> list[Sheet]:
    data, under, sheets = borrowing.data, f"under {options_in_words(borrowing.settings)}", []
    loans = f"What each row's {data.noun} borrows from each column's"
    if data.borrowing is not None:
        sheets += [
            Sheet("Coefficients", f"{loans}, {under}. {OPPOSITE}", lambda: coefficients_table(borrowing)),
            Sheet("Gains", f"Errors on unseen rows. {gains_basis(data)}", lambda: gains_table(data)),
            Sheet("Bound", f"Three terms of the bound, not all of it, {under}.", lambda: bound_table(borrowing)),
        ]
    if (training := data.training) is not None:
        learnt = square_table(training.tasks, training.coefficients)
        sheets.append(Sheet("Learnt coefficients", f"{loans}, in the network. {OPPOSITE}", lambda: learnt))
    return sheets


def _left_out(sheet: Sheet) -> str:
    return (
        f"Left out: its {sheet.rows:,} rows are more than Excel holds. Take it as CSV, from the Export menu or with "
        f"'mtsim export STUDY {sheet.export}'."
    )


def _fill(sheet: Worksheet, table: pd.DataFrame, heading: Format, wrapped: Format) -> None:
    for place, (name, column) in enumerate(table.items()):
        longest = 0 if column.dtype.kind == "f" else max(map(len, map(str, column.head(200))), default=0)
        width = max(NARROWEST, len(str(name)) + 2, longest + 2)
        sheet.set_column(place, place, min(width, WIDEST), wrapped if width > WIDEST else None)
        _write_text(sheet, 0, place, str(name), heading)
    sheet.freeze_panes(1, 1)
    # Each cell by its own type: xlsxwriter's `write` would make formulas and links of text.
    for row, cells in enumerate(table.itertuples(index=False, name=None), 1):
        for place, cell in enumerate(cells):
            if isinstance(cell, str):
                _write_text(sheet, row, place, cell)
            elif cell is not None and math.isfinite(cell):
                sheet.write_number(row, place, cell)


def _write_text(sheet: Worksheet, row: int, column: int, text: str, *style: Format) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # xlsxwriter would take this for its own rich text, and put it into the file unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    elif text:
        sheet.write_string(row, column, text, *style)
