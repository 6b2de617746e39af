"""Everybody's course in one picture."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, sample_places
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import plural
from mtsim_core.analyses.rates.courses import places_of, task_courses
from mtsim_core.analyses.rates.sentences import along_words, target_words
from mtsim_core.analyses.rates.slopes import is_total
from mtsim_core.cohort.encoding import as_dates
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import Chart, Spec
from mtsim_core.reporting.panels import along, feature_ticks
from mtsim_core.study.result import StudyData

MOST_DRAWN, MOST_NAMED = 400, 100


@memoize
def courses_chart(data: StudyData, feature: int) -> Chart:
    courses, own, cohort = task_courses(data, feature), data.features[feature], places_of(data, None)
    x, mean, tasks = along(own, courses.x), courses.mean(cohort), plural(data.noun)
    drawn = cohort[sample_places(len(cohort), MOST_DRAWN, data.settings.seed)]

    def lines(scores: Floats, shade: str, width: float, name: str) -> Spec:
        """One trace for all rows of `scores`, with a gap after each, since a trace for each is slow to draw."""
        y = np.pad(np.atleast_2d(scores), [(0, 0), (0, 1)], constant_values=np.nan)
        kept = ~(np.isnan(y) & np.isnan(np.roll(y, 1, axis=1)))
        return {
            "type": "scatter",
            "mode": "lines",
            "x": np.broadcast_to(np.append(x, x[-1]), y.shape)[kept],
            "y": y[kept].astype(np.float32),
            "line": {"color": shade, "width": width},
            "name": name,
            "hovertemplate": f"{name}: %{{y:.3~r}}<extra></extra>",
            "showlegend": False,
        }

    thin = charts.faint(charts.colour(0), float(np.clip(3 / np.sqrt(len(drawn)), 0.15, 0.55)))
    if len(drawn) <= MOST_NAMED:
        traces = [lines(courses.seen[task], thin, 1, charts.named(data, task)) for task in drawn]
    else:
        traces = [lines(courses.seen[drawn], thin, 1, f"One {charts.text(data.noun)}")]
    traces.append(lines(mean, charts.INK, 3, "Average"))
    new = np.flatnonzero(data.is_new)[-MOST_NAMED:]
    traces += [lines(courses.seen[task], charts.colour(1), 2, charts.named(data, task)) for task in new]
    layout = charts.layout(
        340,
        (12, 16, 52, 68),
        xaxis=charts.axis(
            title=charts.title(charts.text(own.title, 60)), showgrid=False, showline=True, **feature_ticks(own)
        ),
        yaxis=charts.axis(title=charts.title(charts.text(data.target.label, 44))),
    )

    def table() -> pd.DataFrame:
        task, point = np.nonzero(~np.isnan(courses.seen))
        values = as_dates(courses.x[point]) if own.kind == "date" else courses.x[point]
        columns = {"value": values, "score": courses.seen[task, point], "average": mean[point]}
        return pd.DataFrame({"task": np.array(data.tasks)[task], "feature": own.name, **columns})

    guide = (
        f"Each thin line is the fitted course of one {data.noun}, as far as it has data. The thick line follows the "
        "average change of those who have data there."
        + f" {len(drawn):,} of the {len(cohort):,} {tasks} are drawn, chosen at random." * (len(drawn) < len(cohort))
        + f" New {tasks} are orange." * bool(len(new))
        + " The other features are held still." * (not is_total(data, feature))
    )
    question = f"How does {target_words(data)} change {along_words(data, [feature])}?"
    return Chart(question, guide, {"data": traces, "layout": layout}, table)
