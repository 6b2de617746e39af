"""The one callback that draws whichever view the address names."""

from contextlib import suppress
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, set_props

from mtsim_app.components.figure_panel import showing
from mtsim_app.views.study.address import read_address
from mtsim_app.views.study.scene import Scene, compared
from mtsim_app.views.study.tabs import view_named
from mtsim_app.workspace import Workspace
from mtsim_core import MtsimError
from mtsim_core.study import Record
from mtsim_core.wording import percent

Updates = dict[str, dict[str, Any]]


def scene_of(record: Record, query: str, held_query: str | None = None) -> Scene:
    held = None
    if held_query is not None:
        with suppress(MtsimError):  # the slider started from all weights at zero, so there is no order to keep
            held = compared(record, read_address(held_query, record).weights)
    return Scene(record, read_address(query, record), held)


def drawn(scene: Scene) -> Updates:
    view, moving = view_named(scene.address.view), scene.held is not None
    updates: Updates = {}
    for name, chart in view.charts.items():
        if name in view.live or not moving:
            updates |= showing(name, chart(scene), figure_only=moving)
    return updates | {
        name: {"children": part(scene)} for name, part in view.parts.items() if name in view.live or not moving
    }


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(Output("study-answer", "data"), Input("study-request", "data"), prevent_initial_call=True)
    def draw(request: dict[str, Any]) -> dict[str, Any]:
        """A problem leaves the last picture in place."""
        try:
            scene = scene_of(workspace.open(request["study"]).record(), request["query"], request.get("held"))
            updates = drawn(scene)
        except MtsimError as error:
            return {"number": request["number"], "problem": str(error)}
        for component, properties in updates.items():
            set_props(component, properties)
        return {
            "number": request["number"],
            "task": scene.record.tasks[scene.task],
            "other": scene.record.tasks[scene.other],
            "shares": [
                percent(share).replace("under ", "<").replace("over ", ">") for share in scene.comparison.mean_weights
            ],
        }

    # Dash makes the first call of a callback only if it has an output.
    app.clientside_callback(
        ClientsideFunction("study", "start"), Output("study", "data-started"), Input("study-start", "data")
    )
    for function, source in [
        ("answered", Input("study-answer", "data")),
        ("pickTask", Input("task-picker", "value")),
        ("pickTask", Input("pair-picker", "value")),
        ("pickOther", Input("other-picker", "value")),
    ]:
        app.clientside_callback(ClientsideFunction("study", function), source, prevent_initial_call=True)
