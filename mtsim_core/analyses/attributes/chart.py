"""The mean curve of each level of an attribute, over the tasks' own curves."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, sample_places
from mtsim_core._utils.wording import counted, plural
from mtsim_core.analyses.attributes.effects import coded_attributes, task_levels
from mtsim_core.analyses.attributes.sentences import strongest
from mtsim_core.analyses.rates.courses import task_courses
from mtsim_core.analyses.rates.sentences import along_words, target_words
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import Chart, Spec
from mtsim_core.reporting.panels import along, feature_ticks
from mtsim_core.study.result import StudyData

MOST_DRAWN = 200


def levels_chart(data: StudyData, attribute: str) -> Chart:
    """On the feature that the attribute goes with most clearly, or else over time."""
    effect = strongest(data)[attribute]
    units, attributes, _ = coded_attributes(data)
    coded, place = next(each for each in attributes if each.name == attribute), data.feature_index(effect.feature)
    feature, knots, members = data.features[place], np.array(data.axes[place].knots), task_levels(units, coded)
    assert effect.bands is not None
    bands, drawn = effect.bands.swapaxes(0, 1), np.array(sample_places(len(members), MOST_DRAWN, data.settings.seed))
    beneath, above = [], []
    for level, (name, (mean, low, high)) in enumerate(zip(coded.levels, bands, strict=True)):
        shade, seen, shown = charts.colour(level), ~np.isnan(mean), charts.text(name, 24)
        x, count = along(feature, knots[seen]), counted(int((coded.members == level).sum()), data.plain_noun)
        line = {"y": mean[seen], "name": f"{shown} ({charts.text(count)})"}
        line["hovertemplate"] = f"{shown}: %{{y:.3~r}}<extra></extra>"
        if feature.categorical:
            x, whiskers = x + 0.6 * ((level + 0.5) / len(bands) - 0.5), (mean - low)[seen]
            marks = {"marker": {"color": shade, "size": 9}, "error_y": charts.whiskers(whiskers, whiskers, shade)}
            above.append({**line, "x": x, "mode": "markers", **marks})
        else:
            courses = task_courses(data, place)
            own = courses.seen[units.tasks[drawn[members[drawn] == level]]]
            beneath.append(_thin_lines(along(feature, courses.x), own, shade))
            beneath.append(charts.band(x, low[seen], high[seen], charts.faint(shade, 0.2)))
            above.append({**line, "x": x, "mode": "lines", "line": {"color": shade, "width": 3}})
    layout = charts.layout(
        362,
        (32, 16, 52, 68),
        xaxis=charts.axis(title=charts.title(charts.text(feature.title, 60)), showgrid=False, **feature_ticks(feature)),
        yaxis=charts.axis(title=charts.title(charts.text(data.target.label, 44))),
        **charts.legend_on_top(),
    )
    traces = [{"type": "scatter", **each} for each in [*({**each, "showlegend": False} for each in beneath), *above]]

    def table() -> pd.DataFrame:
        rows = [
            (attribute, name, feature.name, feature.reading(x), *values)
            for name, own in zip(coded.levels, bands, strict=True)
            for x, values in zip(knots, own.T, strict=True)
        ]
        return pd.DataFrame(rows, columns=["attribute", "level", "feature", "x", "mean", "low", "high"]).dropna()

    tasks = plural(data.plain_noun)
    mark, around = ("dot", "whisker") if feature.categorical else ("thick line", "band")
    guide = (
        f"Each {mark} is the average of the {tasks} with one {'range' if coded.step else 'value'} of {attribute}, "
        f"and its {around} is a 95% interval."
        + f" Each thin line is the fitted course of one {data.noun}." * (not feature.categorical)
        + f" {len(drawn):,} are drawn, chosen at random." * (len(drawn) < len(members) and not feature.categorical)
        + " The differences in how they change may be chance." * (not effect.found)
    )
    way = along_words(data, [data.feature_index(feature.name)])
    question = f"How does {target_words(data)} change {way}, by {attribute}?"
    return Chart(question, guide, {"data": traces, "layout": layout}, table)


def _thin_lines(x: Floats, scores: Floats, shade: str) -> Spec:
    y = np.pad(scores, [(0, 0), (0, 1)], constant_values=np.nan).astype(np.float32)
    line = {"color": charts.faint(shade, 0.22), "width": 1}
    return {
        "x": np.tile(np.append(x, x[-1]), len(y)),
        "y": y.ravel(),
        "mode": "lines",
        "line": line,
        "hoverinfo": "skip",
    }
