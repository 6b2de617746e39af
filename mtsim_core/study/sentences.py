"""What a study shows, in plain words. They describe the models, never causes or diagnoses."""

import numpy as np

from mtsim_core.study.comparison import Comparison
from mtsim_core.wording import capital, percent, plural, rounded, standing


def overview_sentence(comparison: Comparison) -> str:
    record, pairs = comparison.record, comparison.closest_pairs(1)
    if not pairs:
        return f"No two {plural(record.noun)} share enough data to be compared."
    one, other = pairs[0]
    return f"{capital(record.called(one))} and {record.called(other)} are most alike."


def task_sentence(comparison: Comparison, task: int) -> str:
    record, nearest = comparison.record, int(comparison.neighbours[task])
    if nearest < 0:
        return f"{capital(record.called(task))} shares too little data with any other {record.noun} to be compared."
    yardstick = _yardstick(comparison, task, nearest)
    return f"{capital(record.called(task))} responds most like {record.called(nearest)}: {yardstick}."


def pair_sentence(comparison: Comparison, task: int, other: int) -> str:
    record = comparison.record
    if not comparison.comparable[task, other]:
        shared = (
            "no weighted feature"
            if np.isnan(comparison.distances[task, other])
            else f"too little data (coverage {percent(comparison.coverage[task, other])})"
        )
        return f"{capital(record.called(task))} and {record.called(other)} share {shared}, so they cannot be compared."
    return f"From {record.called(task)} to {record.called(other)}: {_yardstick(comparison, task, other)}."


def _yardstick(comparison: Comparison, task: int, other: int) -> str:
    distance = comparison.distances[task, other]
    return f"distance {rounded(distance)}, {standing(float(comparison.closer_than(distance)))}"
