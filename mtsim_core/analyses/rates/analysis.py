"""Who changes fastest?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mtsim_core._utils.caching import memoize
from mtsim_core._utils.parallel import one_thread
from mtsim_core._utils.wording import capital, plural
from mtsim_core.analyses.heterogeneity.verdict import differ_on, judge_features
from mtsim_core.analyses.rates.chart import courses_chart
from mtsim_core.analyses.rates.cohort import cohort_rate
from mtsim_core.analyses.rates.features import main_feature, numeric_features, time_feature
from mtsim_core.analyses.rates.own_levels import OwnLevels, find_own_levels, is_grouped, whole_change_differs
from mtsim_core.analyses.rates.sentences import amount, target_words, unrated_words
from mtsim_core.analyses.rates.slopes import percentiles, rates_table, task_rates
from mtsim_core.analyses.rates.steps import usual_step
from mtsim_core.analyses.rates.summary import cohort_interval, cohort_sentences
from mtsim_core.models.context import FitContext
from mtsim_core.reporting.section import RANKINGS, Block, Caution, Export, Figure, Section
from mtsim_core.reporting.tables import DisplayTable
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.analysis import Analysis
from mtsim_core.study.distances import of_sample
from mtsim_core.study.naming import with_how_known
from mtsim_core.study.result import StudyData


def _feature(view: StudyView) -> int:
    feature = main_feature(view.data)
    assert feature is not None
    return feature


def _heading(view: StudyView) -> str:
    if (feature := _feature(view)) == time_feature(view.data):
        return "Who changes fastest?"
    return f"Who changes most with {view.data.feature_names[feature]}?"


@memoize
def rates_rows(data: StudyData, feature: int, falling: bool) -> DisplayTable:
    """The steepest first, in the direction that the cohort takes."""
    rates, step, ranks = task_rates(data, feature), usual_step(data, feature), percentiles(data, feature)
    told = np.flatnonzero(~np.isnan(rates.estimate))
    tasks = told[np.argsort(rates.estimate[told] * (1 if falling else -1), kind="stable")].tolist()

    def cell(values: np.ndarray, task: int) -> str:
        return amount(values[task] * step.size, signed=True)

    columns = {
        capital(data.noun): [with_how_known(data, task) for task in tasks],
        f"Change {step.words}": [cell(rates.estimate, task) for task in tasks],
        "90% interval": [
            "–" if np.isnan(rates.low[task]) else f"{cell(rates.low, task)} to {cell(rates.high, task)}"
            for task in tasks
        ],
        "Percentile": ["–" if np.isnan(ranks[task]) else f"{np.clip(ranks[task], 1, 99):.0f}" for task in tasks],
    }
    if np.isnan(rates.low).all():
        del columns["90% interval"]
    guide = (
        f"This is the change in {target_words(data)} {step.words}, over each {data.noun}'s own record. The percentile "
        f"sets it beside the others over that same stretch{of_sample(data)}: at 90, nine in ten rise less or fall more."
    )
    if step.note:
        guide += f" {step.note}"
    if unrated := len(data.tasks) - len(tasks):
        guide += f" {unrated_words(data, feature, unrated)}"
    rows = list(zip(*columns.values(), strict=True))
    return DisplayTable(list(columns), rows, guide=guide, subjects=[(task,) for task in tasks])


def _fastest(view: StudyView) -> list[Block]:
    data, feature = view.data, _feature(view)
    found, blocks = cohort_rate(data, feature), list[Block]()
    if found and found.turn:
        ways = " and then ".join(found.turn.ways)
        blocks.append(Caution(f"On average, {target_words(data)} {ways}, so one rate says little of the course."))
    if (differ := differ_on(view.comparison, feature)) is False and not whole_change_differs(data):
        blocks.append(Caution(_no_differences(data, feature)))
    elif differ and judge_features(view.comparison).drifting[feature]:
        blocks.append(Caution("These records cannot tell whether the trends will last, so the order may change."))
    return [*blocks, rates_rows(data, feature, bool(found and found.mean < 0))]


def _no_differences(data: StudyData, feature: int) -> str:
    nouns = plural(data.noun)
    if is_grouped(data, feature):
        return f"Single {nouns} cannot be told apart in this, so the order may come from their groups alone."
    return (
        f"There is no sign that {nouns} differ in this, so the order may come from chance, or from where each record "
        "starts and ends."
    )


def _export(view: StudyView) -> pd.DataFrame:
    names = [view.data.feature_names[place] for place in numeric_features(view.data)]
    tables = pd.concat([rates_table(view.data, name) for name in names], keys=names, names=["feature"])
    return tables.swaplevel().reset_index()


COURSES = Section(
    lambda view: "Everybody's course",
    [Figure("courses", lambda view: courses_chart(view.data, _feature(view)))],
    shown_in=("report", "overview"),
    position=44,
)
FASTEST = Section(
    _heading,
    [_fastest],
    [
        Export(
            "Rates",
            lambda view: (
                f"The change in {view.data.target.label} for one unit of each feature (a day, for a date), with its "
                f"90% interval, and its percentile in the cohort over the same range{of_sample(view.data)}."
            ),
            _export,
            "rates",
            "Rates of change",
            rows=lambda data: len(data.tasks) * len(numeric_features(data)),
        )
    ],
    shown_in=("report", "overview"),
    position=45,
    folded=RANKINGS,
)


class Rates(Analysis):
    name = "rates"
    topic = "Course"
    result = OwnLevels
    sections = (COURSES, FASTEST)
    computes_new_tasks = True
    uses_groups = True
    absent = "A rate needs a number or a date that varies. This study has no such feature."

    def applies(self, data: StudyData) -> bool:
        return bool(numeric_features(data))

    def has_findings(self, data: StudyData) -> bool:
        """Without a result, the stored curves give the rates."""
        return self.applies(data)

    def compute(self, context: FitContext, data: StudyData, amount: int) -> OwnLevels | None:
        with one_thread():
            return find_own_levels(context, data)

    def among_scores(self, result: OwnLevels, count: int) -> OwnLevels:
        return replace(result, total_p=min(1.0, count * result.total_p))

    def headline(self, view: StudyView) -> str:
        return self.joint_headline(view, [view])

    def joint_headline(self, view: StudyView, scores: Sequence[StudyView]) -> str:
        return cohort_sentences([own.comparison for own in scores])

    def details(self, view: StudyView) -> str:
        return cohort_interval(view.comparison)
