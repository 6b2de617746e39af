"""The pages of a finished study."""

from dash import Dash

from mtsim_app.views.study import downloads, drawing, sidebar
from mtsim_app.views.study.page import layout
from mtsim_app.workspace import Workspace

__all__ = ["layout", "register"]


def register(app: Dash, workspace: Workspace) -> None:
    for part in (drawing, sidebar, downloads):
        part.register(app, workspace)
