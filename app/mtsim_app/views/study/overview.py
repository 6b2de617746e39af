"""Who is alike?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.cards import card_frames
from mtsim_app.views.study.checks import offer
from mtsim_app.views.study.groups import stepper, support
from mtsim_app.views.study.tab import Tab
from mtsim_app.views.study.view_state import ViewState
from mtsim_app.views.study.widgets import link, select
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.presentation import charts
from mtsim_core.presentation.sections.overview import DISTANCES
from mtsim_core.presentation.text.sentences import overview_sentence
from mtsim_core.results.study_data import StudyData


def layout(data: StudyData) -> list[Any]:
    controls = [
        html.Span(id="overview-zoom"),
        select("Order", "order", charts.list_orders(data)),
        html.Div(id="overview-groups", className="stepper"),
    ]
    return [
        html.P([html.Span(id="overview-headline"), " ", html.Span(id="overview-support")], className="headline"),
        html.Div(
            [figure_panel("heatmap", controls=controls), html.Div(card_frames(data, "overview"), className="aside")],
            className="with-aside",
        ),
    ]


def headline(state: ViewState) -> Any:
    sentence = overview_sentence(*state.cut)
    if silence := no_signal(state.comparison):
        return html.Span([sentence, *offer(state, silence)], className="silence")
    return sentence


TAB = Tab(
    "overview",
    lambda data: "Overview",
    layout,
    sections=[DISTANCES],
    above_the_heatmap=232,
    parts={
        "overview-headline": headline,
        "overview-groups": stepper,
        "overview-zoom": lambda state: state.zoom and link("Zoom out", zoom=""),
    },
    late={"overview-support": support},
    live=("heatmap",),
)
