"""One task's visits, fitted course and forecast, over the courses of some who are near."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core.analyses.distances.nearness import nearness
from mtsim_core.analyses.forecasts.fan import fan, has_fan
from mtsim_core.analyses.forecasts.result import Forecaster
from mtsim_core.analyses.rates.courses import Courses, task_courses
from mtsim_core.analyses.rates.features import time_feature
from mtsim_core.analyses.rates.sentences import target_words
from mtsim_core.analyses.rates.slopes import is_total
from mtsim_core.cohort.encoding import as_dates
from mtsim_core.errors import MtsimError
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import Chart, Spec
from mtsim_core.reporting.panels import along, feature_ticks
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.naming import name_task
from mtsim_core.study.result import StudyData
from mtsim_core.study.visits import MOST_OF_A_TASK, Visits

NEAREST = 5


def has_course(data: StudyData, task: int, visits: Visits | None) -> bool:
    if visits is not None and len(visits.of(task)):
        return True
    return (time := time_feature(data)) is not None and len(_course(task_courses(data, time), task)[0]) > 1


def _course(courses: Courses, task: int, span: Floats | None = None) -> tuple[Floats, Floats]:
    """Over the task's own record, as far as that lies within `span`."""
    low, high = courses.ends[task]
    low, high = (low, high) if span is None else (max(low, span[0]), min(high, span[1]))
    if not low < high or np.isnan(courses.scores[task]).all():
        return np.zeros(0), np.zeros(0)
    return _between(courses, task, low, high)


def _between(courses: Courses, task: int, low: float, high: float) -> tuple[Floats, Floats]:
    x = np.union1d(courses.x[(courses.x > low) & (courses.x < high)], [low, high])
    known = ~np.isnan(courses.scores[task])
    return x, np.interp(x, courses.x[known], courses.scores[task, known])


def _leading_into(data: StudyData, x: Floats, fitted: Floats, start: float) -> Floats:
    """A forecast starts from the trend and the noise that carries over, which a study keeps for the last visit alone.

    Looking back, that fades as it does looking ahead. A course through the visits has nearly all of it already.
    """
    noise = Forecaster.of(data).forecasts.cohorts[-1].noise
    return fitted + (start - fitted[-1]) * np.exp((x - x[-1]) / (noise.range if noise.serial else np.ptp(x) or 1))


