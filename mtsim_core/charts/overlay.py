"""A few tasks' curves over each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mtsim_core.arrays import Floats
from mtsim_core.charts import style
from mtsim_core.charts.chart import Chart, Spec
from mtsim_core.charts.panels import Panel, along, grid, span_of
from mtsim_core.charts.ranking import ends_of
from mtsim_core.exports import curves_table
from mtsim_core.measure import Curve, coupling
from mtsim_core.study import Comparison, Record
from mtsim_core.study.matched import CAVEAT, carried_over, match_of, matched_curve
from mtsim_core.study.readings import smoothing_note
from mtsim_core.wording import percent, rounded

TOP_FEATURES = 6
FEATURES_A_PAGE = 18
ROLES: tuple[Spec, ...] = (
    {"mode": "lines", "line": {"width": 3.5}, "marker": {"size": 11}},
    {"mode": "lines+markers", "line": {"width": 1.6}, "marker": {"size": 5, "symbol": "circle-open"}},
    {"mode": "lines", "line": {"width": 1.8, "dash": "9px,4px"}, "marker": {"size": 9, "symbol": "diamond"}},
)


@dataclass(frozen=True)
class Line:
    task: int
    role: int
    caption: str = ""
    stand_in: str | None = None

    @property
    def shade(self) -> str:
        return self.stand_in or style.colour(self.task)

    def legend(self, record: Record) -> str:
        return f"{self.caption}{style.named(record, self.task)} (mean {rounded(record.means[self.task])})"

    def look(self) -> Spec:
        role, shade = ROLES[self.role], {"color": self.shade}
        return {"mode": role["mode"], "line": role["line"] | shade, "marker": role["marker"] | shade}


def neighbourhood(
    comparison: Comparison, task: int, *, own_scales: bool = False, arranged_by: Comparison | None = None
) -> Chart:
    """A task over its nearest and its farthest, on the features that weigh most."""
    record = comparison.record
    near, far = ends_of(comparison, task, 1)
    lines = [
        Line(task, 0),
        *(Line(other, 1, "Most alike: ") for other in near),
        *(Line(other, 2, "Least alike: ") for other in far),
    ]
    weights = (arranged_by or comparison).importances[task]
    features = np.argsort(-weights, kind="stable")[: min(TOP_FEATURES, np.count_nonzero(weights))]
    notes = {feature: f"weight {percent(weights[feature])}" for feature in features}
    question = f"How does {record.called(task)} respond, beside the most and least alike?"
    return _chart(record, question, lines, notes, own_scales, coupled=False)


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
    record, breakdown = comparison.record, comparison.breakdown(task)
    features = comparison.listed(task, other)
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
    return _chart(record, question, [Line(task, 0), Line(other, 1)], notes, own_scales, coupled=coupled)


def _chart(
    record: Record, question: str, lines: Sequence[Line], notes: Mapping[int, str], own_scales: bool, *, coupled: bool
) -> Chart:
    tasks, lines = [line.task for line in lines], _told_apart(lines)
    effects = _reach(record, tasks, list(notes))
    panels = []
    for place, (feature, note) in enumerate(notes.items()):
        span = span_of(effects[place] if own_scales else np.concatenate([[], *effects]))
        traces = _coupling(record, tasks, feature) if coupled else []
        drawn = _levels if record.features[feature].categorical else _numbers
        traces += drawn(record, lines, feature, span)
        panels.append(Panel(feature, note, traces, span, _matches_named(record, lines, feature)))
    legend = [{**line.look(), "name": line.legend(record)} for line in lines]
    guide = (
        f"Each curve shows how far the model's {record.target.label} lies above or below its average as one feature "
        f"changes. The shading beneath shows where each {record.noun} has data, and a dotted line where it has none. "
        + (
            "Each plot has its own scale, so a tiny effect can look large."
            if own_scales
            else "All plots share one scale."
        )
        + (" A band or whisker is a 90% interval, from refitting to resampled rows." if record.resamples else "")
        + (" Grey threads join the points that the distance compares." if coupled else "")
        + smoothing_note(record)
        + (f" An arrow names a best match, which is drawn along this feature's axis. {CAVEAT}")
        * (record.matches is not None)
    )

    def table() -> pd.DataFrame:
        points = curves_table(record)
        matched = [(task, match_of(record, tasks[0], task, feature)) for task in tasks for feature in notes]
        shown = [(record.tasks[task], record.feature_names[feature]) for task, feature in matched]
        return points[pd.MultiIndex.from_frame(points[["task", "feature"]]).isin(shown)]

    return Chart(question, guide, grid(record, panels, legend), table)


def _matches_named(record: Record, lines: Sequence[Line], feature: int) -> str:
    """Each in its line's colour. Nothing where all are namesakes."""
    matches = [match_of(record, lines[0].task, line.task, feature) for line in lines[1:]]
    if set(matches) <= {feature}:
        return ""
    names = (
        f'<span style="color:{line.shade}">{style.text(record.feature_names[match], 22 // len(matches))}</span>'
        for line, match in zip(lines[1:], matches, strict=True)
    )
    return f" → {', '.join(names)}"


def _told_apart(lines: Sequence[Line]) -> list[Line]:
    """There are more tasks than colours. One whose colour is taken on this plot is drawn in none."""
    spare, taken = [style.MUTED, style.INK], [line.shade for line in lines]
    return [replace(line, stand_in=spare.pop()) if line.shade in taken[:at] else line for at, line in enumerate(lines)]


