"""A few tasks' curves over each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import percent, rounded
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart
from mtsim_core.presentation.charts.overlay_traces import Line, coupling_traces, level_traces, number_traces
from mtsim_core.presentation.charts.panels import Panel, effect_range, grid
from mtsim_core.presentation.charts.ranking import nearest_and_farthest
from mtsim_core.presentation.tables.display import smoothing_note
from mtsim_core.presentation.tables.long_form import curves_table
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.matched_curves import CAVEAT, matched_curve, matched_feature
from mtsim_core.results.naming import name_task
from mtsim_core.results.study_data import StudyData

TOP_FEATURES = 6
FEATURES_A_PAGE = 18


def neighbourhood(
    comparison: Comparison, task: int, *, own_scales: bool = False, arranged_by: Comparison | None = None
) -> Chart:
    """A task over its nearest and its farthest, on the features that weigh most."""
    data = comparison.data
    near, far = nearest_and_farthest(comparison, task, 1)
    lines = [
        Line(task, 0),
        *(Line(other, 1, "Most alike: ") for other in near),
        *(Line(other, 2, "Least alike: ") for other in far),
    ]
    weights = (arranged_by or comparison).importances[task, : len(data.model_features)]
    features = np.argsort(-weights, kind="stable")[: min(TOP_FEATURES, np.count_nonzero(weights))]
    notes = {feature: f"weight {percent(weights[feature])}" for feature in features}
    question = f"How does {name_task(data, task)} respond, beside the most and least alike?"
    return _chart(data, question, lines, notes, own_scales, coupled=False)


def pair_curves(
    comparison: Comparison,
    task: int,
    other: int,
    *,
    page: int | None = None,
    own_scales: bool = False,
    coupled: bool = False,
) -> Chart:
    """Both curves of each feature, the largest contribution first; FEATURES_A_PAGE of them if a `page` is given."""
    data, breakdown = comparison.data, comparison.breakdown(task)
    features = comparison.drawn(task, other)
    if page is not None:
        features = features[page * FEATURES_A_PAGE :][:FEATURES_A_PAGE]
    distances, overlaps = breakdown.distance[other], breakdown.overlap[other]
    notes = {
        f: "cannot be compared"
        if np.isnan(distances[f])
        else f"distance {rounded(distances[f], 2)}, overlap {percent(overlaps[f])}"
        for f in features
    }
    question = "How does each of the two respond to each feature?"
    return _chart(data, question, [Line(task, 0), Line(other, 1)], notes, own_scales, coupled=coupled)


def _chart(
    data: StudyData, question: str, lines: Sequence[Line], notes: Mapping[int, str], own_scales: bool, *, coupled: bool
) -> Chart:
    tasks, lines = [line.task for line in lines], _told_apart(lines)
    effects = _reach(data, tasks, list(notes))
    panels = []
    for place, (feature, note) in enumerate(notes.items()):
        span = effect_range(effects[place] if own_scales else np.concatenate([[], *effects]))
        traces = coupling_traces(data, tasks, feature) if coupled else []
        drawn = level_traces if data.features[feature].categorical else number_traces
        traces += drawn(data, lines, feature, span)
        panels.append(Panel(feature, note, traces, span, _matches_named(data, lines, feature)))
    legend = [{**line.look(), "name": line.legend(data)} for line in lines]
    source = "the pooled model's posterior" if data.pooled else "refitting to resampled rows"
    guide = (
        f"Each curve shows how far the model's {data.target.label} lies above or below its average as one feature "
        f"changes. The shading beneath shows where each {data.noun} has data, and a dotted line where it has none. "
        + (
            "Each plot has its own scale, so a tiny effect can look large."
            if own_scales
            else "All plots share one scale."
        )
        + (f" A band or whisker is a 90% interval, from {source}." if data.resamples else "")
        + (" Grey threads join the points that the distance compares." if coupled else "")
        + smoothing_note(data)
        + (f" An arrow names a best match, which is drawn along this feature's axis. {CAVEAT}")
        * (data.matches is not None)
    )

    def table() -> pd.DataFrame:
        points = curves_table(data)
        matched = [(task, matched_feature(data, tasks[0], task, feature)) for task in tasks for feature in notes]
        shown = [(data.tasks[task], data.feature_names[feature]) for task, feature in matched]
        return points[pd.MultiIndex.from_frame(points[["task", "feature"]]).isin(shown)]

    return Chart(question, guide, grid(data, panels, legend), table)


def _matches_named(data: StudyData, lines: Sequence[Line], feature: int) -> str:
    """Each in its line's colour. Nothing where all are namesakes."""
    matches = [matched_feature(data, lines[0].task, line.task, feature) for line in lines[1:]]
    if set(matches) <= {feature}:
        return ""
    names = (
        f'<span style="color:{line.shade}">{style.text(data.feature_names[match], 22 // len(matches))}</span>'
        for line, match in zip(lines[1:], matches, strict=True)
    )
    return f" → {', '.join(names)}"


def _told_apart(lines: Sequence[Line]) -> list[Line]:
    """There are more tasks than colours. One whose colour is taken on this plot is drawn in none."""
    spare, taken = [style.MUTED, style.INK], [line.shade for line in lines]
    return [replace(line, stand_in=spare.pop()) if line.shade in taken[:at] else line for at, line in enumerate(lines)]


def _reach(data: StudyData, tasks: list[int], features: list[int]) -> list[Floats]:
    """For each feature, the effects that its plot must have room for."""
    reach = []
    for feature in features:
        curves = [matched_curve(data, tasks[0], task, feature) for task in tasks]
        sides = [c.effect + side * (0 if c.margin is None else c.margin) for c in curves for side in (-1, 1)]
        reach.append(np.concatenate(sides))
    return reach
