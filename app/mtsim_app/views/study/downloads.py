"""A study's tables as files, under the view and weights that the address names."""

import io

import dash_bootstrap_components as dbc
from dash import html
from flask import Blueprint, Response, abort, request, send_file

from mtsim_app.addresses import study_address
from mtsim_app.views.study.drawing import scene_of
from mtsim_app.views.study.scene import Scene
from mtsim_app.views.study.tabs import VIEWS
from mtsim_app.workspace import StudyFolder, Workspace
from mtsim_core.exports import TABLES, clusters_table, csv_text

EXPORTS = {
    "distances": "Distances",
    "features": "Distances by feature",
    "curves": "Curves",
    "clusters": "Groups",
    "checks": "Checks",
}


def export_menu(folder: StudyFolder) -> dbc.DropdownMenu:
    exports = [
        *(
            html.Button(f"{words} (CSV)", className="dropdown-item", **{"data-export": f"{name}.csv"})
            for name, words in EXPORTS.items()
        ),
        dbc.DropdownMenuItem(divider=True),
        dbc.DropdownMenuItem("Study file", href=study_address(folder.id, "download"), external_link=True),
    ]
    return dbc.DropdownMenu(exports, label="Export", size="sm", align_end=True, id="export-menu")


def register(routes: Blueprint, workspace: Workspace) -> None:
    @routes.get("/study/<study_id>/export/<name>.csv")
    def export(study_id: str, name: str) -> Response:
        return _csv(scene_of(workspace.open(study_id).record(), request.query_string.decode(errors="replace")), name)


def _csv(scene: Scene, name: str) -> Response:
    charts = {chart_name: chart for view in VIEWS for chart_name, chart in view.charts.items()}
    if name == "clusters":
        table = clusters_table(scene.comparison, scene.address.count, scene.address.linkage)
    elif name in TABLES:
        table = TABLES[name](scene.comparison)
    elif name in charts:
        table = charts[name](scene).table()
    else:
        abort(404)
    # Without a byte-order mark, Excel garbles every name that is not ASCII.
    return send_file(
        io.BytesIO(csv_text(table).encode("utf-8-sig")), "text/csv", as_attachment=True, download_name=f"{name}.csv"
    )
