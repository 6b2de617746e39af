"""The exported tables that a report shows, rounded for people."""

import math
from typing import Any

from mtsim_core.exports import nearest_table, weights_table
from mtsim_core.report.blocks import Block, Table
from mtsim_core.study import Comparison
from mtsim_core.wording import capital, percent, rounded, standing


def nearest_blocks(comparison: Comparison) -> list[Block]:
    table, noun = nearest_table(comparison), comparison.record.noun
    headings = [capital(noun), "Nearest", "Distance", "Yardstick"]
    if "noise" not in table:
        return [Table(headings, [_nearest(row) for row in table.itertuples()])]
    guide = (
        f"Each {noun}'s rows were resampled and its model fitted again. A neighbour that is seldom among the nearest "
        "few (five, or fewer in a small study) may be there by chance. Two are not distinguishable when resampling "
        "alone puts them as far apart as they are."
    )
    rows = [_nearest(row) + _resampled(row) for row in table.itertuples()]
    return [guide, Table([*headings, "90% interval", "Among the nearest in", "Distinguishable"], rows)]


def _nearest(row: Any) -> list[str]:
    if math.isnan(row.distance):
        return [row.task, "none", "–", "too little shared data"]
    return [row.task, row.nearest, rounded(row.distance), standing(row.closer_than)]


def _resampled(row: Any) -> list[str]:
    if math.isnan(row.low):
        return ["–" if math.isnan(row.distance) else "not validated", "–", "–"]
    return [
        f"{rounded(row.low, 2)} to {rounded(row.high, 2)}",
        f"{percent(row.among_nearest)} of resamples",
        "no" if row.distance <= row.noise else "yes",
    ]


def weight_rows(comparison: Comparison) -> Table:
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
