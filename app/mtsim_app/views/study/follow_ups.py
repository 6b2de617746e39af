"""Work that follows from a finished study: its follow-up jobs, and new studies that start from it."""

import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from dash import ClientsideFunction, Dash, Input, State, dcc, html, set_props

from mtsim_app.addresses import study_address
from mtsim_app.components import duration, go_to, prose, stage_text, time_left
from mtsim_app.config import Config
from mtsim_app.jobs import Job, Status
from mtsim_app.jobs.background import keep_going
from mtsim_app.jobs.derived_studies import OFFERS
from mtsim_app.jobs.job import automatic_status, follow_up_status, start_follow_up
from mtsim_app.jobs.kinds import follow_up_kind
from mtsim_app.views.study.address import make_state, read_address
from mtsim_app.workspace import StudyFolder, UnknownStudyError, Workspace
from mtsim_core._utils.wording import capital, counted
from mtsim_core.analyses.updates.analysis import Changes
from mtsim_core.analyses.updates.opening import Opening, as_seen, opening_of
from mtsim_core.errors import MtsimError
from mtsim_core.study.analysis import FollowUp, analyses, follow_ups
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.result import StudyData

POLL_MILLISECONDS = 1000
OPENS_ON = {"first_window": "?view=groups", "sample_window": "?view=groups", "place": "?view=task", "update": "/setup"}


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
            "words": {"children": prose(self.words), "className": "failed" * (self.state == "failed")},
            "start": {"children": self.offer, "hidden": self.offer is None},
            "cancel": {"hidden": not active},
            "poll": {"disabled": not active},
        }


def describe_status(folder: StudyFolder, name: str) -> Line:
    follow_up = follow_ups()[name]
    data, work, offer = folder.study_data(), follow_up.work, capital(follow_up.verb)
    if name in data.results or not analyses()[name].applies(data):
        return Line()
    if follow_up.needs_target and not data.columns.targets:
        return Line(f"{work} is unavailable here. It needs a target column, and this study has none.")
    if reason := analyses()[name].obstacle(data):
        return Line(f"{work} is unavailable here. {reason}")
    try:
        if follow_up.automatic:
            status = automatic_status(folder, follow_up_kind(name), Config.read().resample_seconds)
        else:
            status = follow_up_status(folder, follow_up_kind(name))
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
    if (seconds := Job(folder, follow_up_kind(name)).result(status).seconds) is None:  # type: ignore[union-attr]
        return Line()
    words = f"Measuring {follow_up.subject} takes about {duration(seconds)}."
    return Line(words, offer if follow_up.automatic else "Go ahead", status)


def begin(folder: StudyFolder, name: str) -> None:
    line = describe_status(folder, name)
    if line.offer:  # another tab may have got there first
        agreed = follow_ups()[name].automatic or line.state == "done"
        start_follow_up(folder, follow_up_kind(name), None if agreed else Config.read().resample_seconds)


def _progress(status: Status, follow_up: FollowUp, noun: str) -> str:
    if status.ahead is None and status.total <= 1:
        return f"Getting ready to {follow_up.verb}…"
    by_task = status.stage == follow_up.work
    count = f"{follow_up.work}: {status.done:,} of {counted(status.total, noun)}" if by_task else stage_text(status)
    return ". ".join(filter(None, [count, time_left(status.seconds_left)]))


def status_line(folder: StudyFolder, name: str, button: str = "btn-link") -> html.Div:
    now, job = describe_status(folder, name).properties, follow_ups()[name].job
    return html.Div(
        [
            html.Span(id=f"{job}-words", **now["words"]),
            html.Button(id=f"{job}-start", className=f"btn {button} btn-sm", **now["start"]),
            html.Button("Cancel", id=f"{job}-cancel", className="btn btn-link btn-sm", **now["cancel"]),
            dcc.Interval(id=f"{job}-poll", interval=POLL_MILLISECONDS, **now["poll"]),
            dcc.Store(id=f"{job}-ended"),
        ],
        id=job,
    )


def _show(folder: StudyFolder, name: str) -> None:
    line, job = describe_status(folder, name), follow_ups()[name].job
    for part, properties in line.properties.items():
        set_props(f"{job}-{part}", properties)
    if line.status is not None:
        keep_going(Job(folder, follow_up_kind(name)), line.status)
    elif name in folder.study_data().results:
        set_props(f"{job}-ended", {"data": time.time()})
        set_props(f"{job}-exports", {"hidden": False})


def register(app: Dash, workspace: Workspace, name: str) -> None:
    study, job = State("study-start", "data"), follow_ups()[name].job

    @app.callback(Input(f"{job}-poll", "n_intervals"), study, prevent_initial_call=True)
    def poll(_: object, start: dict[str, Any]) -> None:
        try:
            _show(workspace.open(start["study"]), name)
        except UnknownStudyError:
            set_props(f"{job}-poll", {"disabled": True})
            raise

    @app.callback(Input(f"{job}-start", "n_clicks"), study, prevent_initial_call=True)
    def accept(_: object, start: dict[str, Any]) -> None:
        folder = workspace.open(start["study"])
        begin(folder, name)
        _show(folder, name)

    @app.callback(Input(f"{job}-cancel", "n_clicks"), study, prevent_initial_call=True)
    def cancel(_: object, start: dict[str, Any]) -> None:
        folder = workspace.open(start["study"])
        Job(folder, follow_up_kind(name)).cancel()
        _show(folder, name)

    app.clientside_callback(
        ClientsideFunction("followUps", "refresh"), Input(f"{job}-ended", "data"), prevent_initial_call=True
    )


def update_button() -> html.Button:
    words, look = "Update with new data", "btn btn-outline-secondary btn-sm"
    return html.Button(words, id="study-update", className=look, **{"data-rerun": "update"})


def setup_link(folder: StudyFolder) -> dcc.Link | None:
    setup = folder.setup()
    words = "Correct the visits" if setup.placing else "Set-up"
    link = dcc.Link(words, href=study_address(folder.id, "setup"), className="btn btn-outline-secondary btn-sm")
    return link if setup.table or setup.placing else None


def opening_query(data: StudyData) -> str:
    """The part of an address that stands for the groups and kappas that the study opens with."""
    opening, usual = opening_of(data), Opening()
    chosen = {key: value for key, value in vars(opening).items() if value != getattr(usual, key) and key != "borrowing"}
    return urlencode(chosen | opening.borrowing)


def changes_notice(data: StudyData) -> html.Details | None:
    if (changes := data.result(Changes)) is None:
        return None
    lines = [html.Li(prose(line)) for line in changes.details()]
    basis = html.P(
        "Under the weights and groups that each study opens with. Groups go by this study's numbers.", className="muted"
    )
    summary = html.Summary(prose(changes.summary(data.noun)))
    doubtful = changes.shortened or changes.set_aside or changes.outside_window
    return html.Details([summary, html.Ul(lines), basis], id="study-changes", className="warning" if doubtful else "")


def register_derived(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("study-rerun", "data"), State("study-start", "data"), prevent_initial_call=True)
    def rerun(request: dict[str, Any], start: dict[str, Any]) -> None:
        folder, offer = workspace.open(start["study"]), request["offer"]
        data = folder.study_data()
        seen = as_seen(make_state(data, read_address(request["query"], data)))
        derived = OFFERS[offer](workspace, folder, Comparison(seen, seen.weights))
        go_to(study_address(derived.id) + OPENS_ON.get(offer, ""))
