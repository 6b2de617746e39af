"""The sections that name a tab, drawn on it as cards."""

from dataclasses import replace
from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.remedies import offer
from mtsim_app.views.study.view_state import ViewState
from mtsim_app.views.study.widgets import card, display_table
from mtsim_core.check import Check
from mtsim_core.presentation.sections.registry import list_sections
from mtsim_core.presentation.sections.section import Block
from mtsim_core.presentation.tables.display import DisplayTable
from mtsim_core.results.study_data import StudyData

ROWS_LISTED, ROWS_FOLDED = 5, 100


def card_frames(data: StudyData, tab: str) -> list[Any]:
    """The words and tables of each section that has any, and then its figures."""
    return [
        frame
        for place, section in enumerate(list_sections(data, tab))
        for frame in (
            html.Div(id=f"{tab}-section-{place}", className="cards"),
            *(figure_panel(figure.name) for figure in section.figures),
        )
    ]


def draw_cards(state: ViewState, tab: str) -> dict[str, Any]:
    cards = {}
    for place, section in enumerate(list_sections(state.data, tab)):
        parts = [part for block in section.blocks(state, figures=False) for part in _draw(state, block)]
        cards[f"{tab}-section-{place}"] = card(section.heading(state), *parts) if parts else ""
    return cards


def _draw(state: ViewState, block: Block) -> list[Any]:
    if isinstance(block, Check):
        return [html.P([str(block), " ", *offer(state, block)], className="finding")]
    if not isinstance(block, DisplayTable):
        return [html.P(str(block), className="finding")]
    rest = replace(block, rows=block.rows[ROWS_LISTED:], subjects=block.subjects[ROWS_LISTED:])
    beyond = len(rest.rows) - ROWS_FOLDED
    more = [html.Summary(f"{min(len(rest.rows), ROWS_FOLDED):,} more"), display_table(state.data, rest, ROWS_FOLDED)]
    note = f"{block.guide} Export has the other {beyond:,}." if beyond > 0 else block.guide
    return [
        display_table(state.data, block, ROWS_LISTED),
        html.Details(more) if rest.rows else None,
        html.P(note, className="footnote") if note else None,
    ]