def _reach(record: Record, tasks: list[int], features: list[int]) -> list[Floats]:
    """For each feature, the effects that its plot must have room for."""
    reach = []
    for feature in features:
        curves = [matched_curve(record, tasks[0], task, feature) for task in tasks]
        sides = [c.effect + side * (0 if c.margin is None else c.margin) for c in curves for side in (-1, 1)]
        reach.append(np.concatenate(sides))
    return reach


def _estimable(record: Record, lines: Sequence[Line], feature: int) -> list[tuple[Line, Curve]]:
    """Drawn last to first, so that the reference lies on top."""
    curves = [(line, matched_curve(record, lines[0].task, line.task, feature)) for line in reversed(lines)]
    return [(line, curve) for line, curve in curves if curve.estimable]


def _numbers(record: Record, lines: Sequence[Line], feature: int, span: tuple[float, float]) -> list[Spec]:
    curves, described = _estimable(record, lines, feature), record.features[feature]
    if not curves:
        return [{"x": [None], "y": [None]}]
    low, high = min(curve.edges[0] for _, curve in curves), max(curve.edges[-1] for _, curve in curves)
    cuts = np.linspace(low, high, 31)
    traces = []
    for line, curve in curves:
        shade = line.shade
        density = np.diff(np.interp(cuts, curve.edges, np.append(0, np.cumsum(curve.share))))
        heights = _beneath(span, density / density.max())
        outline = {"x": along(described, cuts.repeat(2)), "y": np.concatenate([span[:1], heights.repeat(2), span[:1]])}
        beyond = {
            "x": along(described, np.array([low, curve.edges[0], np.nan, curve.edges[-1], high])),
            "y": curve.effect[[0, 0, 0, -1, -1]],
        }
        own_values = _own_values(record, lines[0].task, line.task, feature)
        hover = (
            f"{style.named(record, line.task)}<br>at %{{{'text' if own_values else 'x'}}}: %{{y:+.3~g}}<extra></extra>"
        )
        if curve.margin is not None:
            low_side, high_side = curve.effect - curve.margin, curve.effect + curve.margin
            traces.append(style.band(along(described, curve.edges), low_side, high_side, style.faint(shade, 0.18)))
        traces += [
            {**outline, "mode": "none", "fill": "toself", "fillcolor": style.faint(shade, 0.16), "hoverinfo": "skip"},
            {**beyond, "mode": "lines", "line": {"color": shade, "width": 1.4, "dash": "dot"}, "hoverinfo": "skip"},
            {
                "x": along(described, curve.edges),
                "y": curve.effect,
                **line.look(),
                **own_values,
                "name": style.named(record, line.task),
                "hovertemplate": hover,
            },
        ]
    return traces


def _own_values(record: Record, task: int, other: int, feature: int) -> Spec:
    """A curve that is drawn along another feature's axis reads in its own units under the pointer."""
    match = match_of(record, task, other, feature)
    if match == feature:
        return {}
    own, edges = record.features[match], record.curves[other, match].single().edges
    return {"text": [f"{style.text(own.name, 32)} {own.reading(edge)}" for edge in edges]}


def _levels(record: Record, lines: Sequence[Line], feature: int, span: tuple[float, float]) -> list[Spec]:
    """Dots side by side: a line would claim that there is something between two levels."""
    traces: list[Spec] = [{"x": [None], "y": [None]}]
    width = 0.6 / len(lines)
    for line, curve in _estimable(record, lines, feature):
        x, look = curve.edges + width * (lines.index(line) - (len(lines) - 1) / 2), line.look()
        margin = curve.margin
        shares = {"type": "bar", "x": x, "y": _beneath(span, curve.share) - span[0], "base": span[0], "width": width}
        hover = f"{style.named(record, line.task)}<br>%{{text}}: %{{y:+.3~g}}<extra></extra>"
        traces += [
            {**shares, "marker": {"color": style.faint(line.shade, 0.25)}, "hoverinfo": "skip"},
            {
                "x": x,
                "y": curve.effect,
                "mode": "markers",
                "marker": look["marker"] | {"size": 10, "line": {"width": 2 * (line.role == 1)}},
                "error_y": {} if margin is None else style.whiskers(margin, margin, line.shade),
                "text": [style.text(level) for level in curve.levels or ()],
                "name": style.named(record, line.task),
                "hovertemplate": hover,
            },
        ]
    return traces


def _beneath(span: tuple[float, float], shares: Floats) -> Floats:
    return span[0] + 0.16 * (span[1] - span[0]) * shares


def _coupling(record: Record, tasks: list[int], feature: int) -> list[Spec]:
    features = [match_of(record, tasks[0], task, feature) for task in tasks]
    curves = record.measured[tasks, features]
    if record.axes[feature].categorical or not curves.lengths.all():
        return []
    path = coupling(record.ruler.points([(curves[[side]], own) for side, own in enumerate(features)]), record.settings)
    x, y = np.full((2, len(path), 3), np.nan)
    for side, (task, own) in enumerate(zip(tasks, features, strict=True)):
        curve = record.curve(task, own)
        at = (np.array(record.axes[own].knots) if record.settings.grid == "common" else curve.edges[1:])[path[:, side]]
        x[:, side], y[:, side] = carried_over(record, at, own, feature), np.interp(at, curve.edges, curve.effect)
    threads = {"x": along(record.features[feature], x.ravel()), "y": y.ravel()}
    return [
        {**threads, "mode": "lines", "line": {"color": style.GREY, "width": 1}, "name": "coupling", "hoverinfo": "skip"}
    ]
