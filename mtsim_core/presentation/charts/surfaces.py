"""Two tasks' second-order effects, and their difference."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData

PLOT_PIXELS, GAP_PIXELS = 190, 90
DOWN_TO_UP = ("#2166ac", "#f7f7f7", "#b2182b")


def surfaces(comparison: Comparison, task: int, other: int) -> Chart:
    """A row of three plots for each interaction."""
    data = comparison.data
    names = style.named(data, task), style.named(data, other), "The first less the second"
    grids = [[_grid(data, each, term) for each in (task, other)] for term in range(len(data.interactions))]
    grids = [[one, two, one - two] for one, two in grids]
    most = max((float(np.nanmax(np.abs(row), initial=0)) for row in grids), default=0) or 1
    height, traces, axes = max(len(grids), 1) * (PLOT_PIXELS + GAP_PIXELS) - GAP_PIXELS, [], {}
    headings: list[Spec] = []
    for term, interaction in enumerate(data.interactions):
        top = 1 - term * (PLOT_PIXELS + GAP_PIXELS) / height
        for column, (name, grid) in enumerate(zip(names, grids[term], strict=True)):
            suffix, left = str(3 * term + column + 1) if term or column else "", column * 0.35
            across, up = (_axis(data, *side) for side in zip(interaction.features, interaction.knots, strict=True))
            axes[f"xaxis{suffix}"] = across | {"domain": [left, left + 0.3], "anchor": f"y{suffix}"}
            up |= {"domain": [max(top - PLOT_PIXELS / height, 0), top], "anchor": f"x{suffix}"}
            axes[f"yaxis{suffix}"] = up | ({"showticklabels": False, "title": None} if column else {})
            hover = f"{name}: %{{z:+.3~g}}<extra></extra>"
            cells = {
                "type": "heatmap",
                "z": np.ascontiguousarray(grid.T),
                "coloraxis": "coloraxis",
                "hoverongaps": False,
            }
            traces.append(cells | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "hovertemplate": hover})
            place = {"x": left, "y": top, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
            headings.append({"text": f"<b>{name}</b>", "showarrow": False, **place})
    bar = {"thickness": 12, "outlinewidth": 0, "len": PLOT_PIXELS, "lenmode": "pixels", "y": 1, "yanchor": "top"}
    colours = {"cmin": -most, "cmax": most, "colorscale": style.scale(DOWN_TO_UP), "colorbar": bar}
    layout = style.layout(height + 80, (28, 80, 52, 90), annotations=headings, coloraxis=colours, **axes)
    guide = (
        f"Red is where the two features together raise {data.target.label} beyond their own curves, and blue where "
        f"they lower it. A white surface means that they act apart. A cell in which a {data.noun} has no rows is empty."
    )

    def table() -> pd.DataFrame:
        rows = [
            (term.name, cell, *effects)
            for term, row in zip(data.features[len(data.model_features) :], grids, strict=True)
            for cell, *effects in zip(term.levels or (), *map(np.ravel, row), strict=True)
        ]
        return pd.DataFrame(rows, columns=["interaction", "cell", "first", "second", "difference"])

    return Chart("What do two features do together?", guide, {"data": traces, "layout": layout}, table)


def _grid(data: StudyData, task: int, term: int) -> Floats:
    curve, grid = data.curve(task, len(data.model_features) + term), np.full(data.interactions[term].shape, np.nan)
    grid.flat[curve.edges.astype(np.intp)] = curve.effect
    return grid


def _axis(data: StudyData, feature: int, knots: tuple[float, ...]) -> Spec:
    described = data.features[feature]
    return style.axis(
        title=style.title(style.text(described.name, 30)),
        tickvals=list(range(len(knots))),
        ticktext=[style.text(described.reading(knot), 10) for knot in knots],
        tickfont={"size": 10},
        showgrid=False,
    )
