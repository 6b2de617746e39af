"""The sections on tasks that were placed in a finished study."""

import numpy as np

from mtsim_core._utils.wording import capital, plural
from mtsim_core.analyses.groups.new_tasks import all_groups, fit_no_group
from mtsim_core.presentation import charts
from mtsim_core.presentation.sections.section import Figure, Section
from mtsim_core.presentation.tables.display import DisplayTable, unsure_members, unsure_note
from mtsim_core.presentation.view import StudyView


def _rows(view: StudyView) -> DisplayTable:
    data, comparison, tasks = view.data, view.comparison, np.flatnonzero(view.data.is_new).tolist()
    groups, unsure = all_groups(*view.cut), unsure_members(comparison, view.count)

    def row(task: int) -> list[str]:
        group = f"{groups[task]}{'?' * int(unsure[task])}" if groups[task] else "cannot tell"
        nearest = [*data.tasks, "cannot tell"][comparison.neighbours[task]]
        return [data.tasks[task], nearest, "fits none" if fit_no_group(comparison)[task] else group]

    guide = f"The cohort's distances and groups are as they were. {unsure_note(comparison, view.count)}".strip()
    headings = [capital(data.noun), "Nearest", "Group"]
    return DisplayTable(headings, list(map(row, tasks)), guide=guide, subjects=[(task,) for task in tasks])


NEW_TASKS = Section(
    lambda view: f"Where do the new {plural(view.data.noun)} belong?",
    [_rows],
    needs="new_tasks",
    needs_signal=True,
    shown_in=("report", "overview", "notebook"),
)
CONTINUATION = Section(
    lambda view: "How did the nearest go on?",
    [Figure("continuation", lambda view: charts.continuation(view.comparison, view.task))],
    needs="new_tasks",
    needs_signal=True,
    shown_in=("report", "task"),
)
