"""What the steps share."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import dash_bootstrap_components as dbc
from dash import html, set_props, stringify_id

from mtsim_app.components.buttons import row_button
from mtsim_app.components.progress import stage_text
from mtsim_app.components.shell import waiting
from mtsim_app.jobs import Kind, Status
from mtsim_app.workspace import Upload

UNSET = " "
"""A select cannot show an option whose value is empty."""


def field_id(name: str) -> dict[str, str]:
    """One callback saves every control with such an id."""
    return {"field": name}


def changed() -> None:
    """Have the page look at the set-up on disk again."""
    set_props("setup-changed", {"data": time.time()})


def optional_select(name: str, choices: Mapping[str, str], value: str | None) -> dbc.Select:
    """`choices` leads from a value to its words, and from "" to those for leaving it unset."""
    options = [{"label": words, "value": choice or UNSET} for choice, words in choices.items()]
    return dbc.Select(options, value or UNSET, id=field_id(name))


def selected(value: str | None) -> str | None:
    return None if value == UNSET else value or None


def labelled(label: str, control: Any, hint: str = "") -> html.Div:
    name = dbc.Label(label, html_for=stringify_id(control.id))
    return html.Div([name, control, dbc.FormText(hint) if hint else None], className="field")


def step(number: int, title: str, *content: Any) -> html.Section:
    heading = html.H2([html.Span(number, className="step-number"), title])
    return html.Section([heading, *content], className="card step")


def problem(text: str) -> html.Div:
    return html.Div(text, className="alert alert-danger", role="alert")


def unfinished(kind: Kind, status: Status) -> html.Div:
    if status.active:
        return waiting(stage_text(status))
    again = dbc.Button("Try again", id={"retry": kind.name}, color="secondary", outline=True, size="sm")
    return html.Div([problem(status.error or ""), again])


def file_list(uploads: Sequence[Upload]) -> html.Ul:
    return html.Ul(
        [
            html.Li(
                [
                    html.Span(upload.name),
                    html.Span(_size(upload.size), className="muted"),
                    row_button("Remove", upload.name, {"remove": upload.stored}),
                ]
            )
            for upload in uploads
        ],
        className="files",
    )


def scrolling_table(label: str, names: Sequence[str], rows: Sequence[html.Tr]) -> html.Div:
    table = html.Table([html.Thead(html.Tr([html.Th(name) for name in names])), html.Tbody(rows)], className="list")
    return html.Div(table, className="scrolling", tabIndex=0, role="region", **{"aria-label": label})


def _size(size: int) -> str:
    return f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{-(-size // 2**10):,} kB"
