"""Draws whichever view the address names. It is a plain route, since a Dash callback adds 25 ms to every move."""

from contextlib import suppress
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output
from flask import Blueprint, Response, request
from plotly.io.json import to_json_plotly

from mtsim_app.components.figure_panel import showing
from mtsim_app.views.study.address import read_address
from mtsim_app.views.study.checks import badge
from mtsim_app.views.study.scene import Scene, compared
from mtsim_app.views.study.sidebar import moved_neighbours
from mtsim_app.views.study.tabs import view_named
from mtsim_app.workspace import Workspace
from mtsim_core import MtsimError
from mtsim_core.study import Record
from mtsim_core.wording import percent

ON_EVERY_VIEW = {"checks-badge": badge, "weights-moved": moved_neighbours}


def scene_of(record: Record, query: str, held_query: str | None = None) -> Scene:
    held = None
    if held_query is not None:
        with suppress(MtsimError):  # the slider started from all weights at zero, so there is no order to keep
            held = compared(record, read_address(held_query, record).weights)
    return Scene(record, read_address(query, record), held)


def drawn(scene: Scene) -> dict[str, Any]:
    """`updates` holds new properties by component."""
    view, moving = view_named(scene.address.view), scene.held is not None
    updates = {name: {"children": part(scene)} for name, part in view.parts.items() if name in view.live or not moving}
    for name, chart in view.charts.items():
        if name in view.live or not moving:
            updates |= showing(name, chart(scene), figure_only=moving)
    if not moving:
        updates |= {name: {"children": part(scene)} for name, part in ON_EVERY_VIEW.items()}
        updates |= {name: {"children": ""} for name in view.late}
    late = bool(view.late) and not moving and scene.record.resamples is not None
    shares = [percent(share).replace("under ", "<").replace("over ", ">") for share in scene.comparison.mean_weights]
    task, other = (scene.record.tasks[place] for place in (scene.task, scene.other))
    return {"updates": updates, "shares": shares, "task": task, "other": other, "late": late}


def drawn_late(scene: Scene) -> dict[str, Any]:
    return {"updates": {name: {"children": part(scene)} for name, part in view_named(scene.address.view).late.items()}}


def register(app: Dash, routes: Blueprint, workspace: Workspace) -> None:
    @routes.post("/study/<study_id>/view")
    def draw(study_id: str) -> Response:
        """A problem leaves the last picture in place."""
        record = workspace.open(study_id).record()
        try:
            scene = scene_of(record, request.form["query"], request.form.get("held"))
            answer = drawn_late(scene) if "late" in request.form else drawn(scene)
        except MtsimError as error:
            answer = {"problem": str(error)}
        return Response(to_json_plotly(answer), mimetype="application/json")

    # Dash makes the first call of a callback only if it has an output.
    app.clientside_callback(
        ClientsideFunction("study", "start"), Output("study", "data-started"), Input("study-start", "data")
    )
    for function, picker in [("pickTask", "task-picker"), ("pickTask", "pair-picker"), ("pickOther", "other-picker")]:
        app.clientside_callback(
            ClientsideFunction("study", function), Input(picker, "value"), prevent_initial_call=True
        )
