"""The sections on outcomes: by group, and among one task's nearest."""

import numpy as np

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import plural
from mtsim_core.analyses.outcomes.by_group import counted_members, counted_nearest, require_outcome
from mtsim_core.analyses.outcomes.landmark import no_landmark
from mtsim_core.presentation import charts
from mtsim_core.presentation.charts import Chart, style
from mtsim_core.presentation.charts.group_curves import MOST_GROUPS
from mtsim_core.presentation.sections.section import Block, Export, Figure, Section
from mtsim_core.presentation.tables.outcomes import outcome_rows, outcome_test, outcomes_by_group
from mtsim_core.presentation.text.outcomes import counting_sentence, test_sentence
from mtsim_core.presentation.view import StudyView
from mtsim_core.results.naming import name_task


def _groups(view: StudyView) -> dict[str, Ints]:
    return {f"Group {number}": tasks for number, tasks in enumerate(counted_members(*view.cut), 1)}


def _by_group(view: StudyView) -> list[Block]:
    """Those with no group get a row too, since short records are often the sickest."""
    sets = _groups(view)
    rest = np.setdiff1d(np.flatnonzero(require_outcome(view.data).counted), np.concatenate(list(sets.values())))
    sets |= {"Not placed": rest} if len(rest) else {}
    return [
        no_landmark(view.data) or test_sentence(*view.cut),
        outcome_rows(view.data, sets, counting_sentence(view.data)),
    ]


def _survival_by_group(view: StudyView) -> Chart:
    sets = dict(sorted(enumerate(_groups(view).items(), 1), key=lambda each: -len(each[1][1]))[:MOST_GROUPS])
    shown, shades = dict(sets[number] for number in sorted(sets)), list(map(style.group_colour, sorted(sets)))
    return charts.survival_curves(view.data, "How long does each group stay without the event?", shown, shades)


def _nearest(view: StudyView) -> dict[str, Ints]:
    nearest, rest = counted_nearest(view.comparison, view.task)
    return {f"The {len(nearest)} nearest": nearest, "The others": rest} if len(nearest) else {"All others": rest}


def _among_nearest(view: StudyView) -> list[Block]:
    data, sets = view.data, _nearest(view)
    words = f"This is how other {plural(data.plain_noun)} fared. It is no forecast for {name_task(data, view.task)}."
    if len(sets) == 1:
        words += " Too few of them can be compared to speak of the nearest."
    elif not view.comparison.has_signal:
        words += " No reliable signal is left, so who is nearest may be chance."
    return [words, no_landmark(data) or "", outcome_rows(data, sets, counting_sentence(data))]


def _survival_of_nearest(view: StudyView) -> Chart:
    sets, question = _nearest(view), f"How long did those nearest to {name_task(view.data, view.task)} stay without it?"
    return charts.survival_curves(view.data, question, sets, [style.colour(0), style.MUTED][-len(sets) :])


BY_GROUP = Section(
    lambda view: f"Do the groups differ in '{require_outcome(view.data).name}'?",
    [_by_group],
    [
        Export(
            "Outcomes",
            lambda view: counting_sentence(view.data),
            lambda view: outcomes_by_group(*view.cut).reset_index(),
            "outcomes",
            "Outcomes by group",
            needs="outcome",
        ),
        Export(
            "Outcome test",
            lambda view: str(no_landmark(view.data) or test_sentence(*view.cut)),
            lambda view: outcome_test(*view.cut).to_frame().T.rename_axis("test").reset_index(),
            "outcome-test",
            "Test of outcomes",
            needs="outcome",
        ),
    ],
    needs="outcome",
    shown_in=("report", "groups"),
)
SURVIVAL_BY_GROUP = Section(
    lambda view: "When does the event come?",
    [Figure("survival", _survival_by_group)],
    needs="timed_outcome",
    shown_in=("report", "groups"),
)
AMONG_NEAREST = Section(
    lambda view: f"How did those nearest to {name_task(view.data, view.task)} fare?",
    [_among_nearest],
    needs="outcome",
    shown_in=("report", "task"),
)
SURVIVAL_OF_NEAREST = Section(
    lambda view: "When did the event come to them?",
    [Figure("nearest-survival", _survival_of_nearest)],
    needs="timed_outcome",
    shown_in=("report", "task"),
)
