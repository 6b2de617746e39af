"""Who is alike?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.checks import offer
from mtsim_app.views.study.groups import stepper, support
from mtsim_app.views.study.view_state import View, ViewState
from mtsim_app.views.study.widgets import card, link, pair_link, select, table
from mtsim_core._utils.wording import plural, rounded
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.presentation import charts
from mtsim_core.presentation.display_tables import (
    heterogeneity_note,
    heterogeneity_rows,
    smoothing_rows,
    smoothing_sentence,
)
from mtsim_core.presentation.text.sentences import overview_sentence
from mtsim_core.results.study_data import StudyData

LISTED = 5
ABOVE_THE_HEATMAP = 232
"""Pixels, down to the figure, and a little beneath it."""


def layout(data: StudyData) -> list[Any]:
    controls = [
        html.Span(id="overview-zoom"),
        select("Order", "order", charts.list_orders(data)),
        html.Div(id="overview-groups", className="stepper"),
    ]
    return [
        html.P([html.Span(id="overview-headline"), " ", html.Span(id="overview-support")], className="headline"),
        html.Div(
            [figure_panel("heatmap", controls=controls), html.Div(id="overview-lists", className="aside")],
            className="with-aside",
        ),
    ]


def heatmap(state: ViewState) -> charts.Chart:
    address = state.address
    return charts.matrix(
        state.comparison,
        order=address.order,
        count=address.count,
        linkage=address.linkage,
        arranged_by=state.held,
        zoom=address.zoom,
        height=state.height and state.height - ABOVE_THE_HEATMAP,
    )


def headline(state: ViewState) -> Any:
    sentence = overview_sentence(state.comparison, state.address.count, state.address.linkage)
    if silence := no_signal(state.comparison):
        return html.Span([sentence, *offer(state, silence)], className="silence")
    return sentence


def lists(state: ViewState) -> list[Any]:
    data, comparison = state.data, state.comparison
    rows = [
        [
            pair_link(data, one, other, f"{data.tasks[one]} and {data.tasks[other]}"),
            rounded(comparison.symmetric[one, other]),
        ]
        for one, other in comparison.closest_pairs(LISTED)
    ]
    pairs = [card("Which pairs are most alike?", table(["Pair", "Distance, mean of both ways"], rows))] if rows else []
    return differences(data) + pairs + smoothing(data)


def differences(data: StudyData) -> list[Any]:
    shown = heterogeneity_rows(data)
    more = f" Export has the other {len(shown.rows) - LISTED:,}." if len(shown.rows) > LISTED else ""
    content = (
        table(shown.headings, shown.rows[:LISTED]),
        html.P(heterogeneity_note(data) + more, className="footnote"),
    )
    return [card(f"On what do {plural(data.noun)} differ?", *content)] if shown.rows else []


def smoothing(data: StudyData) -> list[Any]:
    shown, words = smoothing_rows(data), html.P(smoothing_sentence(data), className="footnote")
    return [card("What does smoothing change?", table(shown.headings, shown.rows), words)] if shown.rows else []


VIEW = View(
    "overview",
    lambda data: "Overview",
    layout,
    charts={"heatmap": heatmap},
    parts={
        "overview-headline": headline,
        "overview-groups": stepper,
        "overview-zoom": lambda state: state.address.zoom and link("Zoom out", zoom=""),
        "overview-lists": lists,
    },
    late={"overview-support": support},
    live=("heatmap",),
)
