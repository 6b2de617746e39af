"""Buttons that stand in lists, one for each row."""

from typing import Any

from dash import ctx, html
from dash.exceptions import PreventUpdate


def row_button(text: str, about: str, button_id: dict[str, str]) -> html.Button:
    """`about` tells a screen reader which row it is in."""
    return html.Button(text, id=button_id, className="btn btn-link btn-sm", **{"aria-label": f"{text} {about}"})


def clicked() -> Any:
    """The id of the button that was clicked. Dash also calls back when buttons appear, which ends here."""
    for trigger in ctx.triggered:
        if trigger["value"]:
            return ctx.triggered_prop_ids[trigger["prop_id"]]
    raise PreventUpdate
