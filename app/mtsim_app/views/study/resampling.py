"""One line beside the tabs, which follows the resampling and has the view redrawn once it ends."""

import time
from dataclasses import dataclass
from typing import Any

from dash import ClientsideFunction, Dash, Input, State, dcc, html, set_props

from mtsim_app.components.progress import stage_text, time_left
from mtsim_app.config import Config
from mtsim_app.jobs import RESAMPLING, Job, Status
from mtsim_app.jobs.background import keep_going
from mtsim_app.jobs.resampling import resampling_status, start_resampling
from mtsim_app.workspace import StudyFolder, UnknownStudyError, Workspace
from mtsim_core import MtsimError
from mtsim_core.wording import counted

POLL_MILLISECONDS = 1000


@dataclass(frozen=True)
class Line:
    """`offer` is the text of the button that starts the job."""

    words: str = ""
    offer: str | None = None
    status: Status | None = None

    @property
    def properties(self) -> dict[str, dict[str, Any]]:
        active = self.status is not None and self.status.active
        failed = self.status is not None and self.status.state == "failed"
        return {
            "resampling-words": {"children": self.words, "title": self.words, "className": "failed" if failed else ""},
            "resampling-start": {"children": self.offer, "hidden": self.offer is None},
            "resampling-cancel": {"hidden": not active},
            "resampling-poll": {"disabled": not active},
        }


def line_of(folder: StudyFolder) -> Line:
    if folder.record().resamples is not None:
        return Line()
    try:
        status = resampling_status(folder, Config.read().resample_seconds)
    except MtsimError as error:
        return Line(f"Resampling is unavailable here. {error}")
    if status is None:
        return Line("Stability is not measured yet.", "Resample")
    if status.active:
        return Line(_progress(status, folder.about().noun), status=status)
    if status.state == "cancelled":
        return Line("Resampling was cancelled.", "Resample", status)
    if status.state == "failed":
        return Line(f"Resampling failed. {status.error}", "Try again", status)
    if (seconds := Job(folder, RESAMPLING).result(status).seconds) is None:  # type: ignore[union-attr]
        return Line()
    return Line(f"Measuring stability takes about {_duration(seconds)}.", "Resample", status)


def _progress(status: Status, noun: str) -> str:
    if status.stage != "Resampling":
        return stage_text(status) if status.ahead is not None or status.total > 1 else "Getting ready to resample…"
    count = f"Resampling: {status.done:,} of {counted(status.total, noun)}"
    return ". ".join(filter(None, [count, time_left(status.seconds_left)]))


def _duration(seconds: float) -> str:
    if seconds < 60:
        return counted(max(round(seconds), 1), "second")
    return counted(round(seconds / 60), "minute") if seconds < 2 * 3600 else counted(round(seconds / 3600), "hour")


def status_line(folder: StudyFolder) -> html.Div:
    now, button = line_of(folder).properties, "btn btn-link btn-sm"
    return html.Div(
        [
            html.Span(id="resampling-words", **now["resampling-words"]),
            html.Button(id="resampling-start", className=button, **now["resampling-start"]),
            html.Button("Cancel", id="resampling-cancel", className=button, **now["resampling-cancel"]),
            dcc.Interval(id="resampling-poll", interval=POLL_MILLISECONDS, **now["resampling-poll"]),
            dcc.Store(id="resampling-ended"),
        ],
        id="resampling",
    )


def _show(folder: StudyFolder) -> None:
    line = line_of(folder)
    for name, properties in line.properties.items():
        set_props(name, properties)
    if line.status is not None:
        keep_going(Job(folder, RESAMPLING), line.status)
    elif folder.record().resamples is not None:
        set_props("resampling-ended", {"data": time.time()})


def register(app: Dash, workspace: Workspace) -> None:
    study = State("study-start", "data")

    @app.callback(Input("resampling-poll", "n_intervals"), study, prevent_initial_call=True)
    def poll(_: object, start: dict[str, Any]) -> None:
        try:
            _show(workspace.open(start["study"]))
        except UnknownStudyError:
            set_props("resampling-poll", {"disabled": True})
            raise

    @app.callback(Input("resampling-start", "n_clicks"), study, prevent_initial_call=True)
    def begin(_: object, start: dict[str, Any]) -> None:
        folder = workspace.open(start["study"])
        # Another tab may have got there first.
        if line_of(folder).offer:
            start_resampling(folder)
        _show(folder)

    @app.callback(Input("resampling-cancel", "n_clicks"), study, prevent_initial_call=True)
    def cancel(_: object, start: dict[str, Any]) -> None:
        folder = workspace.open(start["study"])
        Job(folder, RESAMPLING).cancel()
        _show(folder)

    app.clientside_callback(
        ClientsideFunction("followUps", "refresh"), Input("resampling-ended", "data"), prevent_initial_call=True
    )
