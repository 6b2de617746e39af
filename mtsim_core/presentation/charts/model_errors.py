"""How well each task's model predicts."""

import numpy as np

from mtsim_core._utils.wording import counted, plural
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.presentation.tables import frames
from mtsim_core.results.study_data import StudyData

LOWEST = -0.5
MOST_LABELS = 48


def model_errors(data: StudyData) -> Chart:
    scores = np.array([summary.tested_r2 for summary in data.summaries], float)
    order = np.argsort(scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
    few = len(order) <= MOST_LABELS
    dots: Spec = {
        "type": "scatter",
        "mode": "markers",
        "x": list(range(len(order))),
        "y": np.maximum(scores[order], LOWEST),
        "customdata": order.tolist(),
        "hovertext": [f"{style.named(data, task)}<br>R² {scores[task]:.3f}" for task in order],
        "hoverinfo": "text",
        "marker": {
            "size": 9 if few else 5,
            "color": [style.colour(int(scores[task] <= 0)) for task in order],
            "symbol": ["circle" if scores[task] > 0 else "triangle-down" for task in order],
        },
    }
    names = [style.text(data.tasks[task], 16) for task in order] if few else []
    upright = style.crowded(names, len(names))
    unscored = len(scores) - len(order)
    caption = f"{plural(data.noun)}, from the worst model to the best" if len(order) else "nothing to draw"
    caption += f"; no held-out R² for {counted(unscored, data.noun)}" if unscored else ""
    layout = style.layout(
        220 + style.margin_for(names) * upright,
        (8, 12, 44 + style.margin_for(names) * upright, 56),
        xaxis=style.axis(
            title=style.title(style.text(caption)),
            tickvals=list(range(len(names))),
            ticktext=names,
            tickfont={"size": 10},
            tickangle=-90 * upright,
            showgrid=False,
        ),
        yaxis=style.axis(
            title=style.title("R² on unseen rows"),
            range=[float(np.min(dots["y"], initial=0)) - 0.08, 1.08],
            zeroline=True,
            zerolinecolor=style.MUTED,
        ),
        meta={"tasks": list(data.tasks), "kind": "errors"},
    )
    guide = (
        f"R² is 1 for a model that predicts {data.target.name} perfectly, and 0 for one that does no better than "
        f"its mean. Those under {LOWEST} are drawn at {LOWEST}. A model that was tested only on the rows it was given "
        "is left out."
    )
    figure = {"data": [dots], "layout": layout}
    return Chart("How good is each model?", guide, figure, lambda: frames.tested_losses(data).reset_index())
