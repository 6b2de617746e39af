"""The section on each task's nearest."""

import math
from typing import Any

from mtsim_core._utils.wording import capital, describe_rank, percent, plural, rounded
from mtsim_core.presentation.sections.section import Block, Export, Section
from mtsim_core.presentation.tables.display import DisplayTable
from mtsim_core.presentation.tables.summaries import MOST_TASKS_WITH_INTERVALS, nearest_table, too_many_for_intervals
from mtsim_core.presentation.view import StudyView
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.naming import draw_noun
from mtsim_core.results.study_data import StudyData


def _blocks(comparison: Comparison) -> list[Block]:
    table, data, noun = nearest_table(comparison), comparison.data, comparison.data.noun
    headings = [capital(noun), "Nearest", "Distance", "Yardstick"]
    if "noise" not in table:
        too_many = comparison.data.resamples is not None and too_many_for_intervals(comparison.data)
        note = f"With so many {plural(noun)}, what the {draw_noun(data)}s say is given only for those in detail below."
        return [note * too_many, DisplayTable(headings, [_nearest(row, data) for row in table.itertuples()])]
    drawn = "curves were drawn from the posterior" if data.pooled else "rows were resampled and its model fitted again"
    guide = (
        f"Each {noun}'s {drawn}. A neighbour that is seldom among the nearest few (five, or fewer in a small study) "
        "may be there by chance. Two are not distinguishable when noise alone puts them as far apart as they are."
    )
    rows = [_nearest(row, data) + _resampled(row, draw_noun(data)) for row in table.itertuples()]
    return [guide, DisplayTable([*headings, "90% interval", "Among the nearest in", "Distinguishable"], rows)]


def _nearest(row: Any, data: StudyData) -> list[str]:
    if math.isnan(row.distance):
        return [
            row.task,
            "none",
            "–",
            "too few visits to tell" if data.too_few[row.Index] else "too little shared data",
        ]
    return [row.task, row.nearest, rounded(row.distance), describe_rank(row.closer_than)]


def _resampled(row: Any, draw: str) -> list[str]:
    if math.isnan(row.low):
        return ["–" if math.isnan(row.distance) else "not validated", "–", "–"]
    return [
        f"{rounded(row.low, 2)} to {rounded(row.high, 2)}",
        f"{percent(row.among_nearest)} of {draw}s",
        "no" if row.distance <= row.noise else "yes",
    ]


def _about(view: StudyView) -> str:
    fewer = ", or fewer under best match" if view.data.matches is not None else ""
    return (
        f"Each {view.data.noun}'s nearest. {capital(draw_noun(view.data))}s add a 90% interval (low, high), the share "
        "of them in which it is among the nearest, and the distance that noise alone gives; those columns need a "
        f"reliable signal and at most {MOST_TASKS_WITH_INTERVALS} rows{fewer}."
    )


NEAREST = Section(
    lambda view: f"Who is each {view.data.noun}'s nearest?",
    [lambda view: _blocks(view.comparison)],
    [Export("Nearest", _about, lambda view: nearest_table(view.comparison))],
    needs_signal=True,
)
