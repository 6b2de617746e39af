"""Controls that change the address. They have no callbacks: assets/study.js reads their data attributes."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from dash import dcc, html

from mtsim_core._utils.wording import rounded
from mtsim_core.presentation.tables.display import DisplayTable
from mtsim_core.results.study_data import StudyData


def link(content: Any, className: str = "", **changes: object) -> html.A:
    """An empty value takes its key out of the address. The browser adds the rest of that, for a new tab."""
    query = urlencode(changes)
    return html.A(content, href=f"?{query}", className=f"go {className}".strip(), **{"data-go": query})


def task_link(data: StudyData, task: int, mark: str = "") -> html.A:
    return link(data.tasks[task] + mark, view="task", task=data.tasks[task], other="")


def pair_link(data: StudyData, task: int, other: int, content: Any, className: str = "") -> html.A:
    return link(content, className, view="pair", task=data.tasks[task], other=data.tasks[other], page="")


def select(words: str, key: str, choices: Mapping[str, str]) -> html.Label:
    """The first choice is the default."""
    options = [html.Option(name, value=value) for value, name in choices.items()]
    return html.Label([words, html.Select(options, className="form-select form-select-sm", **{"data-key": key})])


def switch(words: str, key: str) -> html.Button:
    return html.Button(words, className="switch", role="switch", **{"data-key": key, "aria-checked": "false"})


def slider(words: str, key: str, default: float, most: float) -> html.Label:
    """From 0. Dash has no plain range input, so assets/study-sliders.js adds it."""
    return html.Label(words, **{"data-slider": key, "data-default": default, "data-most": most})


def picker(picker_id: str, words: str, data: StudyData, key: str = "task") -> html.Div:
    """`key` is the part of the address that it sets."""
    options = [
        {"label": f"{name} (mean {rounded(mean)})", "value": name, "search": name}
        for name, mean in zip(data.tasks, data.means, strict=True)
    ]
    dropdown = dcc.Dropdown(options, id=picker_id, clearable=False, maxHeight=320)
    return html.Div(
        [html.Label(words, htmlFor=picker_id), dropdown],
        className="picker",
        **{"data-picker": picker_id, "data-sets": key},
    )


def card(question: str, *content: Any) -> html.Section:
    return html.Section([html.H2(question), *content], className="card panel")


def table(
    headings: Sequence[str], rows: Sequence[Sequence[Any]], *, foot: Sequence[Any] = (), className: str = ""
) -> html.Div:
    """The first cell of a row names it."""

    def row(cells: Sequence[Any]) -> html.Tr:
        return html.Tr([html.Th(cells[0], scope="row"), *map(html.Td, cells[1:])])

    head = html.Thead(html.Tr([html.Th(heading, scope="col") for heading in headings]))
    body = [head, html.Tbody([row(cells) for cells in rows]), *([html.Tfoot(row(foot))] if foot else [])]
    return html.Div(html.Table(body), className=f"figures {className}".strip(), tabIndex=0)


def display_table(data: StudyData, shown: DisplayTable, most: int | None = None, className: str = "") -> html.Div:
    rows: list[list[Any]] = [list(row) for row in shown.rows[:most]]
    for row, (task, *others) in zip(rows, shown.subjects, strict=False):
        row[0] = pair_link(data, task, others[0], row[0]) if others else task_link(data, task)
    return table(shown.headings, rows, className=className)
