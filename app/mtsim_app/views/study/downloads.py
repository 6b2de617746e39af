"""A study's report and tables as files, under the view and weights that the address names."""

import io

import dash_bootstrap_components as dbc
from dash import html
from flask import Blueprint, Response, abort, request, send_file

from mtsim_app.addresses import study_address
from mtsim_app.views.study.rendering import load_view_state
from mtsim_app.views.study.tabs import VIEWS
from mtsim_app.views.study.view_state import ViewState
from mtsim_app.workspace import StudyFolder, Workspace
from mtsim_core.presentation.exports.borrowing import coefficients_table
from mtsim_core.presentation.exports.csv import csv_text
from mtsim_core.presentation.exports.tables import TABLES, clusters_table
from mtsim_core.presentation.exports.workbook import workbook
from mtsim_core.presentation.report.page import report_html

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
EXPORTS = {
    "distances": "Distances",
    "features": "Distances by feature",
    "curves": "Curves",
    "clusters": "Groups",
    "checks": "Checks",
}


def export_menu(folder: StudyFolder) -> dbc.DropdownMenu:
    data = folder.study_data()
    tables = dict(EXPORTS)
    if data.heterogeneity is not None:
        tables["heterogeneity"] = "Differences by feature"
    if data.pooled is not None:
        tables["membership"] = "Probabilities of groups"
    exports = [
        _item("Report (HTML)", "report.html"),
        _item("Workbook (Excel)", "workbook.xlsx"),
        dbc.DropdownMenuItem(divider=True),
        *(_item(f"{words} (CSV)", f"{name}.csv") for name, words in tables.items()),
        html.Div(
            [
                _item("Borrowing coefficients (CSV)", "coefficients.csv"),
                _item("Gains from borrowing (CSV)", "gains.csv"),
            ],
            id="borrowing-exports",
            hidden=data.borrowing is None,
        ),
        dbc.DropdownMenuItem(divider=True),
        dbc.DropdownMenuItem("Study file", href=study_address(folder.id, "download"), external_link=True),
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
        state = requested(study_id)
        content = workbook(state.comparison, state.address.count, state.address.linkage, state.borrowing.settings)
        return sent(study_id, content, XLSX, "workbook.xlsx")

    @routes.get("/study/<study_id>/export/<name>.csv")
    def export(study_id: str, name: str) -> Response:
        return sent(study_id, _csv(requested(study_id), name), "text/csv", f"{name}.csv")


def _report(state: ViewState) -> str:
    address = state.address
    task = None if address.task is None and address.other is None else state.task
    return report_html(
        state.comparison,
        count=address.count,
        linkage=address.linkage,
        order=address.order,
        task=task,
        other=address.other,
        kappas=state.borrowing.settings,
    )


def _csv(state: ViewState, name: str) -> bytes:
    charts = {chart_name: chart for view in VIEWS for chart_name, chart in view.charts.items()}
    if name == "clusters":
        table = clusters_table(state.comparison, state.address.count, state.address.linkage)
    elif name == "coefficients":
        table = coefficients_table(state.borrowing)
    elif name in TABLES:
        table = TABLES[name](state.comparison)
    elif name in charts:
        table = charts[name](state).table()
    else:
        abort(404)
    # Without a byte-order mark, Excel garbles every name that is not ASCII.
    return csv_text(table).encode("utf-8-sig")
