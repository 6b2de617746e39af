"""The pages of a finished study."""

from dash import Dash
from flask import Blueprint

from mtsim_app.views.study import derived_studies as successors
from mtsim_app.views.study import downloads, follow_ups, sidebar
from mtsim_app.views.study import rendering as drawing
from mtsim_app.views.study.page import layout
from mtsim_app.workspace import Workspace

__all__ = ["layout", "register"]


def register(app: Dash, workspace: Workspace) -> None:
    routes = Blueprint("study", __name__)
    drawing.register(app, routes, workspace)
    downloads.register(routes, workspace)
    sidebar.register(app, workspace)
    for follow_up in (follow_ups.STABILITY, follow_ups.RELATIONS):
        follow_ups.register(app, workspace, follow_up)
    successors.register(app, workspace)
    app.server.register_blueprint(routes, url_prefix=app.config.routes_pathname_prefix)
