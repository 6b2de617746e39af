"""The dialog in which an owner says who else may read a study."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import html, set_props

from mtsim_app.workspace import Sharing


def fields() -> list[Any]:
    return [
        html.P("They can look at the result and export it. They cannot see its rows, change it or delete it."),
        dbc.Label("User names, on lines of their own or with commas between", html_for="share-readers"),
        dbc.Textarea(id="share-readers", rows=4, maxLength=10_000, className="mb-3"),
        dbc.Checkbox(id="share-everyone", label="Everybody who can sign in"),
    ]


def fill(sharing: Sharing) -> None:
    set_props("share-readers", {"value": "\n".join(sharing.readers)})
    set_props("share-everyone", {"value": sharing.everyone})


def tag(sharing: Sharing, mine: bool) -> html.Span:
    if sharing.owner is None:
        words = "Everybody's"
    elif not mine:
        words = f"Shared by {sharing.owner}"
    else:
        words = "Shared" if sharing.is_shared else "Private"
    return html.Span(words, className="tag sharing")
