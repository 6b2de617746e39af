"""What does the cohort do, and who is alike?"""

from typing import Any

from dash import html

from mtsim_app.components import figure_panel, prose
from mtsim_app.jobs.derived_studies import sample_window
from mtsim_app.views.study.address import ViewState
from mtsim_app.views.study.groups import stepper
from mtsim_app.views.study.tab import Tab, link, offer, select
from mtsim_app.workspace import StudyFolder
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import rounded
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.distances.analysis import DISTANCES
from mtsim_core.analyses.distances.heatmap import list_orders
from mtsim_core.reporting.registry import Statement, summarise
from mtsim_core.study.result import StudyData


def layout(data: StudyData, frames: list[Any]) -> list[Any]:
    controls = [
        html.Span(id="overview-zoom"),
        select("Order", "order", list_orders(data)),
        html.Div(id="overview-groups", className="stepper"),
    ]
    folds = [frame for frame in frames if isinstance(frame, html.Details)]
    aside = html.Div(frames[: len(frames) - len(folds)], className="aside")
    return [
        html.Dl(id="overview-headline", className="summary"),
        html.Div(id="overview-details"),
        html.Div(
            [figure_panel("heatmap", controls=controls), aside], className="stacked" if data.scores else "with-aside"
        ),
        *folds,
    ]


def sample_tour(folder: StudyFolder, mine: bool) -> html.P | None:
    """Only a sample with an outcome has it."""
    data = folder.study_data()
    if not (mine and folder.setup().table.sample and data.outcome and data.outcome.landmark is None):
        return None
    at = f"{data.outcome.clock} {rounded(data.outcome.halfway, 6)}"
    window = sample_window(folder)
    early = f"by {window[0]} up to {data.outcome.clock} {rounded(window[1])}" if window else f"from {at}"
    offers = {
        "place": f"Place a new {data.noun}",
        "sample_window": f"Compare outcomes {early}",
        "two_periods": f"See whose {data.parts[0].target.name} changed at {at}"
        if data.scores
        else f"See who changed at {at}",
    }
    buttons = [
        html.Button(words, className="btn btn-link btn-sm", **{"data-rerun": key}) for key, words in offers.items()
    ]
    return html.P(["Try next:", *buttons], id="sample-tour", className="muted m-0")


@memoize
def _statements(state: ViewState, quick: bool) -> list[Statement]:
    return summarise(state, quick=quick)


def headline(state: ViewState, *, quick: bool = False) -> list[Any]:
    """The line that says that no signal is left stands out, with its remedy."""
    silence, parts = no_signal(state.comparison), list[Any]()
    for each in (each for each in _statements(state, quick) if each.words):
        words = html.Dd(prose(each.words))
        if silence and silence.message in each.words:
            words = html.Dd([html.Span(words.children), *offer(state, silence)], className="silence")
        parts += [html.Dt(each.topic), words]
    return parts


def details(state: ViewState) -> html.Details | str:
    statements = [each for each in _statements(state, True) if each.details]
    parts = [part for each in statements for part in (html.Dt(each.topic), html.Dd(prose(each.details)))]
    return html.Details([html.Summary("More on these findings"), html.Dl(parts, className="summary")]) if parts else ""


TAB = Tab(
    "overview",
    lambda data: "Overview",
    layout,
    laid_out=[DISTANCES],
    above_the_heatmap=380,
    parts={
        "overview-headline": lambda state: headline(state, quick=True),
        "overview-details": details,
        "overview-groups": stepper,
        "overview-zoom": lambda state: state.zoom and link("Zoom out", zoom=""),
    },
    late={"overview-headline": headline},
    live=("heatmap",),
    coarse_first=("heatmap",),
    lead=sample_tour,
)
