"""In step 2: the outcome, the window and periods."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import dash_bootstrap_components as dbc
from dash import Dash, Input, State, dcc, html

from mtsim_app.components import clicked
from mtsim_app.views.setup import shown_profile
from mtsim_app.views.setup.controls import changed, field_id, labelled
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import Setup, Workspace
from mtsim_core._utils.wording import label
from mtsim_core.cohort.tasks import Feature
from mtsim_core.errors import MtsimError
from mtsim_core.options import as_span, split_cuts

OUTCOME_FIELDS = {"outcome", "outcome_time", "event", "periods", "cuts"}


def outcomes_part(draft: Draft) -> list[Any]:
    if draft.profile is None:
        return []
    chosen, others = draft.spec.columns, draft.profile.others
    constant, varying = ([each.name for each in others if each.is_attribute == kind] for kind in (True, False))
    column, cuts = next(iter(chosen.periods.items()), (None, ()))
    write = Feature("", "date").reading if column in draft.profile.dates else label

    def choose(name: str, names: list[str], value: str | None) -> dcc.Dropdown:
        return dcc.Dropdown(names, value, id=field_id(name), placeholder="None")

    event = chosen.event or draft.profile.event or None
    outcome = [
        labelled(
            "Outcome",
            choose("outcome", constant, chosen.outcome),
            "One number, or yes or no, for each. Groups are compared on it.",
        ),
        labelled(
            "Time to the outcome",
            choose("outcome_time", constant, chosen.outcome_time),
            "Optional. Or to the end of follow-up. It needs a window.",
        ),
        labelled(
            "The event is",
            choose("event", list(dict.fromkeys([*draft.profile.outcome_values, *filter(None, [event])])), event),
            "The value of the outcome that stands for it.",
        )
        if draft.profile.outcome_values
        else None,
        labelled("Periods by", choose("periods", varying, column), "Compares each with their earlier self."),
        labelled(
            "Cut at",
            dbc.Input(id=field_id("cuts"), value=", ".join(map(write, cuts)), debounce=True),
            "Such as 90, 180. Leave it empty for a column of labels.",
        ),
    ]
    # This part is drawn again after every change, which must not empty a window that is half filled in.
    kept: dict[str, Any] = {"persistence": ",".join(varying), "persistence_type": "memory"}
    window = [
        labelled("Window on", dcc.Dropdown(varying, id="window-column", placeholder="Choose", **kept)),
        labelled("Window from", dbc.Input(id="window-low", value="0", **kept)),
        labelled("Window to", dbc.Input(id="window-high", **kept)),
        html.Div(dbc.Button("Use only these rows", id="window-apply", color="primary", outline=True)),
    ]
    return [html.Div(outcome, className="fields mt-2"), html.Div(window, className="fields align-items-end mt-3")]


def with_outcomes(setup: Setup, draft: Draft, form: Mapping[str, Any], edited: set[str]) -> Setup:
    old = setup.columns
    if "outcome" in edited and form["outcome"] != old.outcome:
        setup = setup.with_columns(outcome=form["outcome"], event=None, no_event=None)
    elif "event" in edited and draft.profile and form["event"] != (old.event or draft.profile.event or None):
        setup = setup.with_columns(event=form["event"], no_event=None)
    if "outcome_time" in edited and form["outcome_time"] != old.outcome_time:
        setup = setup.with_columns(outcome_time=form["outcome_time"], outcome_scale=None)
    if edited & {"periods", "cuts"}:
        cuts = split_cuts(form["cuts"] or "", ambiguous=r"\d,\d")
        setup = setup.with_columns(periods={form["periods"]: cuts} if form["periods"] else {})
    return setup


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input("window-apply", "n_clicks"),
        *(State(f"window-{name}", "value") for name in ("column", "low", "high")),
        State("setup-study", "data"),
        shown_profile.STATE,
        prevent_initial_call=True,
    )
    def restrict(_: object, column: str | None, low: str | None, high: str | None, study_id: str, shown: str) -> None:
        clicked()
        folder = workspace.open(study_id)
        try:
            start, end = as_span(low, high)
        except ValueError:
            start = end = math.nan
        if column is None or not -math.inf < start <= end < math.inf:
            raise MtsimError("Choose a column, and give two numbers or two dates such as 2024-01-31, the lower first.")
        profile = shown_profile.from_store(shown)
        folder.change_setup(
            lambda setup: replace(
                setup.with_columns(within=setup.columns.within | {column: (start, end)}),
                dates=profile.dates if profile else setup.dates,
            )
        )
        changed()
