"""What each feature adds to one pair's distance."""

import numpy as np

from mtsim_core._utils.wording import percent
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart
from mtsim_core.presentation.tables import frames
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.matched_curves import matched_feature
from mtsim_core.results.study_data import StudyData

MOST_BARS = 10


def contributions(comparison: Comparison, task: int, other: int) -> Chart:
    data, breakdown = comparison.data, comparison.breakdown(task)
    parts, order = breakdown.contribution[other], comparison.listed(task, other)
    shown, rest = (order, order[:0]) if len(order) <= MOST_BARS else np.split(order, [MOST_BARS - 1])
    names = [_named(data, task, other, feature) for feature in shown] + [f"{len(rest)} others"] * bool(len(rest))
    values = np.append(parts[shown], [parts[rest].sum()] * bool(len(rest)))
    colours = style.feature_colours(data)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": np.arange(len(names)),
        "text": [percent(value / (parts.sum() or 1)) for value in values],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": [colours[feature] for feature in shown] + [style.GREY] * bool(len(rest))},
        "hovertemplate": "%{y}: %{x:.3~g}<extra></extra>",
    }
    layout = style.layout(
        56 + 28 * len(names),
        (8, 64, 44, style.margin_for(names)),
        xaxis=style.axis(
            title=style.title("contribution to the distance"), range=[0, float(values.max()) or 1], nticks=5
        ),
        yaxis=style.axis(
            range=[len(names) - 0.5, -0.5],
            tickvals=list(range(len(names))),
            ticktext=names,
            showgrid=False,
            ticklabelstandoff=4,
        ),
        bargap=0.35,
    )
    guide = "A feature contributes the distance between its curves, times its weight. The bars sum to the total."
    return Chart(
        "What sets them apart?",
        guide,
        {"data": [bars], "layout": layout},
        lambda: frames.breakdown(comparison, task, other).take(order).reset_index(),
    )


def _named(data: StudyData, task: int, other: int, feature: int) -> str:
    names, match = data.feature_names, matched_feature(data, task, other, feature)
    if match == feature:
        return style.text(names[feature], 24)
    return f"{style.text(names[feature], 14)} → {style.text(names[match], 14)}"
