"""The sections that name a tab, drawn on it as cards."""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.view_state import ViewState
from mtsim_app.views.study.widgets import card, display_table
from mtsim_core.presentation.sections.registry import list_sections
from mtsim_core.presentation.sections.section import Block
from mtsim_core.presentation.tables.display import DisplayTable
from mtsim_core.results.study_data import StudyData

ROWS_LISTED = 5


def card_frames(data: StudyData, tab: str) -> list[Any]:
    figures = (figure for section in list_sections(data, tab) for figure in section.figures)
    return [html.Div(id=f"{tab}-sections", className="cards"), *(figure_panel(figure.name) for figure in figures)]


def draw_cards(state: ViewState, tab: str) -> dict[str, list[Any]]:
    answers = [
        (section.heading(state), section.blocks(state, figures=False)) for section in list_sections(state.data, tab)
    ]
    cards = [
        card(heading, *(part for block in blocks for part in _draw(state.data, block)))
        for heading, blocks in answers
        if blocks
    ]
    return {f"{tab}-sections": cards}


def _draw(data: StudyData, block: Block) -> list[Any]:
    if not isinstance(block, DisplayTable):
        return [html.P(str(block), className="footnote")]
    rest = len(block.rows) - ROWS_LISTED
    note = f"{block.guide} Export has the other {rest:,}." if rest > 0 else block.guide
    return [display_table(data, block, ROWS_LISTED), html.P(note, className="footnote") if note else None]
