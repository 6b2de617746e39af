"""The tab on all tasks as a list, and on the one that is chosen there."""

from collections.abc import Callable
from functools import partial
from itertools import compress, zip_longest
from typing import Any

import numpy as np
from dash import html

from mtsim_app.components import figure_panel, prose
from mtsim_app.views.study.address import ViewState
from mtsim_app.views.study.tab import Tab, card, fold, pair_link, picker, switch, table
from mtsim_app.views.study.task_list import flags, task_list
from mtsim_core._utils.wording import capital, counted, label, percent, rounded
from mtsim_core.analyses.distances.analysis import TASK
from mtsim_core.analyses.distances.sentences import standing_sentence
from mtsim_core.analyses.forecasts.chart import course_chart, has_course
from mtsim_core.analyses.forecasts.fan import forecast_sentence
from mtsim_core.analyses.forecasts.result import is_tested
from mtsim_core.analyses.placing.new_tasks import task_window_sentence
from mtsim_core.analyses.rates.task import rate_sentence, visits_sentence
from mtsim_core.reporting.charts import Chart
from mtsim_core.study.naming import how_known, name_task
from mtsim_core.study.placing import why_not_placeable
from mtsim_core.study.result import StudyData

MOST_LISTED_APART, MOST_ATTRIBUTES = 30, 8


def layout(data: StudyData, frames: list[Any]) -> list[Any]:
    placing = html.Button(
        f"Place a new {data.plain_noun}",
        className="btn btn-link btn-sm ms-auto",
        hidden=bool(why_not_placeable(data)),
        **{"data-rerun": "place"},
    )
    search = picker("task-picker", f"Find a {data.noun}", data, searches=True)
    printing = html.Button("Print", className="btn btn-outline-secondary btn-sm", **{"data-print": "yes"})
    return [
        html.Section(
            [html.Div([search, placing], className="choosing"), html.Div(id="task-list")],
            className="card panel task-list",
        ),
        html.Div(
            [html.H2(id="task-name"), html.Span(id="task-facts", className="muted"), printing], className="task-head"
        ),
        html.Div(id="task-change"),
        html.Div(list(map(figure_panel, course_figures(data))), id="task-courses"),
        html.P(id="task-headline", className="headline"),
        figure_panel("ranking"),
        figure_panel("neighbourhood", controls=[switch("Own scale for each plot", "own_scales")]),
        *frames,
        fold("Who cannot be compared?", html.Div(id="task-apart", className="cards")),
    ]


def facts(state: ViewState) -> str:
    data, task = state.data, state.task
    known = {name: values[task] for name, values in data.attributes.items() if values[task] is not None}
    attributes = [
        f"{name} {rounded(value, 4) if isinstance(value, float) else label(value)}" for name, value in known.items()
    ]
    means = [
        f"mean {part.target.label} {rounded(part.means[part.task_index(data.tasks[task])])}"
        for part in compress(data.parts, data.has_score[task])
    ]
    marks = [words for words, marked in flags(state).items() if marked[task]]
    amount = how_known(data, task) or counted(data.summaries[task].rows, "row")
    return " · ".join([amount, *marks, *means, *attributes[:MOST_ATTRIBUTES]])


def change(state: ViewState) -> list[html.P]:
    """For each score, what it has done and what is expected of it."""
    data, lines = state.data, [task_window_sentence(state.data, state.task)]
    for part, visits in compress(zip_longest(data.parts, state.visits), data.has_score[state.task]):
        task = part.task_index(data.tasks[state.task])
        said = [rate_sentence(part, task), visits_sentence(part, task, visits)]
        lines.append(" ".join(filter(None, [*said, forecast_sentence(part, task) if is_tested(part) else ""])))
    return [html.P(prose(line)) for line in lines if line]


def course_figures(data: StudyData) -> dict[str, Callable[[ViewState], Chart]]:
    return {
        f"course-{score + 1}" if data.scores else "course": partial(course, score) for score in range(len(data.parts))
    }


def course(score: int, state: ViewState) -> Chart:
    return course_chart(state.comparison, state.task, score, state.visits[score])


def empty_figures(state: ViewState) -> list[str]:
    name = state.data.tasks[state.task]
    alone = state.data.left_out[state.task] and not len(state.comparison.row(state.task).compared)
    return ["ranking", "neighbourhood"] * bool(alone) + [
        figure
        for figure, part, visits in zip(course_figures(state.data), state.data.parts, state.visits, strict=True)
        if name not in part.places or not has_course(part, part.task_index(name), visits)
    ]


def listed_apart(state: ViewState) -> Any:
    data, task, row = state.data, state.task, state.comparison.row(state.task)
    apart = np.setdiff1d(np.flatnonzero(~(row.comparable | data.left_out | data.is_new)), [task])
    if not len(apart) or data.left_out[task]:
        return None
    headings = [capital(data.noun)] + ["Shared data"] * data.has_pairs
    rows = [
        [pair_link(data, task, other, data.tasks[other]), percent(row.coverage[other])][: len(headings)]
        for other in apart[:MOST_LISTED_APART].tolist()
    ]
    why = "They have under half of the data over the same values, so nothing is claimed about them." + (
        f" The first {MOST_LISTED_APART} are listed; the CSV above has all." * (len(apart) > len(rows))
    )
    return card(
        f"{capital(counted(len(apart), data.noun))} cannot be compared with {name_task(data, task)}",
        html.P(why),
        table(headings, rows, className="narrow"),
    )


TAB = Tab(
    "task",
    lambda data: capital(data.noun),
    layout,
    laid_out=[TASK],
    own_figures=course_figures,
    parts={
        "task-list": task_list,
        "task-name": lambda state: capital(name_task(state.data, state.task)),
        "task-facts": facts,
        "task-change": change,
        "task-headline": lambda state: prose(
            standing_sentence(state.comparison, state.task, state.count, state.linkage)
        ),
        "task-apart": listed_apart,
    },
    live=("ranking", "neighbourhood", "task-headline"),
    lacking=empty_figures,
)
