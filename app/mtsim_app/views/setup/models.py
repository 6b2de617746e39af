"""Step 3: the models, and the check of those that were uploaded."""

from typing import Any
from urllib.parse import quote

import dash_bootstrap_components as dbc
from dash import dcc, html

from mtsim_app.addresses import study_address
from mtsim_app.components.buttons import row_button
from mtsim_app.components.drop_zone import drop_zone
from mtsim_app.config import confinement_notice
from mtsim_app.jobs import MODEL_CHECK
from mtsim_app.views.setup import settings, supplied
from mtsim_app.views.setup.controls import field_id, file_list, labelled, problem, scrolling_table, step, unfinished
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import StudyFolder
from mtsim_core._utils.wording import capital, counted, rounded
from mtsim_core.pipeline.model_check import ModelCheck, TaskModel

MOST_ROWS = 300
FIT = "/"
"""Stands for a fitted model among the labels: no file has this name."""


def layout(folder: StudyFolder) -> html.Section:
    own = folder.setup().own_models
    choices = [{"label": "Fit them for me", "value": "fit"}, {"label": "Upload my own", "value": "upload"}]
    source = dbc.RadioItems(choices, "upload" if own else "fit", id=field_id("source"), name="source", inline=True)
    zone = drop_zone(
        "models-upload",
        study_address(folder.id, "files/models"),
        button="Choose model files",
        hint="or drop them here, loose or in a zip, named after their tasks, such as patient_14.pkl. "
        "Pickle, joblib, skops, XGBoost, LightGBM, CatBoost or ONNX. A task without one gets a fitted model.",
    )
    files = html.Details([html.Summary("Uploaded files"), html.Div(id="setup-files")], className="uploaded")
    notice = confinement_notice()
    warning = notice and html.Div(notice, id="confinement", className="alert alert-warning")
    return step(
        3,
        "Models",
        html.Fieldset([html.Legend("Each task needs a model that predicts its target"), source]),
        html.Div(
            [warning, zone, files, html.Div(id="setup-check"), supplied.order_layout()], id="own-models", hidden=not own
        ),
        settings.model_field(folder.setup().settings),
        supplied.small_tables(folder),
    )


def files_part(draft: Draft) -> Any:
    uploads = draft.setup.models
    if not uploads:
        return None
    everything = dbc.Button("Remove all", id={"remove": "models"}, color="secondary", outline=True, size="sm")
    return [file_list(uploads), everything]


def check_part(draft: Draft) -> list[Any]:
    if draft.checking is None:
        later = html.P("The models are checked once steps 1 and 2 are complete.", className="muted m-0")
        return [later] if draft.setup.models else []
    check = draft.check
    if check is None:
        return [unfinished(MODEL_CHECK, draft.checking)]
    rows = sorted(check.rows, key=lambda row: (not row.blocking, row.problem is None))
    stored = {upload.name: upload.stored for upload in draft.setup.models}
    can_fit = bool(draft.spec.columns.targets)
    shown = [_row(row, _way_out(row, stored, can_fit)) for row in rows[:MOST_ROWS]]
    names = [capital(draft.noun), "File", "Kind", "Test prediction"]
    return [
        *map(problem, check.problems),
        html.P(_tally(check, draft.noun), id="models-tally", className="fw-semibold mb-2"),
        scrolling_table("The model of each task", names, shown),
        dbc.FormText(f"The first {MOST_ROWS} are shown, problems first.") if len(rows) > MOST_ROWS else None,
        _correction(check, draft.noun),
    ]


def _tally(check: ModelCheck, noun: str) -> str:
    working = sum(row.test is not None for row in check.rows)
    failing = sum(row.problem is not None for row in check.rows)
    fitted = len(check.rows) - working - failing
    parts = [f"A working model for {working:,} of {counted(len(check.rows), noun)}"]
    parts += [f"{failing:,} with a problem"] if failing else []
    parts += [f"{fitted:,} to be fitted by mtsim"] if fitted else []
    return "; ".join(parts) + "."


def _way_out(row: TaskModel, stored: dict[str, str], can_fit: bool) -> html.Button | None:
    """A file in a zip cannot be removed alone. A button's id must be its own, and a file may serve several tasks."""
    task = quote(row.task, safe="")
    if row.problem and row.label in stored:
        return row_button("Remove", row.label, {"remove": f"{stored[row.label]}/{task}"})
    return row_button("Fit one instead", f"for {row.task}", {"fit": task}) if row.problem and can_fit else None


def _row(row: TaskModel, way_out: html.Button | None) -> html.Tr:
    if row.problem:
        outcome = row.problem.removeprefix(f"'{row.label}': ") + ("" if row.blocking else " It will be set aside.")
        cells = [html.Td([outcome, way_out], colSpan=2, className="failed")]
    elif row.test:
        actual = "" if row.test.actual is None else f" (observed: {rounded(row.test.actual)})"
        notes = [
            html.Div(str(note), className="objection") for note in row.test.notes if note.code != supplied.ORDER_NOTE
        ]
        prediction = [rounded(row.test.predicted), html.Span(actual, className="muted"), *notes]
        cells = [html.Td(row.test.kind), html.Td(prediction)]
    else:
        cells = [html.Td("mtsim will fit one", colSpan=2, className="muted")]
    return html.Tr([html.Th(row.task, scope="row"), html.Td(row.label or "–"), *cells])


def _correction(check: ModelCheck, noun: str) -> html.Details:
    models = [{"label": "Fit one for me", "value": FIT}, *({"label": name, "value": name} for name in check.labels)]
    tasks = [row.task for row in check.rows]
    controls = [
        labelled(capital(noun), dcc.Dropdown(tasks, id="match-task", placeholder="Choose")),
        labelled("Its model", dcc.Dropdown(models, id="match-model", placeholder="Choose")),
        html.Div(dbc.Button("Use this model", id="match-apply", color="primary", outline=True)),
    ]
    return html.Details(
        [html.Summary("Correct a match by hand"), html.Div(controls, className="fields align-items-end")],
        open=bool(check.problems) or any(row.problem for row in check.rows),
    )
