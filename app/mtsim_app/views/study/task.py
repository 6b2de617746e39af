"""Who is like this one?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.cards import card_frames
from mtsim_app.views.study.tab import Tab
from mtsim_app.views.study.view_state import ViewState
from mtsim_app.views.study.widgets import card, pair_link, picker, switch, table
from mtsim_core._utils.wording import capital, counted, label, percent, rounded
from mtsim_core.analyses.stability.intervals import noise_floors
from mtsim_core.errors import MtsimError
from mtsim_core.pipeline.placing.place import why_not_placeable
from mtsim_core.presentation import charts
from mtsim_core.presentation.sections.detail import TASK
from mtsim_core.presentation.text.sentences import task_sentence, trust_sentence
from mtsim_core.results.naming import name_task
from mtsim_core.results.study_data import StudyData

MOST_LISTED_APART = 30


def layout(data: StudyData) -> list[Any]:
    placing = html.Button(
        f"Place a new {data.noun}",
        className="btn btn-link btn-sm ms-auto",
        hidden=bool(why_not_placeable(data)),
        **{"data-rerun": "place"},
    )
    return [
        html.Div(
            [picker("task-picker", capital(data.noun), data), html.Span(id="task-facts", className="muted"), placing],
            className="choosing",
        ),
        html.P(id="task-headline", className="headline"),
        html.P(id="task-trust", className="trust"),
        html.Div(figure_panel("visits"), id="task-visits"),
        figure_panel("ranking"),
        *card_frames(data, "task"),
        figure_panel("neighbourhood", controls=[switch("Own scale for each plot", "own_scales")]),
        html.Div(id="task-apart"),
    ]


def facts(state: ViewState) -> str:
    data, task = state.data, state.task
    summary = data.summaries[task]
    known = {name: values[task] for name, values in data.attributes.items() if values[task] is not None}
    attributes = [
        f"{name} {rounded(value, 4) if isinstance(value, float) else label(value)}" for name, value in known.items()
    ]
    floor = noise_floors(state.comparison)[task]
    about = [counted(summary.rows, "row"), f"mean {data.target.label} {rounded(data.means[task])}", *attributes[:8]]
    return " · ".join(about + [f"noise floor {rounded(floor, 2)}"] * bool(floor >= 0))


def visits(state: ViewState) -> charts.Chart:
    if state.visits is None:
        raise MtsimError("Visits are shown only in a pooled study, and only to those who may open its set-up.")
    return charts.visits(state.data, state.visits, state.task)


def listed_apart(state: ViewState) -> Any:
    data, comparison, task = state.data, state.comparison, state.task
    apart = [other for other in range(len(data.tasks)) if other != task and not comparison.comparable[task, other]]
    apart = [other for other in apart if not (data.too_few[other] or data.is_new[other])]
    if not apart or data.too_few[task]:
        return None
    rows = [
        [pair_link(data, task, other, data.tasks[other]), percent(comparison.coverage[task, other])]
        for other in apart[:MOST_LISTED_APART]
    ]
    why = (
        f"{capital(counted(len(apart), data.noun))} had under half of the data over the same values as "
        f"{name_task(data, task)}, so nothing is claimed about them."
        + (f" The first {MOST_LISTED_APART} are listed; the CSV above has all." if len(apart) > len(rows) else "")
    )
    return card(
        "Who cannot be compared?", html.P(why), table([capital(data.noun), "Coverage"], rows, className="narrow")
    )


TAB = Tab(
    "task",
    lambda data: capital(data.noun),
    layout,
    sections=[TASK],
    own_figures={"visits": visits},
    pickers=("task-picker",),
    parts={
        "task-facts": facts,
        "task-headline": lambda state: task_sentence(state.comparison, state.task),
        "task-trust": lambda state: trust_sentence(
            state.comparison, state.task, int(state.comparison.ranked(state.task)[0])
        ),
        "task-apart": listed_apart,
    },
    live=("ranking", "neighbourhood", "task-headline"),
    lacking=lambda state: () if state.visits else ("visits",),
)
