"""What one feature's plot in `overlay` holds: each task's curve, where it has data, and the coupling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import rounded
from mtsim_core.measure import Curve
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Spec
from mtsim_core.presentation.charts.panels import along
from mtsim_core.results.matched_curves import (
    centred_curve,
    convert_axis,
    matched_curve,
    matched_feature,
    observed_curve,
)
from mtsim_core.results.study_data import StudyData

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

    def legend(self, data: StudyData) -> str:
        return f"{self.caption}{style.named(data, self.task)} (mean {rounded(data.means[self.task])})"

    def look(self) -> Spec:
        role, shade = ROLES[self.role], {"color": self.shade}
        return {"mode": role["mode"], "line": role["line"] | shade, "marker": role["marker"] | shade}


def _estimable(data: StudyData, lines: Sequence[Line], feature: int) -> list[tuple[Line, Curve]]:
    """Where each task has data. They are drawn last to first, so that the reference lies on top."""
    curves = [(line, observed_curve(data, lines[0].task, line.task, feature)) for line in reversed(lines)]
    return [(line, curve) for line, curve in curves if curve.estimable]


def number_traces(data: StudyData, lines: Sequence[Line], feature: int, span: tuple[float, float]) -> list[Spec]:
    curves, described = _estimable(data, lines, feature), data.features[feature]
    if not curves:
        return [{"x": [None], "y": [None]}]
    wholes = [matched_curve(data, lines[0].task, line.task, feature) for line, _ in curves]
    low, high = min(whole.edges[0] for whole in wholes), max(whole.edges[-1] for whole in wholes)
    cuts = np.linspace(low, high, 31)
    traces = []
    for (line, curve), whole in zip(curves, wholes, strict=True):
        shade = line.shade
        density = _density(data, line.task, matched_feature(data, lines[0].task, line.task, feature), curve, cuts)
        heights = _beneath(span, density / (density.max() or 1))
        outline = {"x": along(described, cuts.repeat(2)), "y": np.concatenate([span[:1], heights.repeat(2), span[:1]])}
        before, after = whole.edges[whole.edges <= curve.edges[0]], whole.edges[whole.edges >= curve.edges[-1]]
        unobserved = np.concatenate([[low], before, [np.nan], after, [high]])
        beyond = {"x": along(described, unobserved), "y": np.interp(unobserved, whole.edges, whole.effect)}
        own_values = _own_values(data, lines[0].task, line.task, feature)
        hover = (
            f"{style.named(data, line.task)}<br>at %{{{'text' if own_values else 'x'}}}: %{{y:+.3~g}}<extra></extra>"
        )
        if whole.margin is not None:
            low_side, high_side = whole.effect - whole.margin, whole.effect + whole.margin
            traces.append(style.band(along(described, whole.edges), low_side, high_side, style.faint(shade, 0.18)))
        traces += [
            {**outline, "mode": "none", "fill": "toself", "fillcolor": style.faint(shade, 0.16), "hoverinfo": "skip"},
            {**beyond, "mode": "lines", "line": {"color": shade, "width": 1.4, "dash": "dot"}, "hoverinfo": "skip"},
            {
                "x": along(described, curve.edges),
                "y": curve.effect,
                **line.look(),
                **own_values,
                "name": style.named(data, line.task),
                "hovertemplate": hover,
            },
        ]
    return traces


def _density(data: StudyData, task: int, feature: int, curve: Curve, cuts: Floats) -> Floats:
    """Rows that all lie on the edges, as those of a 0/1 feature do, are not spread over the bins between."""
    mass = data.curves[task, feature].masses[: len(curve.edges)]
    if data.pooled is None and data.curves.mass is not None and np.allclose(mass[2:], curve.share[1:]):
        return np.histogram(curve.edges, cuts, weights=mass)[0]
    return np.diff(np.interp(cuts, curve.edges, np.append(0, np.cumsum(curve.share))))


def _own_values(data: StudyData, task: int, other: int, feature: int) -> Spec:
    """A curve that is drawn along another feature's axis reads in its own units under the pointer."""
    match = matched_feature(data, task, other, feature)
    if match == feature:
        return {}
    own, edges = data.features[match], observed_curve(data, other, other, match).edges
    return {"text": [f"{style.text(own.name, 32)} {own.reading(edge)}" for edge in edges]}


def level_traces(data: StudyData, lines: Sequence[Line], feature: int, span: tuple[float, float]) -> list[Spec]:
    """Dots side by side: a line would claim that there is something between two levels."""
    traces: list[Spec] = [{"x": [None], "y": [None]}]
    width = 0.6 / len(lines)
    for line, curve in _estimable(data, lines, feature):
        x, look = curve.edges + width * (lines.index(line) - (len(lines) - 1) / 2), line.look()
        margin = curve.margin
        shares = {"type": "bar", "x": x, "y": _beneath(span, curve.share) - span[0], "base": span[0], "width": width}
        hover = f"{style.named(data, line.task)}<br>%{{text}}: %{{y:+.3~g}}<extra></extra>"
        traces += [
            {**shares, "marker": {"color": style.faint(line.shade, 0.25)}, "hoverinfo": "skip"},
            {
                "x": x,
                "y": curve.effect,
                "mode": "markers",
                "marker": look["marker"] | {"size": 10, "line": {"width": 2 * (line.role == 1)}},
                "error_y": {} if margin is None else style.whiskers(margin, margin, line.shade),
                "text": [style.text(level) for level in curve.levels or ()],
                "name": style.named(data, line.task),
                "hovertemplate": hover,
            },
        ]
    return traces


def _beneath(span: tuple[float, float], shares: Floats) -> Floats:
    return span[0] + 0.16 * (span[1] - span[0]) * shares


def coupling_traces(data: StudyData, tasks: list[int], feature: int) -> list[Spec]:
    features = [matched_feature(data, tasks[0], task, feature) for task in tasks]
    curves = data.measured[tasks, features]
    if data.axes[feature].categorical or not curves.lengths.all():
        return []
    path = data.metric.coupled(curves, features)
    x, y = np.full((2, len(path), 3), np.nan)
    for side, (task, own) in enumerate(zip(tasks, features, strict=True)):
        curve = centred_curve(data, task, own)
        at = (np.array(data.axes[own].knots) if data.settings.grid == "common" else curve.edges[1:])[path[:, side]]
        x[:, side], y[:, side] = convert_axis(data, at, own, feature), np.interp(at, curve.edges, curve.effect)
    threads = {"x": along(data.features[feature], x.ravel()), "y": y.ravel()}
    return [
        {**threads, "mode": "lines", "line": {"color": style.GREY, "width": 1}, "name": "coupling", "hoverinfo": "skip"}
    ]
