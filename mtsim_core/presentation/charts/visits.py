"""One task's visits as points, with the course that the pooled model fits to them."""

import numpy as np
import pandas as pd

from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.presentation.charts.panels import along, feature_ticks
from mtsim_core.results.naming import name_task
from mtsim_core.results.study_data import StudyData
from mtsim_core.results.visits import MOST_OF_A_TASK, Visits


def visits(data: StudyData, everyone: Visits, task: int) -> Chart:
    feature, (x, observed, fitted) = data.features[everyone.feature], everyone.of(task).T
    shade, at = style.colour(task), along(feature, x)
    hover = "%{x}: %{y:.3~g}<extra></extra>"
    traces: list[Spec] = [
        {"name": "Fitted course", "y": fitted, "mode": "markers" if feature.categorical else "lines+markers"}
        | {"line": {"color": shade, "width": 2.5}, "marker": {"color": shade, "size": 4}},
        {"name": "Observed", "y": observed, "mode": "markers", "marker": {"color": style.INK, "size": 8}},
    ]
    # The axis spans the cohort's values, so that a short record looks short.
    ends = along(feature, np.array([np.nanmin(everyone.rows[:, 1]), np.nanmax(everyone.rows[:, 1])]))
    span = (ends + 0.03 * (np.ptp(ends) or 1) * np.array([-1, 1])).tolist()
    layout = style.layout(
        230,
        (30, 16, 44, 64),
        xaxis=style.axis(**{"range": span} | feature_ticks(feature), title=style.title(style.text(feature.name, 60))),
        yaxis=style.axis(title=style.title(style.text(data.target.label, 30))),
        **style.legend_on_top(),
    )
    guide = (
        f"A dark point is one row of the table. The line is what the pooled model expects of this {data.noun} at "
        f"each visit, from all its features. Of a long record, {MOST_OF_A_TASK} rows at most are drawn. Only those who "
        "may open the set-up see this, and it is in no report or study file."
    )

    def table() -> pd.DataFrame:
        return pd.DataFrame({"x": list(map(feature.reading, x)), "observed": observed, "fitted": fitted})

    drawn = [{"type": "scatter", "x": at, "hovertemplate": hover, **trace} for trace in traces]
    return Chart(f"What was measured for {name_task(data, task)}?", guide, {"data": drawn, "layout": layout}, table)
