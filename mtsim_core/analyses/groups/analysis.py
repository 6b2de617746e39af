"""Whether there are groups, and who is like no other."""

import numpy as np
import pandas as pd

from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.groups.charts import group_curves_chart, task_map_chart
from mtsim_core.analyses.groups.courses import (
    apart_sentence,
    group_clauses,
    group_courses_chart,
    has_courses,
    largest_groups,
    size_words,
)
from mtsim_core.analyses.groups.departures import departures_sentence
from mtsim_core.analyses.groups.members import profile_groups
from mtsim_core.analyses.groups.summaries import (
    classes_sentence,
    evidence_rows,
    group_rows,
    groups_sentence,
    loners_sentence,
    member_rows,
    no_gap_sentence,
    outlier_rows,
    outliers_sentence,
    support_sentence,
    too_few_sentence,
    unplaced_sentence,
)
from mtsim_core.analyses.placing.new_tasks import all_groups
from mtsim_core.errors import MtsimError
from mtsim_core.models.context import FitContext
from mtsim_core.models.mixed.class_evidence import ClassEvidence, class_separations
from mtsim_core.reporting.section import Block, Export, Figure, Section
from mtsim_core.reporting.tables import task_index
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.analysis import Analysis
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.grouping import FEWEST_TASKS, group_tasks, placed_tasks
from mtsim_core.study.result import StudyData

SHOWN_IN = ("report", "groups")
HOW_FOUND = "How the groups were found"
MOST_DESCRIBED = 4


def clusters_table(comparison: Comparison, count: int | None, linkage: str) -> pd.Series:
    return pd.Series(all_groups(comparison, count, linkage), task_index(comparison.data), name="group")


def membership_table(data: StudyData) -> pd.DataFrame:
    if (mixed := data.mixed) is None:
        raise MtsimError(
            'Only the mixed model gives probabilities of groups. Run with it (`Settings(model="pooled")`).'
        )
    groups = pd.RangeIndex(1, mixed.membership.shape[1] + 1, name="group")
    return pd.DataFrame(mixed.membership, task_index(data), groups)


def verdict_sentences(view: StudyView) -> str:
    """What the Groups view and its part of the report open with."""
    comparison, silence = view.comparison, no_signal(view.comparison)
    sentence = groups_sentence(*view.cut)
    if silence:
        return f"{silence.message} {sentence}"
    left_out = unplaced_sentence(comparison, view.linkage)
    if group_tasks(comparison, view.linkage).suggested > 1 or placed_tasks(comparison).sum() < FEWEST_TASKS:
        return f"{sentence} {left_out}".strip()
    return f"{sentence} {no_gap_sentence(view.data)} {left_out}".strip()


def _standing_out(view: StudyView) -> list[Block]:
    found = [outliers_sentence(view.comparison), loners_sentence(*view.cut)]
    found += map(departures_sentence, view.data.parts)
    return [*filter(None, found)] or [f"No {view.data.noun} stands out from the rest."]


def _membership(view: StudyView) -> pd.DataFrame:
    table = membership_table(view.data).add_prefix("group ").rename_axis(columns=None)
    return table.assign(too_few_visits=np.where(view.data.too_few, "yes", "no")).reset_index()


GROUPS = Section(
    lambda view: "Are there groups?",
    [verdict_sentences, lambda view: support_sentence(*view.cut), lambda view: group_rows(*view.cut)],
    [
        Export(
            "Groups",
            lambda view: f"Each {view.data.noun}'s group, or 0 if it shares too little data to be placed.",
            lambda view: clusters_table(*view.cut).reset_index(),
            "clusters",
            "Groups",
        ),
        Export(
            "Membership",
            lambda view: f"The mixed model's probability of each group, for each {view.data.noun}.",
            _membership,
            "membership",
            "Probabilities of groups",
            needs=lambda data: data.mixed,
        ),
    ],
    needs_signal=True,
    shown_in=SHOWN_IN,
    position=80,
)
COURSES = Section(
    lambda view: "The course of each group" if view.count > 1 else "The average course",
    [Figure("group-courses", lambda view: group_courses_chart(*view.cut))],
    needs=has_courses,
    shown_in=SHOWN_IN,
    position=82,
)
MEMBERS = Section(
    lambda view: "Who is in each group?", [lambda view: member_rows(*view.cut)], shown_in=SHOWN_IN, position=102
)
STANDING_OUT = Section(lambda view: "Who stands out?", [_standing_out], shown_in=SHOWN_IN, position=103)
CURVES = Section(
    lambda view: "The curves and the map",
    [
        Figure("group-curves", lambda view: group_curves_chart(*view.cut)),
        Figure("task-map", lambda view: task_map_chart(*view.cut)),
    ],
    shown_in=SHOWN_IN,
    position=104,
    folded="The effect of each feature, and a map",
)
EVIDENCE = Section(
    lambda view: "How many groups do the rows support?",
    [lambda view: classes_sentence(*view.cut), lambda view: evidence_rows(view.data)],
    shown_in=SHOWN_IN,
    position=105,
    folded=HOW_FOUND,
)
OUTLIERS = Section(
    lambda view: "Who is least like anyone else?",
    [lambda view: outlier_rows(view.comparison)],
    shown_in=SHOWN_IN,
    position=106,
    folded=HOW_FOUND,
)


class Groups(Analysis):
    name = "groups"
    topic = "Groups"
    per_score = False
    result = ClassEvidence
    sections = (GROUPS, COURSES, MEMBERS, STANDING_OUT, CURVES, EVIDENCE, OUTLIERS)

    def has_findings(self, data: StudyData) -> bool:
        """Any study has a tree. Only the mixed model adds a result."""
        return True

    def compute(self, context: FitContext, data: StudyData, amount: int) -> ClassEvidence | None:
        if data.mixed is None or (model := context.fitted.additive_fit()) is None or not model.fit.candidates:
            return None
        fit = model.fit
        return ClassEvidence(fit.candidates, class_separations(fit.cohort.basis.columns, fit.structure, fit.estimate))

    def headline(self, view: StudyView) -> str:
        if not view.comparison.has_signal:
            return ""
        apart = apart_sentence(*view.cut) if view.count > 1 else ""
        return " ".join(filter(None, [groups_sentence(*view.cut), apart, outliers_sentence(view.comparison)]))

    def details(self, view: StudyView) -> str:
        comparison, data = view.comparison, view.data
        if not comparison.has_signal:
            return ""
        profiles = profile_groups(*view.cut) if view.count > 1 else []
        courses = [
            f"In group {group.number} ({size_words(data, group)}), {'; '.join(clauses)}."
            for group in largest_groups(profiles, MOST_DESCRIBED)
            if (clauses := group_clauses(comparison, profiles, group))
        ]
        linkage = f"You chose {view.linkage} linkage." * (view.linkage != "ward")
        left_out = [too_few_sentence(data), unplaced_sentence(comparison, view.linkage)]
        return " ".join(filter(None, [*courses, *left_out, linkage]))

    def late_headline(self, view: StudyView) -> str:
        return support_sentence(*view.cut, doubts_only=True)
