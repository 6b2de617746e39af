"""Who is alike?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.checks import offer
from mtsim_app.views.study.groups import stepper, support
from mtsim_app.views.study.view_state import Scene, View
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
from mtsim_core.results.study_data import Record

LISTED = 5
ABOVE_THE_HEATMAP = 232
"""Pixels, down to the figure, and a little beneath it."""


def layout(record: Record) -> list[Any]:
    controls = [
        html.Span(id="overview-zoom"),
        select("Order", "order", charts.orders_of(record)),
        html.Div(id="overview-groups", className="stepper"),
    ]
    return [
        html.P([html.Span(id="overview-headline"), " ", html.Span(id="overview-support")], className="headline"),
        html.Div(
            [figure_panel("heatmap", controls=controls), html.Div(id="overview-lists", className="aside")],
            className="with-aside",
        ),
    ]


def heatmap(scene: Scene) -> charts.Chart:
    address = scene.address
    return charts.matrix(
        scene.comparison,
        order=address.order,
        count=address.count,
        linkage=address.linkage,
        arranged_by=scene.held,
        zoom=address.zoom,
        height=scene.height and scene.height - ABOVE_THE_HEATMAP,
    )


def headline(scene: Scene) -> Any:
    sentence = overview_sentence(scene.comparison, scene.address.count, scene.address.linkage)
    if silence := no_signal(scene.comparison):
        return html.Span([sentence, *offer(scene, silence)], className="silence")
    return sentence


def lists(scene: Scene) -> list[Any]:
    record, comparison = scene.record, scene.comparison
    rows = [
        [
            pair_link(record, one, other, f"{record.tasks[one]} and {record.tasks[other]}"),
            rounded(comparison.symmetric[one, other]),
        ]
        for one, other in comparison.closest_pairs(LISTED)
    ]
    pairs = [card("Which pairs are most alike?", table(["Pair", "Distance, mean of both ways"], rows))] if rows else []
    return differences(record) + pairs + smoothing(record)


def differences(record: Record) -> list[Any]:
    reading = heterogeneity_rows(record)
    more = f" Export has the other {len(reading.rows) - LISTED:,}." if len(reading.rows) > LISTED else ""
    content = (
        table(reading.headings, reading.rows[:LISTED]),
        html.P(heterogeneity_note(record) + more, className="footnote"),
    )
    return [card(f"On what do {plural(record.noun)} differ?", *content)] if reading.rows else []


def smoothing(record: Record) -> list[Any]:
    reading, words = smoothing_rows(record), html.P(smoothing_sentence(record), className="footnote")
    return [card("What does smoothing change?", table(reading.headings, reading.rows), words)] if reading.rows else []


VIEW = View(
    "overview",
    lambda record: "Overview",
    layout,
    charts={"heatmap": heatmap},
    parts={
        "overview-headline": headline,
        "overview-groups": stepper,
        "overview-zoom": lambda scene: scene.address.zoom and link("Zoom out", zoom=""),
        "overview-lists": lists,
    },
    late={"overview-support": support},
    live=("heatmap",),
)
