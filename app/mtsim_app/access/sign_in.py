"""The page that asks for the shared password. It is plain HTML, since Dash itself lies behind it."""

import math
import re
from datetime import timedelta

from dash import Dash
from flask import Response, redirect, render_template, request, session
from werkzeug import Response as AnyResponse

from mtsim_app.access.gate import visitor
from mtsim_app.access.password import SharedPassword
from mtsim_app.access.throttle import Throttle
from mtsim_app.config import Config
from mtsim_app.workspace import Workspace
from mtsim_core._utils.wording import counted

MOST_BYTES_OF_A_FORM = 10_000


def register(app: Dash, config: Config, workspace: Workspace, password: SharedPassword) -> None:
    server, throttle = app.server, Throttle(workspace.path / "sign-in.lock")
    server.config.update(
        SECRET_KEY=password.session_key,
        SESSION_COOKIE_NAME="mtsim",
        SESSION_COOKIE_PATH=config.prefix,
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=config.encrypted,
        PERMANENT_SESSION_LIFETIME=timedelta(hours=config.session_hours),
    )

    def form(status: int = 200, problem: str | None = None) -> Response:
        return Response(render_template("sign_in.html", asset=app.get_asset_url, problem=problem), status)

    @server.route(f"{config.prefix}sign-in", methods=["GET", "POST"])
    def sign_in() -> AnyResponse:
        if request.method != "POST":
            return form()
        request.max_content_length = MOST_BYTES_OF_A_FORM
        if wait := math.ceil(throttle.charge(visitor().address)):
            refusal = form(429, f"Too many wrong passwords. Try again in {counted(wait, 'second')}.")
            refusal.headers["Retry-After"] = str(wait)
            return refusal
        if not password.matches(request.form.get("password", "")):
            workspace.note("wrong password")
            return form(401, "That is not the password.")
        throttle.refund(visitor().address)
        session["signed_in"] = True
        workspace.note("signed in")
        wanted = request.args.get("next", "")
        is_ours = re.fullmatch(rf"{config.prefix}study/[!-~]*", wanted)
        return redirect(wanted if is_ours else config.prefix, 303)

    @server.post(f"{config.prefix}sign-out")
    def sign_out() -> AnyResponse:
        session.clear()
        return redirect(f"{config.prefix}sign-in", 303)
