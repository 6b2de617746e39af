"""A place to drop or choose files. assets/upload.js streams them to `address`, and then sets the store of this id."""

from dash import dcc, html

from mtsim_core.limits import Limits


def drop_zone(name: str, address: str, *, button: str, hint: str, several: bool = True, adds: bool = False) -> html.Div:
    """A drop begins a new set of files, unless the zone `adds` to the present one."""
    zone = html.Div(
        [
            html.Button(button, type="button", className="btn btn-outline-primary drop-choose"),
            html.Span(hint, className="muted"),
            # Dash leaves this one empty, for the script to fill.
            html.Div(className="drop-report", role="status"),
        ],
        id=f"{name}-zone",
        className="drop-zone",
        **{
            "data-address": address,
            "data-store": name,
            "data-several": "yes" if several else "",
            "data-adds": "yes" if adds else "",
            "data-limit-mb": str(Limits.read().max_upload_mb),
        },
    )
    return html.Div([zone, dcc.Store(id=name)])
