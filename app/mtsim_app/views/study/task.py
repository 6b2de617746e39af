"""Who is like this one?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.view_state import Scene, View
from mtsim_app.views.study.widgets import card, pair_link, picker, switch, table
from mtsim_core._utils.wording import capital, counted, label, percent, rounded
from mtsim_core.analyses.stability.intervals import noise_floors
from mtsim_core.errors import MtsimError
from mtsim_core.presentation import charts
from mtsim_core.presentation.text.sentences import task_sentence, trust_sentence
from mtsim_core.results.study_data import Record

MOST_LISTED_APART = 30


def layout(record: Record) -> list[Any]:
    return [
        html.Div(
            [picker("task-picker", capital(record.noun), record), html.Span(id="task-facts", className="muted")],
            className="choosing",
        ),
        html.P(id="task-headline", className="headline"),
        html.P(id="task-trust", className="trust"),
        html.Div(figure_panel("visits"), id="task-visits"),
        figure_panel("ranking"),
        figure_panel("neighbourhood", controls=[switch("Own scale for each plot", "own_scales")]),
        html.Div(id="task-apart"),
    ]


def facts(scene: Scene) -> str:
    record, task = scene.record, scene.task
    summary = record.summaries[task]
    known = {name: values[task] for name, values in record.attributes.items() if values[task] is not None}
    attributes = [
        f"{name} {rounded(value, 4) if isinstance(value, float) else label(value)}" for name, value in known.items()
    ]
    floor = noise_floors(scene.comparison)[task]
    about = [counted(summary.rows, "row"), f"mean {record.target.label} {rounded(record.means[task])}", *attributes[:8]]
    return " · ".join(about + [f"noise floor {rounded(floor, 2)}"] * bool(floor >= 0))


def visits(scene: Scene) -> charts.Chart:
    if scene.visits is None:
        raise MtsimError("Visits are shown only in a pooled study, and only to those who may open its set-up.")
    return charts.visits(scene.record, scene.visits, scene.task)


def listed_apart(scene: Scene) -> Any:
    record, comparison, task = scene.record, scene.comparison, scene.task
    apart = [other for other in range(len(record.tasks)) if other != task and not comparison.comparable[task, other]]
    apart = [other for other in apart if not record.too_few[other]]
    if not apart or record.too_few[task]:
        return None
    rows = [
        [pair_link(record, task, other, record.tasks[other]), percent(comparison.coverage[task, other])]
        for other in apart[:MOST_LISTED_APART]
    ]
    why = (
        f"{capital(counted(len(apart), record.noun))} had under half of the data over the same values as "
        f"{record.called(task)}, so nothing is claimed about them."
        + (f" The first {MOST_LISTED_APART} are listed; the CSV above has all." if len(apart) > len(rows) else "")
    )
    return card(
        "Who cannot be compared?", html.P(why), table([capital(record.noun), "Coverage"], rows, className="narrow")
    )


VIEW = View(
    "task",
    lambda record: capital(record.noun),
    layout,
    charts={
        "visits": visits,
        "ranking": lambda scene: charts.ranking(scene.comparison, scene.task, quick=scene.held is not None),
        "neighbourhood": lambda scene: charts.neighbourhood(
            scene.comparison, scene.task, own_scales=scene.address.own_scales, arranged_by=scene.held
        ),
    },
    parts={
        "task-facts": facts,
        "task-headline": lambda scene: task_sentence(scene.comparison, scene.task),
        "task-trust": lambda scene: trust_sentence(
            scene.comparison, scene.task, int(scene.comparison.ranked(scene.task)[0])
        ),
        "task-apart": listed_apart,
    },
    live=("ranking", "neighbourhood", "task-headline"),
    lacking=lambda scene: () if scene.visits else ("visits",),
)
