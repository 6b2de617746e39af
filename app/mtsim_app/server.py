"""The web application."""

from importlib.resources import files

from dash import Dash
from flask import Flask

from mtsim_app import access, failures, routes
from mtsim_app.components.shell import shell
from mtsim_app.config import Config
from mtsim_app.jobs import background
from mtsim_app.views import placing, router, running, saved, setup, start, study
from mtsim_app.workspace import Workspace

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
    workspace = Workspace(config.data_dir, access.visitor, config.retention_days)
    workspace.sweep()
    app = Dash(
        __name__,
        server=Flask(__name__, static_folder=None, template_folder="access"),  # type: ignore[arg-type]
        url_base_pathname=config.prefix,
        title="mtsim",
        update_title=None,
        assets_folder=str(files("mtsim_app.assets")),
        # Dash links sheets in the order of their names, and Bootstrap must come first.
        assets_ignore=r"bootstrap\.min\.css",
        suppress_callback_exceptions=True,
        background_callback_manager=background.SupervisorManager(
            background.ForgivingCache(workspace.path / "callbacks")
        ),
        on_error=failures.of_a_callback,
        shared_storage=None,
        enable_mcp=False,
    )
    app.enable_dev_tools(debug=False, dev_tools_disable_version_check=True)
    app.index_string = PAGE.replace("LOGO", app.get_asset_url("logo.svg")).replace(
        "BOOTSTRAP", app.get_asset_url("bootstrap.min.css")
    )
    app.layout = lambda: shell(access.user(), can_sign_out=config.sign_in == "password")
    app.server.register_error_handler(Exception, failures.of_a_route)
    routes.register(app, workspace)
    background.register(app, workspace, config.max_jobs)
    for view in (router, start, saved, setup, placing, running, study):
        view.register(app, workspace)
    password = access.SharedPassword(config, workspace.path) if config.sign_in == "password" else None
    app.server.extensions["password"] = password
    access.register(app, config, workspace, password)
    return app
