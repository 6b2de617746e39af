"""A line for each follow-up job, which offers it, follows it, and has the view redrawn once it ends."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dash import ClientsideFunction, Dash, Input, State, dcc, html, set_props

from mtsim_app.components.progress import stage_text, time_left
from mtsim_app.config import Config
from mtsim_app.jobs import BORROWING, RESAMPLING, Job, Kind, Status
from mtsim_app.jobs.background import keep_going
from mtsim_app.jobs.follow_ups import follow_up_status, resampling_status, start_follow_up
from mtsim_app.workspace import StudyFolder, UnknownStudyError, Workspace
from mtsim_core._utils.wording import capital, counted
from mtsim_core.errors import MtsimError
from mtsim_core.results.study_data import StudyData

POLL_MILLISECONDS = 1000


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    kind: Kind
    subject: str
    """What it measures."""
    work: str
    verb: str
    found: Callable[[StudyData], object]
    unasked: bool
    """Whether it starts by itself. If not, the first click only goes ahead where the estimate is short."""


STABILITY = FollowUp(
    kind=RESAMPLING, subject="stability", work="Resampling", verb="resample", found=lambda r: r.resamples, unasked=True
)
RELATIONS = FollowUp(
    kind=BORROWING,
    subject="borrowing",
    work="Measuring borrowing",
    verb="measure borrowing",
    found=lambda data: data.borrowing,
    unasked=False,
)


@dataclass(frozen=True)
class Line:
    """`offer` is the text of the button that starts the job."""

    words: str = ""
    offer: str | None = None
    status: Status | None = None

    @property
    def state(self) -> str | None:
        return self.status.state if self.status else None

    @property
    def properties(self) -> dict[str, dict[str, Any]]:
        active = self.status is not None and self.status.active
        return {
            "words": {"children": self.words, "title": self.words, "className": "failed" * (self.state == "failed")},
            "start": {"children": self.offer, "hidden": self.offer is None},
            "cancel": {"hidden": not active},
            "poll": {"disabled": not active},
        }


def describe_status(folder: StudyFolder, follow_up: FollowUp) -> Line:
    data, work, offer = folder.study_data(), follow_up.work, capital(follow_up.verb)
    if follow_up.found(data) is not None:
        return Line()
    if follow_up.kind is BORROWING and not data.columns.targets:
        return Line(f"{work} is unavailable here. It needs a target column, and this study has none.")
    try:
        if follow_up.unasked:
            status = resampling_status(folder, Config.read().resample_seconds)
        else:
            status = follow_up_status(folder, follow_up.kind)
    except MtsimError as error:
        return Line(f"{work} is unavailable here. {error}")
    if status is None:
        return Line(f"{capital(follow_up.subject)} is not measured yet.", offer)
    if status.active:
        return Line(_progress(status, follow_up, data.noun), status=status)
    if status.state == "cancelled":
        return Line(f"{work} was cancelled.", offer, status)
    if status.state == "failed":
        return Line(f"{work} failed. {status.error}", "Try again", status)
    if (seconds := Job(folder, follow_up.kind).result(status).seconds) is None:  # type: ignore[union-attr]
        return Line()
    words = f"Measuring {follow_up.subject} takes about {_duration(seconds)}."
    return Line(words, offer if follow_up.unasked else "Go ahead", status)


def begin(folder: StudyFolder, follow_up: FollowUp) -> None:
    line = describe_status(folder, follow_up)
    if line.offer:  # another tab may have got there first
        agreed = follow_up.unasked or line.state == "done"
        start_follow_up(folder, follow_up.kind, None if agreed else Config.read().resample_seconds)


def _progress(status: Status, follow_up: FollowUp, noun: str) -> str:
    if status.ahead is None and status.total <= 1:
        return f"Getting ready to {follow_up.verb}…"
    by_task = status.stage == "Resampling"
    count = f"Resampling: {status.done:,} of {counted(status.total, noun)}" if by_task else stage_text(status)
    return ". ".join(filter(None, [count, time_left(status.seconds_left)]))


def _duration(seconds: float) -> str:
    if seconds < 60:
        return counted(max(round(seconds), 1), "second")
    return counted(round(seconds / 60), "minute") if seconds < 2 * 3600 else counted(round(seconds / 3600), "hour")


def status_line(folder: StudyFolder, follow_up: FollowUp, button: str = "btn-link") -> html.Div:
    now, name = describe_status(folder, follow_up).properties, follow_up.kind.name
    return html.Div(
        [
            html.Span(id=f"{name}-words", **now["words"]),
            html.Button(id=f"{name}-start", className=f"btn {button} btn-sm", **now["start"]),
            html.Button("Cancel", id=f"{name}-cancel", className="btn btn-link btn-sm", **now["cancel"]),
            dcc.Interval(id=f"{name}-poll", interval=POLL_MILLISECONDS, **now["poll"]),
            dcc.Store(id=f"{name}-ended"),
        ],
        id=name,
    )


def _show(folder: StudyFolder, follow_up: FollowUp) -> None:
    line, name = describe_status(folder, follow_up), follow_up.kind.name
    for part, properties in line.properties.items():
        set_props(f"{name}-{part}", properties)
    if line.status is not None:
        keep_going(Job(folder, follow_up.kind), line.status)
    elif follow_up.found(folder.study_data()) is not None:
        set_props(f"{name}-ended", {"data": time.time()})
        if follow_up.kind is BORROWING:
            set_props("borrowing-exports", {"hidden": False})


def register(app: Dash, workspace: Workspace, follow_up: FollowUp) -> None:
    study, name = State("study-start", "data"), follow_up.kind.name

    @app.callback(Input(f"{name}-poll", "n_intervals"), study, prevent_initial_call=True)
    def poll(_: object, start: dict[str, Any]) -> None:
        try:
            _show(workspace.open(start["study"]), follow_up)
        except UnknownStudyError:
            set_props(f"{name}-poll", {"disabled": True})
            raise

    @app.callback(Input(f"{name}-start", "n_clicks"), study, prevent_initial_call=True)
    def accept(_: object, start: dict[str, Any]) -> None:
        folder = workspace.open(start["study"])
        begin(folder, follow_up)
        _show(folder, follow_up)

    @app.callback(Input(f"{name}-cancel", "n_clicks"), study, prevent_initial_call=True)
    def cancel(_: object, start: dict[str, Any]) -> None:
        folder = workspace.open(start["study"])
        Job(folder, follow_up.kind).cancel()
        _show(folder, follow_up)

    app.clientside_callback(
        ClientsideFunction("followUps", "refresh"), Input(f"{name}-ended", "data"), prevent_initial_call=True
    )
