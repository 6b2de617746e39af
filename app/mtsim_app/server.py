"""The web application."""

import logging
from importlib.resources import files

from dash import Dash
from diskcache import Cache

from mtsim_app import routes
from mtsim_app.components.shell import notify, shell
from mtsim_app.config import Config
from mtsim_app.jobs import background
from mtsim_app.views import router, running, saved, setup, start, study
from mtsim_app.workspace import Workspace
from mtsim_core import MtsimError

PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
{%metas%}<title>{%title%}</title>
<link rel="icon" type="image/svg+xml" href="LOGO">
<link rel="stylesheet" href="BOOTSTRAP">
{%css%}
</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""


def create_app(config: Config) -> Dash:
    workspace = Workspace(config.data_dir)
    workspace.sweep()
    app = Dash(
        __name__,
        title="mtsim",
        update_title=None,
        assets_folder=str(files("mtsim_app.assets")),
        # Dash links sheets in the order of their names, and Bootstrap must come first.
        assets_ignore=r"bootstrap\.min\.css",
        suppress_callback_exceptions=True,
        background_callback_manager=background.SupervisorManager(Cache(workspace.path / "callbacks")),
        on_error=_report,
        shared_storage=None,
        enable_mcp=False,
    )
    app.enable_dev_tools(debug=False, dev_tools_disable_version_check=True)
    app.index_string = PAGE.replace("LOGO", app.get_asset_url("logo.svg")).replace(
        "BOOTSTRAP", app.get_asset_url("bootstrap.min.css")
    )
    app.layout = shell()
    routes.register(app, workspace)
    background.register(app, workspace, config.max_jobs)
    for view in (router, start, saved, setup, running, study):
        view.register(app, workspace)
    return app


def _report(error: Exception) -> None:
    """Whatever a callback raises ends here, and leaves the page as it was."""
    if isinstance(error, MtsimError):
        notify(str(error))
    else:
        logging.getLogger(__name__).error("A callback failed", exc_info=error)
        notify("Something went wrong in mtsim. Your studies are as they were; the server's log has the details.")
