"""A report's tables, rounded for people."""

import math
from typing import Any

import numpy as np

from mtsim_core._utils.wording import capital, counted, describe_rank, percent, plural, rounded
from mtsim_core.presentation.display_tables import group_rows, model_rows, noise_floor_note, outlier_rows, unsure_note
from mtsim_core.presentation.exports.summaries import nearest_table, too_many_for_intervals, weights_table
from mtsim_core.presentation.report.blocks import MOST_ROWS, Block, Table
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData


def group_table(comparison: Comparison, count: int, linkage: str) -> Table:
    data, shown = comparison.data, group_rows(comparison, count, linkage)
    if len(data.tasks) <= MOST_ROWS:
        return Table(shown.headings, shown.rows, guide=unsure_note(comparison, count))
    sizes = np.bincount(comparison.grouping(linkage).groups(count))
    rows = [
        (number, f"{counted(sizes[int(number)], data.noun)}, named in the workbook", *rest)
        for number, _members, *rest in shown.rows
    ]
    return Table(shown.headings, rows)


def outlier_table(comparison: Comparison) -> Table:
    noun, shown = comparison.data.noun, outlier_rows(comparison)
    guide = (
        f"The distance is the mean to the nearest few. It is set against the {noun}'s own noise, or those with the "
        f"fewest rows would always come first. The median {noun} has 1×."
    )
    return Table(shown.headings, shown.rows, f"Which {plural(noun)} are least like the rest?", guide)


def model_table(comparison: Comparison) -> Table:
    shown = model_rows(comparison)
    return Table(shown.headings, shown.rows, "Each model, the worst first", noise_floor_note(comparison.data))


def nearest_blocks(comparison: Comparison) -> list[Block]:
    table, data, noun = nearest_table(comparison), comparison.data, comparison.data.noun
    headings = [capital(noun), "Nearest", "Distance", "Yardstick"]
    if "noise" not in table:
        too_many = comparison.data.resamples is not None and too_many_for_intervals(comparison.data)
        note = f"With so many {plural(noun)}, what the {data.draw_noun}s say is given only for those in detail below."
        return [note * too_many, Table(headings, [_nearest(row, data) for row in table.itertuples()])]
    drawn = "curves were drawn from the posterior" if data.pooled else "rows were resampled and its model fitted again"
    guide = (
        f"Each {noun}'s {drawn}. A neighbour that is seldom among the nearest few (five, or fewer in a small study) "
        "may be there by chance. Two are not distinguishable when noise alone puts them as far apart as they are."
    )
    rows = [_nearest(row, data) + _resampled(row, data.draw_noun) for row in table.itertuples()]
    return [guide, Table([*headings, "90% interval", "Among the nearest in", "Distinguishable"], rows)]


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


def weight_table(comparison: Comparison) -> Table:
    table = weights_table(comparison).sort_values(["weight", "importance"], ascending=False, kind="stable")
    rows = [
        [
            row.feature,
            percent(row.weight) if row.factor else "off",
            percent(row.importance),
            rounded(row.typical_effect),
        ]
        for row in table.itertuples()
    ]
    effect = f"Typical effect on {comparison.data.target.label}"
    return Table(["Feature", "Mean weight", "Models' own importance", effect], rows)
