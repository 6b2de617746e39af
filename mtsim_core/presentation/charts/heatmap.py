"""The heatmap of distances, joined to the tree."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import label, listing, natural, plural
from mtsim_core.analyses.groups.number_of_groups import group_tasks
from mtsim_core.errors import MtsimError
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.presentation.charts.dendrogram import dendrogram
from mtsim_core.presentation.charts.heatmap_cells import Side, cells
from mtsim_core.presentation.charts.heatmap_strips import make_strips, place_keys, strips_trace
from mtsim_core.presentation.tables.long_form import square_table
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData

TREE_PIXELS, STRIP_PIXELS = 64, 15
KEY_SIZE = STRIP_PIXELS / 1.3  # Plotly's line height, so that each line of the key stands beside its strip
MOST_LABELS = 48
LABEL_PIXELS = 9


def list_orders(data: StudyData) -> dict[str, str]:
    """The ways to order the heatmap, each with its name for people."""
    fixed = {"tree": "tree", "name": "name", "mean": f"mean {data.target.name}"}
    return fixed | {f"attribute:{name}": name for name in data.attributes}


def matrix(
    comparison: Comparison,
    *,
    order: str = "tree",
    count: int | None = None,
    linkage: str = "ward",
    arranged_by: Comparison | None = None,
    zoom: tuple[range, range] | None = None,
    height: int | None = None,
) -> Chart:
    """`arranged_by` lends its tree and groups, so that cells keep their places while a slider moves.

    `zoom` holds the rows and columns to draw. The figure keeps within `height` pixels if its labels allow it.
    """
    data = comparison.data
    grouping = group_tasks(arranged_by or comparison, linkage)
    groups = grouping.groups(count)
    places = order_tasks(arranged_by or comparison, order, linkage)
    strips = make_strips(data, groups, order.removeprefix("attribute:"))
    tree = dendrogram(grouping, groups, faded=arranged_by is not None) if order == "tree" else []

    rows, columns = map(Side, zoom or [range(len(places))] * 2)
    names = [style.text(data.tasks[task], 22) for task in places]
    strip_names = [style.text(strip.name, 22) for strip in strips]
    room = style.margin_for(names)
    upright = style.crowded(names, min(len(columns.places), MOST_LABELS))
    beside, beneath = place_keys(strips)
    foot = 22 + (room if upright else 18)
    margin = (4, 140, foot + STRIP_PIXELS * len(beneath), max(room + 26, style.margin_for(strip_names)))
    above = [4, STRIP_PIXELS * len(strips), 2, TREE_PIXELS if tree else 1]
    left = 520 if height is None else height - sum(above) - margin[0] - margin[2]
    least = max(LABEL_PIXELS * len(rows.places), 220) if len(rows.places) <= MOST_LABELS else 360
    heights = np.array([max(min(left, 72 * len(places), 900), least), *above])
    tops = (np.cumsum(heights) / heights.sum()).tolist()
    noun = style.text(data.noun, 30)
    keys = {"text": "<br>".join(beside), "showarrow": False, "font": {"size": KEY_SIZE}}
    keys |= {"x": 1, "xref": "paper", "xanchor": "left", "xshift": 4, "align": "left"}
    keys |= {"y": (len(strips) - 1) / 2, "yref": "y3", "yanchor": "middle"}
    long_keys = keys | {
        "text": "<br>".join(beneath),
        "x": 0,
        "y": 0,
        "yref": "paper",
        "yanchor": "top",
        "yshift": 4 - foot,
    }
    layout = style.layout(
        int(heights.sum()) + margin[0] + margin[2],
        margin,
        xaxis=style.axis(
            **ticks(columns, names, noun),
            range=columns.ends,
            tickangle=-90 if upright else 0,
            title=style.title(f"compared with this {noun}"),
        ),
        yaxis=style.axis(
            **ticks(rows, names, noun),
            range=rows.ends[::-1],
            domain=[0, tops[0]],
            title=style.title(f"reference {noun}"),
        ),
        yaxis2=style.axis(domain=[tops[3], 1], visible=False, range=[0, 1.03 * grouping.merges[:, 2].max() or 1]),
        yaxis3=style.axis(
            domain=tops[1:3],
            range=[len(strips) - 0.5, -0.5],
            tickvals=list(range(len(strips))),
            ticktext=strip_names,
            tickfont={"size": 11},
            showgrid=False,
        ),
        annotations=[keys, long_keys] if beneath else [keys],
        meta={"tasks": [data.tasks[task] for task in places], "kind": "matrix", "step": max(rows.step, columns.step)},
    )
    traces = [
        *cells(comparison, places, rows, columns, tops[0], quick=arranged_by is not None),
        strips_trace(strips, places),
        *tree,
    ]
    guide = (
        f"Each cell is the distance from its row's {data.noun} to its column's: dark is alike, pale is different. "
        "The farthest 2% of pairs all get the palest colour. "
        f"Features are weighed as the row's {data.noun} weighs them, so the two directions can differ. Hatched pairs "
        f"share too little data to compare{', or one has too few visits to tell' * bool(data.too_few.any())}. "
        f"The tree joins the most alike {plural(data.noun)} first, lowest down, and leaves out those that cannot be "
        "compared with most others. "
        "Drag to zoom in, and double-click to zoom out."
    ) + (
        f" With so many {plural(data.noun)}, a cell is the mean over a block of them, leaving out hatched pairs. "
        "In the dashboard, zooming in or a click on a block brings the single pairs."
    ) * (max(rows.step, columns.step) > 1)
    return Chart(
        f"Which {plural(data.noun)} respond alike?",
        guide,
        {"data": traces, "layout": layout},
        lambda: _table(comparison, places),
    )


def ticks(side: Side, names: list[str], noun: str) -> Spec:
    return {
        "labelalias": side.aliases(names, noun),
        "tickformat": "d",
        "tickfont": {"size": 12 if len(side.places) < 25 else 10},
        "ticklabelstandoff": 3,
        "showgrid": False,
        "fixedrange": False,
        "minallowed": -0.5,
        "maxallowed": len(names) - 0.5,
        **({"dtick": 1} if len(side.places) <= MOST_LABELS else {"nticks": 30}),
    }


def order_tasks(comparison: Comparison, order: str = "tree", linkage: str = "ward") -> Ints:
    """The tasks along the heatmap's sides."""
    data, grouping = comparison.data, group_tasks(comparison, linkage)
    if order not in list_orders(data):
        raise MtsimError(f"order is {order!r}; the choices are {listing(list_orders(data), 20)}.")
    if order == "tree":
        return grouping.order
    if order == "mean":
        return np.argsort(data.means, kind="stable")
    values = data.tasks if order == "name" else data.attributes[order.removeprefix("attribute:")]
    if any(isinstance(value, str) for value in values):
        rank = {
            name: place for place, name in enumerate(natural({label(value) for value in values if value is not None}))
        }
        values = tuple(None if value is None else rank[label(value)] for value in values)
    # Within one value, tasks keep the tree's order.
    return grouping.order[np.argsort(np.array(values, float)[grouping.order], kind="stable")]


def _table(comparison: Comparison, places: Ints) -> pd.DataFrame:
    return square_table(comparison.data.tasks, comparison.distances).iloc[places, [0, *(places + 1)]]
