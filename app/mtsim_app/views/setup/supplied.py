"""Step 3, folded away: what the user knows about the models and mtsim cannot see."""

from collections import defaultdict
from typing import Any

from dash import dcc, html

from mtsim_app.addresses import study_address
from mtsim_app.components.drop_zone import drop_zone
from mtsim_app.views.setup.controls import field_id, file_list, labelled
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import StudyFolder
from mtsim_core._utils.wording import capital, listing

ORDER_NOTE = "column_order"
SMALL_TABLES = {
    "importances": "a row for each task and a column for each feature, or the two columns feature and importance",
    "losses": "a row for each task: its name, then its model's error",
}


def small_tables(folder: StudyFolder) -> html.Details:
    zones = [
        html.Div(
            [
                drop_zone(
                    f"{role}-upload",
                    study_address(folder.id, f"files/{role}"),
                    button=f"Choose {role}",
                    hint=hint,
                    several=False,
                ),
                html.Div(id=f"setup-{role}"),
            ]
        )
        for role, hint in SMALL_TABLES.items()
    ]
    setup = folder.setup()
    return html.Details(
        [
            html.Summary("Use my own importances or losses"),
            html.P("Optional. These tables take the place of what mtsim would work out.", className="muted my-2"),
            html.Div(zones, className="halves"),
        ],
        open=bool(setup.importances or setup.losses),
        className="mt-3",
    )


def importances_part(draft: Draft) -> Any:
    return draft.setup.importances and file_list([draft.setup.importances])


def losses_part(draft: Draft) -> Any:
    return draft.setup.losses and file_list([draft.setup.losses])


def order_layout() -> html.Details:
    return html.Details(
        [html.Summary("Models that do not name their columns"), html.Div(id="order-used"), html.Div(id="order-choice")],
        id="column-order",
        hidden=True,
    )


def orders_assumed(draft: Draft) -> list[str]:
    tasks = defaultdict(list)
    for row in draft.check.rows if draft.check else ():
        for note in row.test.notes if row.test else ():
            if note.code == ORDER_NOTE:
                tasks[note.message].append(row.task)
    return [f"{capital(draft.noun)} {listing(names)}: {message}" for message, names in tasks.items()]


def order_needs_a_look(draft: Draft) -> bool:
    miscounted = draft.check is not None and any("unnamed column" in (row.problem or "") for row in draft.check.rows)
    return bool(draft.model_columns or orders_assumed(draft) or miscounted)


def order_used_part(draft: Draft) -> list[Any]:
    if names := draft.model_columns:
        return [html.P(f"They are given the columns in this order: {listing(names, len(names))}.", className="my-2")]
    return [html.Div(message, className="alert alert-warning mt-2") for message in orders_assumed(draft)[:3]]


def order_choice_part(draft: Draft) -> Any:
    if draft.profile is None:
        return None
    names, chosen = list(draft.profile.names), list(draft.model_columns or ())
    control = dcc.Dropdown(
        names, chosen, id=field_id("model_columns"), multi=True, debounce=True, placeholder="Not set"
    )
    return labelled(
        "The models' columns", control, "Tick them one by one, in the order that the models were fitted on."
    )
