"""Draws whichever view the address names. It is a plain route, since a Dash callback adds 25 ms to every move."""

from contextlib import suppress
from importlib.resources import files
from typing import Any

import numpy as np
import orjson
from dash import ClientsideFunction, Dash, Input, Output
from flask import Blueprint, Response, request, send_file
from plotly.offline import get_plotlyjs_version

from mtsim_app.components.figure_panel import captions
from mtsim_app.views.study.address import read_address
from mtsim_app.views.study.checks import badge
from mtsim_app.views.study.sidebar import moved_neighbours
from mtsim_app.views.study.tabs import view_named
from mtsim_app.views.study.view_state import Scene, compared
from mtsim_app.workspace import Workspace
from mtsim_app.workspace.visits import load_visits
from mtsim_core._utils.wording import percent
from mtsim_core.errors import MtsimError

ON_EVERY_VIEW = {"checks-badge": badge, "weights-moved": moved_neighbours}
PLOTLY = f"/plotly-{get_plotlyjs_version()}.min.js"
YEAR_SECONDS = 365 * 24 * 3600


def scene_of(
    workspace: Workspace, study_id: str, query: str, held_query: str | None = None, height: int | None = None
) -> Scene:
    folder, held = workspace.view(study_id), None
    record, visits = folder.record(), load_visits(folder) if workspace.is_mine(folder) else None
    if held_query is not None:
        with suppress(MtsimError):  # the slider started from all weights at zero, so there is no order to keep
            held = compared(record, read_address(held_query, record).weights)
    return Scene(record, read_address(query, record), held, height, visits)


def drawn(scene: Scene) -> dict[str, Any]:
    """`parts` holds the children of elements and `figures` the charts, each by its id."""
    view, moving = view_named(scene.address.view), scene.held is not None
    wanted = set(view.live if moving else [*view.parts, *view.charts]) - set(view.lacking(scene))
    parts = {name: part(scene) for name, part in view.parts.items() if name in wanted}
    charts = {name: chart(scene) for name, chart in view.charts.items() if name in wanted}
    if not moving:
        parts = dict.fromkeys(view.late, "") | parts | {name: part(scene) for name, part in ON_EVERY_VIEW.items()}
        for name, chart in charts.items():
            parts |= captions(name, chart)
    figures = {name: chart.for_browser() for name, chart in charts.items()}
    late = bool(view.late) and not moving and scene.record.resamples is not None
    shares = [percent(share).replace("under ", "<").replace("over ", ">") for share in scene.comparison.mean_weights]
    task, other = (scene.record.tasks[place] for place in (scene.task, scene.other))
    return {"parts": parts, "figures": figures, "shares": shares, "task": task, "other": other, "late": late}


def drawn_late(scene: Scene) -> dict[str, Any]:
    return {"parts": {name: part(scene) for name, part in view_named(scene.address.view).late.items()}}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value.to_plotly_json()


def register(app: Dash, routes: Blueprint, workspace: Workspace) -> None:
    @routes.get(PLOTLY)
    def plotly() -> Response:
        return send_file(str(files("plotly") / "package_data" / "plotly.min.js"), max_age=YEAR_SECONDS)

    @routes.post("/study/<study_id>/view")
    def draw(study_id: str) -> Response:
        """A problem leaves the last picture in place."""
        workspace.view(study_id).record()  # a study that is gone is no problem of one picture
        try:
            scene = scene_of(
                workspace,
                study_id,
                request.form["query"],
                request.form.get("held"),
                request.form.get("height", type=int),
            )
            answer = drawn_late(scene) if "late" in request.form else drawn(scene)
        except MtsimError as error:
            answer = {"problem": str(error)}
        return Response(orjson.dumps(answer, default=_plain), mimetype="application/json")

    # Dash makes the first call of a callback only if it has an output.
    app.clientside_callback(
        ClientsideFunction("study", "start"), Output("study", "data-started"), Input("study-start", "data")
    )
    for picker in ("task-picker", "pair-picker", "borrower-picker", "other-picker"):
        function = "pickOther" if picker == "other-picker" else "pickTask"
        app.clientside_callback(
            ClientsideFunction("study", function), Input(picker, "value"), prevent_initial_call=True
        )
