"""Draws whichever view the address names. It is a plain route, since a Dash callback adds 25 ms to every move."""

from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any

import numpy as np
import orjson
import pandas as pd
from dash import ClientsideFunction, Dash, Input, Output
from flask import Blueprint, Response, jsonify, request, send_file
from plotly.offline import get_plotlyjs_version

from mtsim_app.components import captions
from mtsim_app.jobs.spec import load_visits
from mtsim_app.views.study import borrowing, checks, groups, overview, pair, task
from mtsim_app.views.study.address import LONGEST_SEARCH, ViewState, compare, make_state, read_address
from mtsim_app.views.study.checks import badge
from mtsim_app.views.study.finding import suggestions
from mtsim_app.views.study.sidebar import moved_neighbours
from mtsim_app.views.study.tab import Tab
from mtsim_app.workspace import Workspace
from mtsim_core._utils.wording import capital, on_page, percent
from mtsim_core.errors import MtsimError
from mtsim_core.reporting.charts import Chart, Spec
from mtsim_core.reporting.registry import all_sections
from mtsim_core.study.result import StudyData

TABS = (overview.TAB, task.TAB, groups.TAB, pair.TAB, checks.TAB, borrowing.TAB)
ON_EVERY_VIEW = {"checks-badge": badge, "weights-moved": moved_neighbours}


def list_tabs(data: StudyData) -> list[Tab]:
    """mtsim's own, and then one for each other place that a section of this study names."""
    taken = {"report", "notebook", *(tab.name for tab in TABS)}
    places = dict.fromkeys(place for _, section in all_sections() for place in section.shown_in if place not in taken)
    return [
        *(tab for tab in TABS if tab.needs(data)),
        *(tab for tab in map(_plain_tab, places) if tab.card_sections(data)),
    ]


def _plain_tab(name: str) -> Tab:
    return Tab(name, lambda data: capital(name.replace("_", " ")))


def find_tab(data: StudyData, name: str) -> Tab:
    return next((tab for tab in list_tabs(data) if tab.name == name), TABS[0])


PLOTLY = f"/plotly-{get_plotlyjs_version()}.min.js"
YEAR_SECONDS = 365 * 24 * 3600
FIRST_LETTER = ord("A")


def load_view_state(
    workspace: Workspace, study_id: str, query: str, held_query: str | None = None, height: int | None = None
) -> ViewState:
    folder, held = workspace.view(study_id), None
    data, mine = folder.study_data(), workspace.is_mine(folder)
    visits = tuple(load_visits(folder, score) if mine else None for score in range(len(data.parts)))
    if held_query is not None:
        with suppress(MtsimError):  # the slider started from all weights at zero, so there is no order to keep
            held = compare(data, read_address(held_query, data).weights)
    address = read_address(query, data)
    height = height and height - find_tab(data, address.view).above_the_heatmap
    return make_state(data, address, held=held, height=height, visits=visits)


def render(state: ViewState, *, reweighed: bool = False, only: str = "") -> dict[str, Any]:
    """`parts` holds the children of elements and `figures` the charts, each by its id.

    Where only the weights have changed, the folds and the heatmap's detail wait with the late parts. `late` says
    what is yet to be asked for. `only` names the one part that has changed, if that is known.
    """
    data, moving = state.data, state.held is not None
    tab, state = find_tab(data, state.address.view), replace(state, reweighing=moving or reweighed)
    if moving or only:
        answer, late = _drawn(state, tab, {only} if only else set(tab.live)), ""
    else:
        waiting = tab.folded(data) if reweighed else set()
        answer = _drawn(state, tab, {*tab.parts, *tab.figures(data), *tab.card_sections(data)} - waiting)
        # A panel with no title is hidden, and with it what it showed of another task.
        titles = (f"{name}-question" for name in tab.figures(data).keys() & set(tab.lacking(state)))
        emptied = dict.fromkeys([*tab.late, *titles], "")
        answer["parts"] = emptied | answer["parts"] | {name: part(state) for name, part in ON_EVERY_VIEW.items()}
        owed = waiting or (reweighed and tab.coarse_first)
        late = "rest" if owed else "parts" if tab.late and data.resamples is not None else ""
    shares = [percent(share).replace("under ", "<").replace("over ", ">") for share in state.comparison.mean_weights]
    task, other = (data.tasks[place] for place in (state.task, state.other))
    return answer | {"shares": shares, "task": task, "other": other, "late": late}


def render_late(state: ViewState, *, rest: bool = False) -> dict[str, Any]:
    tab = find_tab(state.data, state.address.view)
    answer = _drawn(state, tab, {*tab.folded(state.data), *tab.coarse_first} if rest else set())
    answer["parts"] |= {name: part(state) for name, part in tab.late.items()}
    return answer


def _drawn(state: ViewState, tab: Tab, wanted: set[str]) -> dict[str, Any]:
    wanted = wanted - set(tab.lacking(state))
    parts = {name: part(state) for name, part in tab.parts.items() if name in wanted}
    charts = {name: chart(state) for name, chart in tab.figures(state.data).items() if name in wanted}
    if state.held is None:
        parts |= tab.draw_cards(state, wanted)
        for name, chart in charts.items():
            parts |= captions(name, chart)
    return {"parts": parts, "figures": {name: _for_page(chart) for name, chart in charts.items()}}


def _for_page(chart: Chart) -> Spec:
    """A heatmap's hover repeats a few words many times, so they go as a letter each. study-figures.js undoes that."""
    traces = []
    for trace in chart.figure["data"]:
        if isinstance(words := trace.get("text"), np.ndarray) and words.ndim == 2:
            codes, names = pd.factorize(words.ravel())
            rows = (codes.reshape(words.shape) + FIRST_LETTER).astype(np.uint32).view(f"U{words.shape[1]}")
            trace = trace | {"text": {"names": names.tolist(), "rows": rows.ravel().tolist()}}
        traces.append(trace)
    return replace(chart, figure=chart.figure | {"data": traces}).for_browser()


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value.to_plotly_json()


def register(app: Dash, routes: Blueprint, workspace: Workspace) -> None:
    @routes.get(PLOTLY)
    def plotly() -> Response:
        return send_file(str(files("plotly") / "package_data" / "plotly.min.js"), max_age=YEAR_SECONDS)

    @routes.post("/study/<study_id>/view")
    def draw(study_id: str) -> Response:
        """A problem leaves the last picture in place."""
        workspace.view(study_id).study_data()  # a study that is gone is no problem of one picture
        try:
            state = load_view_state(
                workspace,
                study_id,
                request.form["query"],
                request.form.get("held"),
                request.form.get("height", type=int),
            )
            if late := request.form.get("late"):
                answer = render_late(state, rest=late == "rest")
            else:
                answer = render(state, reweighed="reweighed" in request.form, only=request.form.get("only", ""))
        except MtsimError as error:
            answer = {"problem": on_page(str(error))}
        return Response(orjson.dumps(answer, default=_plain), mimetype="application/json")

    @routes.post("/study/<study_id>/find")
    def find(study_id: str) -> Response:
        typed = request.form.get("typed", "")[:LONGEST_SEARCH]
        return jsonify(suggestions(workspace.view(study_id).study_data(), typed))

    # Dash makes the first call of a callback only if it has an output.
    app.clientside_callback(
        ClientsideFunction("study", "start"), Output("study", "data-started"), Input("study-start", "data")
    )
