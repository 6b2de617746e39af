"""A report's tables, rounded for people."""

import math
from typing import Any

import numpy as np

from mtsim_core._utils.wording import capital, counted, percent, plural, rounded, standing
from mtsim_core.presentation.display_tables import group_rows, model_rows, noise_floor_note, outlier_rows, unsure_note
from mtsim_core.presentation.exports.summaries import nearest_table, too_many_for_standing, weights_table
from mtsim_core.presentation.report.blocks import MOST_ROWS, Block, Table
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import Record


def group_table(comparison: Comparison, count: int, linkage: str) -> Table:
    record, reading = comparison.record, group_rows(comparison, count, linkage)
    if len(record.tasks) <= MOST_ROWS:
        return Table(reading.headings, reading.rows, guide=unsure_note(comparison, count))
    sizes = np.bincount(comparison.grouping(linkage).groups(count))
    rows = [
        (number, f"{counted(sizes[int(number)], record.noun)}, named in the workbook", *rest)
        for number, _members, *rest in reading.rows
    ]
    return Table(reading.headings, rows)


def outlier_table(comparison: Comparison) -> Table:
    noun, reading = comparison.record.noun, outlier_rows(comparison)
    guide = (
        f"The distance is the mean to the nearest few. It is set against the {noun}'s own noise, or those with the "
        f"fewest rows would always come first. The median {noun} has 1×."
    )
    return Table(reading.headings, reading.rows, f"Which {plural(noun)} are least like the rest?", guide)


def model_table(comparison: Comparison) -> Table:
    reading = model_rows(comparison)
    return Table(reading.headings, reading.rows, "Each model, the worst first", noise_floor_note(comparison.record))


def nearest_blocks(comparison: Comparison) -> list[Block]:
    table, record, noun = nearest_table(comparison), comparison.record, comparison.record.noun
    headings = [capital(noun), "Nearest", "Distance", "Yardstick"]
    if "noise" not in table:
        too_many = comparison.record.resamples is not None and too_many_for_standing(comparison.record)
        note = f"With so many {plural(noun)}, what the {record.draw_noun}s say is given only for those in detail below."
        return [note * too_many, Table(headings, [_nearest(row, record) for row in table.itertuples()])]
    drawn = (
        "curves were drawn from the posterior" if record.pooled else "rows were resampled and its model fitted again"
    )
    guide = (
        f"Each {noun}'s {drawn}. A neighbour that is seldom among the nearest few (five, or fewer in a small study) "
        "may be there by chance. Two are not distinguishable when noise alone puts them as far apart as they are."
    )
    rows = [_nearest(row, record) + _resampled(row, record.draw_noun) for row in table.itertuples()]
    return [guide, Table([*headings, "90% interval", "Among the nearest in", "Distinguishable"], rows)]


def _nearest(row: Any, record: Record) -> list[str]:
    if math.isnan(row.distance):
        return [
            row.task,
            "none",
            "–",
            "too few visits to tell" if record.too_few[row.Index] else "too little shared data",
        ]
    return [row.task, row.nearest, rounded(row.distance), standing(row.closer_than)]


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
    effect = f"Typical effect on {comparison.record.target.label}"
    return Table(["Feature", "Mean weight", "Models' own importance", effect], rows)
