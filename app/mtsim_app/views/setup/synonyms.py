"""In step 2: two columns that are one feature under two names."""

from typing import Any
from urllib.parse import quote, unquote

import dash_bootstrap_components as dbc
from dash import ALL, Dash, Input, State, dcc, html

from mtsim_app.components import clicked, prose, row_button
from mtsim_app.views.setup.controls import changed, labelled
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import Setup, Workspace
from mtsim_core.errors import MtsimError


def layout() -> html.Details:
    words = "Such as age in one file and edad in another. The two are joined, under the second name."
    parts = [html.P(words, className="muted my-2"), html.Div(id="same-declared"), html.Div(id="same-choice")]
    return html.Details([html.Summary("Two names for one feature"), *parts], id="same")


def declared_part(draft: Draft) -> Any:
    """Shown even when the table cannot be read, since one of these may be the cause."""
    pairs = [
        html.Li(
            [
                html.Span(prose(f"'{name}' is '{other}'")),
                row_button("Separate", name, {"separate": quote(name, safe="")}),
            ]
        )
        for name, other in draft.setup.columns.same.items()
    ]
    return html.Ul(pairs, className="files") if pairs else None


def choice_part(draft: Draft) -> Any:
    names = [name for name in draft.profile.names if name != draft.profile.columns.task] if draft.profile else []
    controls = [
        labelled("The column", dcc.Dropdown(names, id="same-name", placeholder="Choose")),
        labelled("Is the same as", dcc.Dropdown(names, id="same-other", placeholder="Choose")),
        html.Div(dbc.Button("Join them", id="same-apply", color="primary", outline=True)),
    ]
    return html.Div(controls, className="fields align-items-end")


def joined(setup: Setup, name: str, other: str) -> Setup:
    """Whatever was said of `name` is now said of `other`."""

    def renamed(column: str) -> str:
        return other if column == name else column

    old = setup.columns
    same = {column: renamed(into) for column, into in old.same.items()} | {name: other}
    targets = tuple(dict.fromkeys(map(renamed, old.targets)))
    return setup.with_columns(same=same, targets=targets, block=old.block and renamed(old.block))


def register(app: Dash, workspace: Workspace) -> None:
    study = State("setup-study", "data")

    @app.callback(
        Input("same-apply", "n_clicks"),
        State("same-name", "value"),
        State("same-other", "value"),
        study,
        prevent_initial_call=True,
    )
    def join(_: object, name: str | None, other: str | None, study_id: str) -> None:
        clicked()
        folder = workspace.open(study_id)
        if name is None or other is None or name == other:
            raise MtsimError("Choose two different columns to join.")
        folder.change_setup(lambda setup: joined(setup, name, other))
        changed()

    @app.callback(Input({"separate": ALL}, "n_clicks"), study, prevent_initial_call=True)
    def separate(_: object, study_id: str) -> None:
        name = unquote(clicked()["separate"])
        workspace.open(study_id).change_setup(
            lambda setup: setup.with_columns(
                same={key: into for key, into in setup.columns.same.items() if key != name}
            )
        )
        changed()
