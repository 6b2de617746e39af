"""Who gets in. Every request passes `gate`, and every answer `headers`."""

from dash import Dash

from mtsim_app.access import headers, sign_in
from mtsim_app.access.gate import Gate, user, visitor
from mtsim_app.access.password import SharedPassword
from mtsim_app.config import Config
from mtsim_app.workspace import Workspace

__all__ = ["SharedPassword", "register", "user", "visitor"]


def register(app: Dash, config: Config, workspace: Workspace, password: SharedPassword | None) -> None:
    """Call it last, since the content security policy lists the scripts that the app has by then."""
    app.server.before_request(Gate(config).admit)
    headers.register(app, config)
    if password is not None:
        sign_in.register(app, config, workspace, password)
