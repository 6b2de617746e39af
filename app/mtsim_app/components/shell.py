"""What stands around every page, and how a callback reaches it."""

import time

import dash_bootstrap_components as dbc
from dash import dcc, get_asset_url, get_relative_path, html, set_props

from mtsim_app.addresses import start_address


def shell(user: str | None, *, can_sign_out: bool) -> html.Div:
    leave = html.Form(html.Button("Sign out"), action=get_relative_path("/sign-out"), method="POST")
    links = [dcc.Link("All studies", href=start_address()), user and html.Span(user), leave if can_sign_out else None]
    brand = [html.Img(src=get_asset_url("logo.svg"), alt="", width=22, height=22), "mtsim"]
    return html.Div(
        [
            dcc.Location(id="address", refresh="callback-nav"),
            dcc.Store(id="redraw"),
            dcc.Store(id="shown-page"),
            dcc.Store(id="kick"),
            html.Div([skip_link("the content", "#views, #page"), skip_link("the weights", "#weights")]),
            html.Header(
                [
                    dcc.Link(brand, href=start_address(), className="brand"),
                    html.Span("Who is alike, why, and whether to trust it", className="tagline"),
                    html.Nav(links, **{"aria-label": "Site"}),
                ],
                className="top-bar",
            ),
            html.Main(waiting("Loading…"), id="page", tabIndex=-1),
            dbc.Toast(id="notice", header="That did not work", is_open=False, dismissable=True, className="notice"),
        ]
    )


def skip_link(words: str, goals: str) -> html.Button:
    """assets/shell.js moves the focus to the innermost of the `goals`. A hash in the address would reach the router."""
    return html.Button(f"Skip to {words}", className="skip", **{"data-skip": goals})


def waiting(text: str) -> html.Div:
    return html.Div([html.Span(className="spinner-border"), text], className="waiting", role="status")


def message_page(title: str, text: str) -> html.Div:
    back = dcc.Link("Back to all studies", href=start_address(), className="btn btn-primary")
    return html.Div([html.H1(title), html.P(text), back], className="card centre-card")


def notify(text: str) -> None:
    set_props("notice", {"children": text, "is_open": True})


def clear_notice() -> None:
    set_props("notice", {"is_open": False})


def go_to(address: str) -> None:
    set_props("address", {"href": address})


def redraw() -> None:
    """Build the page at the present address afresh."""
    set_props("redraw", {"data": time.time()})
