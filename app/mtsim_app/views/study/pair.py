"""The tab on one pair."""

from typing import Any

import numpy as np
from dash import html

from mtsim_app.components import figure_panel
from mtsim_app.views.study.address import ViewState
from mtsim_app.views.study.tab import Tab, card, link, pair_link, picker, switch, table
from mtsim_core._utils.wording import beside, capital, counted, percent, rounded
from mtsim_core.analyses.distances.analysis import PAIR
from mtsim_core.analyses.distances.sentences import pair_sentence, trust_sentence
from mtsim_core.reporting.panels import FEATURES_A_PAGE
from mtsim_core.study.naming import CAVEAT, match_names
from mtsim_core.study.result import StudyData

MOST_ROWS = 10


def layout(data: StudyData, frames: list[Any]) -> list[Any]:
    pickers = [
        picker("pair-picker", capital(data.noun), data),
        picker("other-picker", "Compared with", data, "other"),
    ]
    controls = [
        switch("Own scale for each plot", "own_scales"),
        switch("Join the points compared", "coupled"),
        html.Div(id="pair-pages", className="pages"),
    ]
    caveat = [html.P(CAVEAT, className="footnote")] * (data.matches is not None)
    return [
        html.Div([*pickers, html.Div(id="pair-swap")], className="choosing"),
        html.P(id="pair-headline", className="headline"),
        html.P(id="pair-trust", className="trust"),
        html.Div(
            [figure_panel("contributions"), card("How does the distance add up?", html.Div(id="pair-table"), *caveat)],
            className="halves",
        ),
        figure_panel("pair-curves", controls=controls),
        *frames,
    ]


def sum_table(state: ViewState) -> html.Div:
    data, comparison, task, other = state.data, state.comparison, state.task, state.other
    breakdown = comparison.breakdown(task)
    order, total = comparison.listed(task, other), comparison.row(task).distances[other]
    named = len(order) if len(order) <= MOST_ROWS else MOST_ROWS - 1
    weight, distance, overlap, part = (
        values[other] for values in (breakdown.weight, breakdown.distance, breakdown.overlap, breakdown.contribution)
    )

    def own(feature: int) -> str:
        """A distance that is nothing beside the total needs no digits of its own."""
        return beside(distance[feature], total) if distance[feature] < total / 100 else rounded(distance[feature])

    rows = [
        [data.feature_names[f], percent(weight[f]), own(f), percent(overlap[f]), beside(part[f], total)]
        for f in order[:named]
    ]
    if len(rest := order[named:]):
        rows.append([counted(len(rest), "other"), percent(weight[rest].sum()), "", "", beside(part[rest].sum(), total)])
    caption = "Total, adjusted for model error" if comparison.weights.adjust_for_loss else "Total"
    foot = [
        caption,
        percent(weight.sum()),
        "",
        percent(comparison.row(task).coverage[other]),
        beside(total, total),
    ]
    headings = ["Feature", "Weight", "Distance", "Shared data", "Contribution"]
    if np.isnan(overlap).all():
        for row in [headings, *rows, foot]:
            del row[3]
    if data.matches is not None:
        names = [name or "none" for name in match_names(data, task)[other, order[:named]]]
        for row, name in zip([headings, *rows, foot], ["Best match", *names, "", ""], strict=False):
            row.insert(1, name)
    return table(headings, rows, foot=foot)


def pages(state: ViewState) -> list[Any]:
    page, count = state.page, len(state.comparison.drawn(state.task, state.other))
    first, last = page * FEATURES_A_PAGE + 1, min((page + 1) * FEATURES_A_PAGE, count)
    if count <= FEATURES_A_PAGE:
        return []
    earlier, later = [link("Previous", page=page - 1)] * (page > 0), [link("Next", page=page + 1)] * (last < count)
    return [f"Features {first} to {last} of {count:,}", *earlier, *later]


TAB = Tab(
    "pair",
    lambda data: "Pair",
    layout,
    laid_out=[PAIR],
    parts={
        "pair-swap": lambda state: pair_link(
            state.data, state.other, state.task, "Swap", "btn btn-outline-secondary btn-sm"
        ),
        "pair-headline": lambda state: pair_sentence(*state.pair),
        "pair-trust": lambda state: trust_sentence(*state.pair),
        "pair-table": sum_table,
        "pair-pages": pages,
    },
    live=("contributions", "pair-headline", "pair-table"),
)