def course_chart(comparison: Comparison, task: int, score: int = 0, visits: Visits | None = None) -> Chart:
    """`visits` are of that score, and only for those who may see the rows."""
    data, who = comparison.data.parts[score], name_task(comparison.data, task)
    own = data.task_index(comparison.data.tasks[task])
    if not has_course(data, own, visits):
        raise MtsimError(f"There is no course over time to draw for {who}.")
    rows = visits.of(own) if visits else np.zeros((0, 3))
    place = visits.feature if visits and len(rows) else time_feature(data)
    assert place is not None
    feature, shade, timed = data.features[place], charts.colour(0), place == time_feature(data)

    def line(x: Floats, y: Floats, name: str, **style: object) -> Spec:
        hover = f"{name} at %{{x}}: %{{y:.3~r}}<extra></extra>"
        return {"mode": "lines", "x": along(feature, x), "y": y, "name": name, "line": style, "hovertemplate": hover}

    x, fitted = (rows[:, 0], rows[:, 2]) if len(rows) else _course(task_courses(data, place), own)
    drawn = x, fitted
    if forecast := timed and has_fan(data, own):
        times, (estimate, low, high) = fan(data, own)
        if not len(rows):  # a stored record's end is rounded down, and a forecast's start up
            x, fitted = _between(task_courses(data, place), own, x[0], times[0])
        fitted = _leading_into(data, x, fitted, estimate[0])
        drawn = np.append(x, times[0]), np.append(fitted, estimate[0])
    parts = [pd.DataFrame({"x": x, "fitted": fitted} | ({"observed": rows[:, 1]} if len(rows) else {}))]
    traces = [line(*drawn, "Fitted course", color=shade, width=2.5)]
    if feature.categorical:
        traces[0] |= {"mode": "markers", "marker": {"color": shade, "size": 9}}
    if forecast:
        parts.append(pd.DataFrame({"x": times, "forecast": estimate, "low": low, "high": high}))
        traces += [
            charts.band(along(feature, times), low, high, charts.faint(shade, 0.18)) | {"showlegend": False},
            line(times, estimate, "Forecast", color=shade, width=2.5, dash="dash"),
        ]
    if len(rows):
        traces.append(line(x, rows[:, 1], "Measured") | {"mode": "markers", "marker": {"color": charts.INK, "size": 7}})
    elif not feature.categorical:  # a short record is mostly put down to chance, so its line may lie well off this
        traces.append(line(x[[0, -1]], data.means[[own, own]], "Own mean", color=charts.INK, width=1, dash="dot"))
    span = np.array([x[0], parts[-1].x.iloc[-1]])
    near = _near_in(comparison, task, score) if timed else []
    stretches = [_course(task_courses(data, place), other, span) for other in near]
    others = [
        line(*stretch, charts.named(data, other), color=charts.GREY, width=1.2) | {"showlegend": False}
        for other, stretch in zip(near, stretches, strict=True)
        if len(stretch[0])
    ]
    if others:
        others[0] |= {"name": "Others near", "showlegend": True, "legendrank": 2000}
    padded = along(feature, span + 0.03 * (np.ptp(span) or 1) * np.array([-1, 1])).tolist()
    layout = charts.layout(
        250,
        (32, 16, 44, 56),
        xaxis=charts.axis(
            **{"range": padded} | feature_ticks(feature), title=charts.title(charts.text(feature.title, 36))
        ),
        yaxis=charts.axis(
            title=charts.title(charts.text(data.target.label, 30)),
            # On an axis that fits it tightly, the least change would look steep.
            autorangeoptions={"include": (np.mean(fitted) + data.scale * np.array([-0.5, 0.5])).tolist()},
        ),
        **charts.legend_on_top(),
    )
    guide = (
        f"A dark point is one row of the table, of which {MOST_OF_A_TASK} at most are drawn. Only those who may open "
        "the set-up see them. "
    ) * bool(len(rows))
    if not len(rows):
        guide += f"The line is this {data.noun}'s fitted course."
        guide += " The other features are held still." * (not is_total(data, place))
    elif timed and is_total(data, place):
        guide += (
            "The line is the score that a second measurement would be expected to give. It follows the ups and downs "
            "that last from visit to visit, where the rate is that of the trend beneath them."
        )
    else:
        guide += f"The line is what the model expects of this {data.noun} at each, from all its features."
    guide += (
        " The dashed line is the expected score, and nine in ten new measurements should lie in the shaded range. It "
        "goes no further than it was tested, assumes that there is another visit, and knows only its time."
    ) * forecast + " Grey lines are the fitted courses of some who change alike, at their own levels." * bool(others)

    def table() -> pd.DataFrame:
        points = pd.concat(parts, ignore_index=True)
        if feature.categorical:
            return points.assign(x=points.x.map(feature.reading))
        return points.assign(x=as_dates(points.x.to_numpy())) if feature.kind == "date" else points

    figure = {"data": [{"type": "scatter", **trace} for trace in others + traces], "layout": layout}
    question = f"How has {target_words(data)} changed{'' if comparison.data.scores else f' for {who}'}?"
    return Chart(question, guide, figure, table)


def _near_in(comparison: Comparison, task: int, score: int) -> list[int]:
    """A few of those who are about equally near on all scores together, by their places in this score's study."""
    data = comparison.data
    near = [other for other in nearness(comparison, task).tasks[:NEAREST] if data.has_score[other, score]]
    return [data.parts[score].task_index(data.tasks[other]) for other in near]
