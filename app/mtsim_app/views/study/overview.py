"""Who is alike?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.scene import Scene, View
from mtsim_app.views.study.widgets import card, link, pair_link, select, table
from mtsim_core import charts
from mtsim_core.study import Record, overview_sentence
from mtsim_core.wording import rounded

LISTED = 5


def layout(record: Record) -> list[Any]:
    controls = [select("Order", "order", charts.orders_of(record)), html.Div(id="overview-groups", className="stepper")]
    return [
        html.P(id="overview-headline", className="headline"),
        html.Div(
            [figure_panel("heatmap", controls=controls), html.Div(id="overview-lists", className="aside")],
            className="with-aside",
        ),
    ]


def heatmap(scene: Scene) -> charts.Chart:
    address = scene.address
    return charts.matrix(
        scene.comparison, order=address.order, count=address.count, linkage=address.linkage, arranged_by=scene.held
    )


def group_stepper(scene: Scene) -> list[Any]:
    suggested = scene.comparison.grouping(scene.address.linkage).suggested
    count = scene.address.count or suggested

    def step(sign: str, words: str, to: int) -> html.Button:
        goal = {"aria-label": words, "data-go": f"groups={to}"}
        return html.Button(sign, disabled=not 1 <= to <= len(scene.record.tasks), **goal)

    advice = (
        html.Span("suggested", className="muted") if count == suggested else link(f"suggested: {suggested}", groups="")
    )
    return [
        "Groups",
        step("−", "Fewer groups", count - 1),
        html.Output(count),
        step("+", "More groups", count + 1),
        advice,
    ]


def lists(scene: Scene) -> list[Any]:
    record, comparison = scene.record, scene.comparison
    rows = [
        [
            pair_link(record, one, other, f"{record.tasks[one]} and {record.tasks[other]}"),
            rounded(comparison.symmetric[one, other]),
        ]
        for one, other in comparison.closest_pairs(LISTED)
    ]
    return [card("Which pairs are most alike?", table(["Pair", "Distance, mean of both ways"], rows))] if rows else []


VIEW = View(
    "overview",
    lambda record: "Overview",
    layout,
    charts={"heatmap": heatmap},
    parts={
        "overview-headline": lambda scene: overview_sentence(scene.comparison),
        "overview-groups": group_stepper,
        "overview-lists": lists,
    },
    live=("heatmap",),
)
