"""What every answer tells the browser not to do."""

from dash import Dash
from flask import Response, request

from mtsim_app.config import Config

POLICY = (
    "default-src 'self'; script-src 'self' {scripts}; "
    # Plotly and Dash style their elements inline, and figures are saved through data and blob addresses.
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
STATIC = (".js", ".css", ".svg", ".ico")


def register(app: Dash, config: Config) -> None:
    always = {
        "Content-Security-Policy": POLICY.format(scripts=" ".join(app.csp_hashes())),
        "X-Content-Type-Options": "nosniff",
        "Cross-Origin-Opener-Policy": "same-origin" if config.encrypted or config.only_this_machine else None,
        # A study's address names its tasks and features. With no-referrer, forms would lose their Origin as well.
        "Referrer-Policy": "same-origin",
    }

    @app.server.after_request
    def add(response: Response) -> Response:
        response.headers.update({name: value for name, value in always.items() if value})
        if not request.path.endswith(STATIC):
            response.headers["Cache-Control"] = "no-store"  # ward computers are shared
        return response
