"""Where a job is."""

from dash import html

from mtsim_app.jobs import Status
from mtsim_core._utils.wording import counted

POLL_MILLISECONDS = 400


def stage_text(status: Status) -> str:
    if status.state == "queued" and status.ahead is not None:
        return f"Waiting for other work to finish: number {status.ahead + 1} in the queue"
    return f"{status.stage}: {status.done:,} of {status.total:,}" if status.total > 1 else f"{status.stage}…"


def duration(seconds: float) -> str:
    if seconds < 60:
        return counted(max(round(seconds), 1), "second")
    return counted(round(seconds / 60), "minute") if seconds < 2 * 3600 else counted(round(seconds / 3600), "hour")


def time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 5:
        return "A few seconds left"
    amount = counted(5 * round(seconds / 5), "second") if seconds < 57.5 else counted(round(seconds / 60), "minute")
    return f"About {amount} left"


def progress_bar(status: Status) -> html.Div:
    """Striped from end to end while there is nothing to count."""
    counting = status.done > 0 and status.total > 1
    percent = round(100 * status.done / status.total) if counting else 100
    bar = html.Div(
        className="progress-bar" + ("" if counting else " progress-bar-striped progress-bar-animated uncounted"),
        style={"width": f"{percent}%"},
    )
    aria = {"aria-label": "Progress"} | ({"aria-valuenow": str(percent)} if counting else {})
    return html.Div(bar, className="progress", role="progressbar", **aria)
