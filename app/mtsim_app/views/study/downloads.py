"""A study's report and tables as files, under the view and weights that the address names."""

import io
from dataclasses import replace

import dash_bootstrap_components as dbc
from dash import html
from flask import Blueprint, Response, abort, request, send_file

from mtsim_app.routes import send_study
from mtsim_app.views.study.rendering import load_view_state
from mtsim_app.views.study.tabs import TABS
from mtsim_app.views.study.view_state import ViewState
from mtsim_app.workspace import StudyFolder, Workspace
from mtsim_core.follow_ups import FOLLOW_UPS
from mtsim_core.presentation.csv import csv_text
from mtsim_core.presentation.report.page import report_html
from mtsim_core.presentation.sections.registry import FIGURES, TABLES
from mtsim_core.presentation.workbook import workbook

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def export_menu(folder: StudyFolder) -> dbc.DropdownMenu:
    data = folder.study_data()

    items = [(table, _item(f"{table.label} (CSV)", f"{name}.csv")) for name, table in TABLES.items()]
    # A follow-up's tables are shown as soon as it ends.
    later = [
        html.Div(
            [item for table, item in items if table.needs == name],
            id=f"{each.job}-exports",
            hidden=getattr(data, name) is None,
        )
        for name, each in FOLLOW_UPS.items()
    ]
    exports = [
        _item("Report (HTML)", "report.html"),
        _item("Workbook (Excel)", "workbook.xlsx"),
        dbc.DropdownMenuItem(divider=True),
        *(item for table, item in items if table.exists_in(data) and table.needs not in FOLLOW_UPS),
        *later,
        dbc.DropdownMenuItem(divider=True),
        _item("Study file", "study.mtsim"),
    ]
    return dbc.DropdownMenu(exports, label="Export", size="sm", align_end=True, id="export-menu")


def _item(words: str, file_name: str) -> html.Div:
    """A menu item closes its menu, but takes no data attribute of its own."""
    return html.Div(dbc.DropdownMenuItem(words), **{"data-export": file_name})


def register(routes: Blueprint, workspace: Workspace) -> None:
    def requested(study_id: str) -> ViewState:
        return load_view_state(workspace, study_id, request.query_string.decode(errors="replace"))

    def sent(study_id: str, content: bytes, kind: str, name: str) -> Response:
        workspace.note("exported", workspace.view(study_id), what=name)
        return send_file(io.BytesIO(content), kind, as_attachment=True, download_name=name)

    @routes.get("/study/<study_id>/export/report.html")
    def export_report(study_id: str) -> Response:
        return sent(study_id, _report(requested(study_id)).encode(), "text/html", "report.html")

    @routes.get("/study/<study_id>/export/workbook.xlsx")
    def export_workbook(study_id: str) -> Response:
        return sent(study_id, workbook(requested(study_id)), XLSX, "workbook.xlsx")

    @routes.get("/study/<study_id>/export/study.mtsim")
    def export_study(study_id: str) -> Response:
        return send_study(study_id, requested(study_id).comparison.weights)

    @routes.get("/study/<study_id>/export/<name>.csv")
    def export(study_id: str, name: str) -> Response:
        return sent(study_id, _csv(requested(study_id), name), "text/csv", f"{name}.csv")


def _report(state: ViewState) -> str:
    unchosen = state.address.task is None and state.address.other is None
    task = None if unchosen else state.task
    return report_html(replace(state, chosen_task=task, chosen_page=0, own_scales=False, coupled=False, zoom=None))


def _csv(state: ViewState, name: str) -> bytes:
    figures = {figure.name: figure.draw for figure in FIGURES.values()} | {
        own: draw for tab in TABS for own, draw in tab.own_figures.items()
    }
    if name in TABLES:
        table = TABLES[name].build(state)
    elif name in figures:
        table = figures[name](state).table()
    else:
        abort(404)
    # Without a byte-order mark, Excel garbles every name that is not ASCII.
    return csv_text(table).encode("utf-8-sig")
