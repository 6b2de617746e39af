"""Setting a study up. The page is drawn from what is on disk, a part at a time, so a control in use is left alone."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple
from typing import Any

import dash_bootstrap_components as dbc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from mtsim_app.components import POLL_MILLISECONDS, prose
from mtsim_app.disk import digest
from mtsim_app.jobs import MODEL_CHECK, PROFILE, Job
from mtsim_app.jobs.background import keep_going
from mtsim_app.views.setup import (
    columns,
    controls,
    data,
    editing,
    inherited_setup,
    models,
    outcomes,
    shown_profile,
    synonyms,
)
from mtsim_app.views.setup.controls import field_id, labelled
from mtsim_app.views.setup.draft import Draft, load_draft
from mtsim_app.views.setup.editing import Editor, new_editor, note_change
from mtsim_app.workspace import LONGEST_TITLE, StudyFolder, Workspace

PARTS: dict[str, Callable[[Draft], Any]] = {
    "setup-inherited": inherited_setup.inherited_part,
    "setup-source": data.source_part,
    "setup-preview": data.preview_part,
    "setup-reading": data.reading_part,
    "setup-suspects": data.suspects_part,
    "setup-layout": data.layout_part,
    "setup-images": data.images_part,
    "setup-roles": columns.roles_part,
    "setup-class": columns.class_part,
    "setup-features": columns.features_part,
    "setup-attributes": columns.attributes_part,
    "setup-outcomes": outcomes.outcomes_part,
    "setup-visits": columns.visits_part,
    "same-declared": synonyms.declared_part,
    "same-choice": synonyms.choice_part,
    "setup-files": models.files_part,
    "setup-check": models.check_part,
    "order-used": models.order_used_part,
    "order-choice": models.order_choice_part,
    "setup-importances": models.importances_part,
    "setup-losses": models.losses_part,
    "setup-choices": lambda draft: draft.question and controls.buttons(draft.question.choices, "choice"),
}


def layout(folder: StudyFolder) -> html.Div:
    title = dbc.Input(id=field_id("title"), value=folder.about().title, debounce=True, maxlength=LONGEST_TITLE)
    again = "Running it again replaces the present result." if folder.has_result() else ""
    heading = "Update with new data" if folder.setup().earlier else "New study"
    return html.Div(
        [
            dcc.Store(id="setup-study", data=folder.id),
            dcc.Store(id="setup-editor", data=astuple(new_editor(folder))),
            dcc.Store(id="setup-changed"),
            dcc.Store(id="setup-drawn", data={}),
            dcc.Store(id=shown_profile.STORE),
            dcc.Interval(id="setup-poll", interval=POLL_MILLISECONDS, disabled=True),
            html.Div(
                [html.H1("Edit the set-up" if again else heading), labelled("Name", title, again)],
                className="setup-heading",
            ),
            html.Div(id="setup-inherited"),
            data.layout(folder),
            columns.layout(),
            models.layout(folder),
            models.settings_layout(folder.setup().settings),
            html.Div(
                [
                    html.Div(
                        [html.Div(id="setup-verdict"), html.Div(id="setup-guesses", className="muted")], role="status"
                    ),
                    html.Span(id="setup-choices"),
                    dbc.Button("Run", id="run", disabled=True),
                ],
                className="card run-bar",
            ),
        ],
        className="column setup",
    )


def fingerprints(draft: Draft, drawn: dict[str, str]) -> dict[str, str]:
    """For each part, a digest of what it must be drawn afresh for."""
    setup, profile = draft.setup, draft.profile
    busy = draft.profiling is not None and draft.profiling.active
    causes = {
        "setup-inherited": inherited_setup.inherited_part(draft),
        "setup-source": (setup.table.files, setup.table.sample),
        "setup-preview": (setup.table, draft.profiling),
        "setup-reading": (setup.table.files, draft.sheets),
        "setup-suspects": (profile and profile.offers.suspects, setup.table.reading.missing),
        "setup-layout": (
            draft.reading,
            profile and profile.offers,
            draft.task_columns,
            draft.file_columns,
            setup.table.files,
        ),
        "setup-images": setup.images,
        "setup-roles": (setup.table, setup.columns.same, profile is not None),
        "setup-class": columns.class_choices(draft),
        "setup-features": (profile, busy, bool(setup.images), setup.columns.periods),
        "setup-outcomes": profile and (profile.others, profile.columns.task, profile.outcome_values, profile.event),
        "same-declared": setup.columns.same,
        "same-choice": profile and (profile.names, profile.columns.task),
        "setup-files": setup.models,
        "setup-check": (draft.checking, bool(setup.models), draft.noun),
        "order-used": (draft.model_columns, models.orders_assumed(draft)),
        "order-choice": profile and profile.names,
        "setup-importances": setup.importances,
        "setup-losses": setup.losses,
        "setup-choices": draft.question,
        shown_profile.STORE: profile,
    }
    causes |= {"setup-visits": causes["setup-roles"], "setup-attributes": causes["setup-features"]}
    prints = {part: digest(cause) for part, cause in causes.items()}
    # Another task or target has the same table looked at again. Meanwhile its preview and pickers stay.
    again = busy and drawn.get("setup-roles") == digest((setup.table, setup.columns.same, True))
    held = ["setup-preview", "setup-roles", "setup-visits", "setup-outcomes", "same-choice"] if again else []
    if busy and drawn.get("setup-source") == prints["setup-source"]:
        held += ["setup-reading", "setup-suspects", "setup-layout", shown_profile.STORE]
    held += (
        ["setup-class"] if drawn and draft.checking and draft.checking.active and not draft.spec.columns.targets else []
    )
    return prints | {part: drawn[part] for part in held}


def register(app: Dash, workspace: Workspace) -> None:
    editing.register(app, workspace)
    inherited_setup.register(app, workspace)
    outcomes.register(app, workspace)
    synonyms.register(app, workspace)

    @app.callback(
        output={
            "parts": {part: Output(part, "children") for part in PARTS},
            "drawn": Output("setup-drawn", "data"),
            "shown": Output(shown_profile.STORE, "data"),
            "idle": Output("setup-poll", "disabled"),
            "fitted": Output("own-models", "hidden"),
            "no_files": [Output(name, "hidden") for name in ("reading", "table-layout", "table-more")],
            "layout": Output("table-layout", "open"),
            "reading": Output("reading", "open"),
            "images": Output("images", "open"),
            "no_table": Output("more-columns", "hidden"),
            "outcomes": Output("outcomes", "open"),
            "same": Output("same", "open"),
            "models": Output("models", "open"),
            "guesses": Output("setup-guesses", "children"),
            "unchecked": Output("column-order", "hidden"),
            "order": Output("column-order", "open"),
            "verdict": Output("setup-verdict", "children"),
            "blocked": Output("run", "disabled"),
        },
        inputs={
            "_": [Input("setup-poll", "n_intervals"), *(Input(name, "data") for name in editing.SIGNALS)],
            "study_id": State("setup-study", "data"),
            "drawn": State("setup-drawn", "data"),
            "tab": State("setup-editor", "data"),
        },
    )
    def draw(_: object, study_id: str, drawn: dict[str, str], tab: list[str]) -> dict[str, Any]:
        folder = workspace.open(study_id)
        if ctx.triggered_id in editing.SIGNALS:
            with suppress(OSError):  # the page must be drawn on a full disk too
                note_change(folder, Editor(*tab))
        draft = load_draft(folder)
        if draft.profiling:
            keep_going(Job(folder, PROFILE), draft.profiling)
        if draft.checking:
            keep_going(Job(folder, MODEL_CHECK), draft.checking)
        prints = fingerprints(draft, drawn)
        outdated = {name for name in prints if prints[name] != drawn.get(name)}
        return {
            "parts": {name: PARTS[name](draft) if name in outdated else no_update for name in PARTS},
            "drawn": prints,
            "shown": shown_profile.to_store(draft.profile) if shown_profile.STORE in outdated else no_update,
            "idle": not any(status and status.active for status in (draft.profiling, draft.checking)),
            "fitted": not draft.setup.own_models,
            "no_files": [not draft.setup.table.files] * 3,
            "layout": data.reshaping_is_called_for(draft) or no_update,
            "reading": data.reading_is_called_for(draft),
            "images": data.images_are_called_for(draft) or no_update,
            "no_table": not draft.setup.table,
            "outcomes": bool(draft.setup.columns.outcome or draft.setup.columns.periods) or no_update,
            "same": bool(draft.setup.columns.same) or no_update,
            "models": models.is_called_for(draft) or no_update,
            "guesses": prose(columns.guesses(draft)),
            "unchecked": draft.checking is None,
            "order": models.order_needs_a_look(draft),
            "verdict": prose(draft.obstacle or columns.summary(draft) + models.duration_notice(draft)),
            "blocked": draft.obstacle is not None,
        }
