"""The list of all tasks. It is searched, sorted and cut into pages here, since there may be tens of thousands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from dash import html

from mtsim_app.views.study.address import ViewState
from mtsim_app.views.study.finding import find_tasks
from mtsim_app.views.study.tab import link, task_link
from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.wording import capital, counted, plural
from mtsim_core.analyses.groups.departures import departures
from mtsim_core.analyses.groups.members import score_outliers
from mtsim_core.analyses.groups.summaries import outlier_words, unsure_members
from mtsim_core.analyses.placing.new_tasks import all_groups, fit_no_group
from mtsim_core.analyses.rates.features import main_feature
from mtsim_core.analyses.rates.sentences import amount
from mtsim_core.analyses.rates.slopes import task_rates
from mtsim_core.analyses.rates.steps import usual_step
from mtsim_core.analyses.rates.task import own_turn
from mtsim_core.study.naming import KNOWN, known_grades, with_outlying_value
from mtsim_core.study.result import StudyData

ROWS_A_PAGE = 6


@dataclass(frozen=True)
class Column:
    heading: str
    values: Floats | Ints
    """What it is sorted by. NaN comes last either way."""
    cell: Callable[[int], Any]
    largest_first: bool = False
    """At the first click"""


def columns(state: ViewState) -> dict[str, Column]:
    """By the key that the address sorts by. A column that would be empty is left out."""
    data = state.data
    name = Column(capital(data.noun), np.arange(len(data.tasks)), lambda task: task_link(data, task))
    rates = {f"rate{score + 1}": _rates(data, score) for score in range(len(data.parts))}
    listed = {"name": name, **rates, "group": _groups(state), "known": _known(data), "flags": _flags(state)}
    return {key: column for key, column in listed.items() if column}


def _rates(data: StudyData, score: int) -> Column | None:
    part, rates = data.parts[score], np.full(len(data.tasks), np.nan)
    if (feature := main_feature(part)) is None:
        return None
    step, found, unclear = usual_step(part, feature), task_rates(part, feature), np.zeros(len(data.tasks), bool)
    rates[data.score_tasks[score]], unclear[data.score_tasks[score]] = found.estimate * step.size, found.unclear
    heading = f"{part.target.name}, change {step.words}" if data.scores else f"Change {step.words}"

    def cell(task: int) -> str:
        if not np.isnan(rates[task]) and (turn := own_turn(part, feature, part.task_index(data.tasks[task]))):
            return ", then ".join(turn.ways)
        return "not clear" if unclear[task] else amount(rates[task], signed=True)

    return Column(heading, np.where(unclear, 0, rates), cell, largest_first=True)


def _groups(state: ViewState) -> Column | None:
    if state.count < 2:
        return None
    groups, unsure = all_groups(*state.cut), unsure_members(state.comparison, state.count)

    def cell(task: int) -> str:
        return f"{groups[task]}{' (unsure)' if unsure[task] else ''}" if groups[task] else "–"

    return Column("Group", np.where(groups > 0, groups + unsure / 2, np.nan), cell)


def _known(data: StudyData) -> Column:
    if data.certainty is None:
        rows = np.array([summary.rows for summary in data.summaries])
        return Column("Rows", rows, lambda task: f"{rows[task]:,}")
    grades, visits = known_grades(data), np.array(data.certainty.visits)

    def cell(task: int) -> str:
        return KNOWN[grades[task]] + f", {counted(visits[task], 'visit')}" * bool(grades[task])

    return Column("How much is known", grades * (visits.max() + 1) + visits, cell)


def flags(state: ViewState) -> dict[str, Bools]:
    """What deserves a look, and in whom."""
    data, comparison, far = state.data, state.comparison, outlier_words(state.data)
    marked = {words: np.zeros(len(data.tasks), bool) for words in (far, "off own course", "outlying value")}
    marked[far][score_outliers(comparison).clear] = True
    for part, tasks in zip(data.parts, data.score_tasks, strict=True):
        marked["off own course"][tasks[list(departures(part))]] = True
        outlying = with_outlying_value(part)
        marked["outlying value"][[data.task_index(name) for name in outlying.intersection(data.tasks)]] = True
    return ({"new": data.is_new, "fits no group": fit_no_group(comparison)} if data.new_tasks else {}) | marked


def _flags(state: ViewState) -> Column | None:
    marked = flags(state)
    counts = np.sum(list(marked.values()), axis=0)
    if not counts.any():
        return None
    return Column("Flags", counts, lambda task: ", ".join(words for words in marked if marked[words][task]), True)


def listed(state: ViewState, shown: dict[str, Column]) -> Ints:
    """Those that the search finds, in the chosen order. Unsorted, the best match comes first."""
    find, sort = state.address.find, state.address.sort
    tasks = find_tasks(state.data, find) if find else np.arange(len(state.data.tasks))
    if (column := shown.get(sort.removeprefix("-"))) is None:
        return tasks
    return tasks[np.argsort(column.values[tasks] * (-1 if sort.startswith("-") else 1), kind="stable")]


def task_list(state: ViewState) -> list[Any]:
    shown = columns(state)
    tasks, page = listed(state, shown), state.address.list_page - 1
    if not len(tasks):
        return [html.P(f"No {state.data.noun} has that in its name.", className="muted", role="status")]
    if page < 0:  # the page of the chosen one
        page = 0 if state.address.find else int((tasks == state.task).argmax()) // ROWS_A_PAGE
    page = min(page, (len(tasks) - 1) // ROWS_A_PAGE)

    def row(task: int) -> html.Tr:
        name, *cells = (column.cell(task) for column in shown.values())
        chosen = {"aria-current": "true"} if task == state.task else {}
        return html.Tr([html.Th(name, scope="row"), *map(html.Td, cells)], **chosen)

    head = html.Thead(html.Tr([_heading(key, column, state.address.sort) for key, column in shown.items()]))
    body = html.Tbody([row(task) for task in tasks[page * ROWS_A_PAGE :][:ROWS_A_PAGE].tolist()])
    table = html.Div(html.Table([head, body]), className="figures", tabIndex=0)
    return [table, _pages(state.data, page, len(tasks))]


def _heading(key: str, column: Column, sort: str) -> html.Th:
    now = {key: "ascending", f"-{key}": "descending"}.get(sort)
    falling = now == "ascending" if now else column.largest_first
    sorting = link(column.heading, sort="-" * falling + key, list_page=1)
    return html.Th(sorting, scope="col", **({"aria-sort": now} if now else {}))


def _pages(data: StudyData, page: int, count: int) -> html.Div | None:
    if count <= ROWS_A_PAGE:
        return None
    first, last = page * ROWS_A_PAGE + 1, min((page + 1) * ROWS_A_PAGE, count)
    earlier = link("Previous", list_page=page) if page else html.Span("Previous", className="muted")
    later = link("Next", list_page=page + 2) if last < count else html.Span("Next", className="muted")
    where = html.Span(f"{first:,} to {last:,} of {count:,} {plural(data.noun)}", role="status")
    return html.Div([where, earlier, later], className="pages")
