"""What a study's settings add once its curves have been compared by name: best matches, and smoothing's effect."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.limits import Limits
from mtsim_core.measure import matched_overlaps, weighted_mean
from mtsim_core.results.smoothing import MOST_REFERENCES, SmoothingEffect
from mtsim_core.results.study_data import StudyData
from mtsim_core.settings import Settings


def enforce_matching(values: Sequence[Floats], settings: Settings) -> None:
    """From each task's (rows, features), so it needs no model. The time grows with the square of the curves."""
    if settings.match != "best":
        return
    limits = Limits.read()
    curves = sum(int((np.fmin.reduce(own) < np.fmax.reduce(own)).sum()) for own in values)
    way_out = "Or match by name, and declare which names are the same."
    limits.enforce("max_matched_curves", curves, f"Best match would compare {curves:,} curves with each other", way_out)
    limits.enforce_memory(0, len(values), 2 * values[0].shape[1], way_out)


def rematched(
    data: StudyData,
    distances: Floats,
    overlap: Floats,
    values: Sequence[Floats],
    everyone: Sequence[Floats],
    rows: Ints | None = None,
) -> Ints | None:
    """Under best match, turns the namesakes' `distances` and `overlap` into the matches', and returns those."""
    if data.settings.match != "best":
        return None
    matches = data.metric.rematch(data.measured, distances, rows)
    references = np.arange(len(values)) if rows is None else rows
    matched_overlaps(values, everyone, data.metric.levels, matches, references, overlap)
    return matches


def with_pairs(
    data: StudyData, distances: Floats, overlap: Floats, values: Sequence[Floats], everyone: Sequence[Floats]
) -> StudyData:
    """`distances` and `overlap` are by name. `everyone` holds the values that the axes were pooled from."""
    matches = rematched(data, distances, overlap, values, everyone)
    data = replace(data, distances=distances, overlap=overlap, matches=matches)
    return data if data.smoothed is None else replace(data, smoothing_effect=_smoothing_effect(data))


def _smoothing_effect(data: StudyData) -> SmoothingEffect | None:
    count, measured_smooth = len(data.tasks), data.settings.smoothing == "distances"
    rows = np.linspace(0, count - 1, min(count, MOST_REFERENCES)).round().astype(np.intp)
    unused = data.metric.distances(data.curves if measured_smooth else data.shown, None if len(rows) == count else rows)
    own, other = (weighted_mean(layers, data.importances[rows]) for layers in (data.distances[:, rows], unused))
    own[np.arange(len(rows)), rows] = np.nan
    return SmoothingEffect.between(other, own) if measured_smooth else SmoothingEffect.between(own, other)
