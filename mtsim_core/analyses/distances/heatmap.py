"""The heatmap of distances, under its dendrogram and strips."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import label, listing, natural, plural
from mtsim_core.analyses.distances.dendrogram import dendrogram
from mtsim_core.analyses.distances.strips import make_strips, place_keys, strips_trace
from mtsim_core.errors import MtsimError
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import MUTED, Chart, Spec
from mtsim_core.reporting.heatmap_cells import Side, cells, colour_words
from mtsim_core.reporting.tables import square_table
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.distances import of_sample
from mtsim_core.study.grouping import group_tasks
from mtsim_core.study.result import StudyData

TREE_PIXELS, STRIP_PIXELS = 64, 15
KEY_SIZE = STRIP_PIXELS / 1.3  # Plotly's line height, so that each line of the key stands beside its strip
MOST_LABELS = 48
LABEL_PIXELS = 9


def list_orders(data: StudyData) -> dict[str, str]:
    """The ways to order the heatmap, each with its name for people."""
    fixed = {"tree": "likeness", "name": "name", "mean": f"mean {data.parts[0].target.name}"}
    return fixed | {f"attribute:{name}": name for name in data.attributes}


def heatmap_chart(
    comparison: Comparison,
    *,
    order: str = "tree",
    count: int | None = None,
    linkage: str = "ward",
    arranged_by: Comparison | None = None,
    zoom: tuple[range, range] | None = None,
    height: int | None = None,
    quick: bool = False,
) -> Chart:
    """`arranged_by` lends its tree and groups, so that cells keep their places while a slider moves.

    `zoom` holds the rows and columns to draw. The figure keeps within `height` pixels if its labels allow it.
    A `quick` one has coarser cells and no hover.
    """
    data = comparison.data
    grouping = group_tasks(arranged_by or comparison, linkage)
    groups = grouping.groups(count)
    places = order_tasks(arranged_by or comparison, order, linkage)
    strips = make_strips(data, groups, order.removeprefix("attribute:"))
    tree = dendrogram(grouping, groups, faded=arranged_by is not None) if order == "tree" else []

    rows, columns = (Side(side, coarse=quick) for side in zoom or [range(len(places))] * 2)
    names = [charts.text(data.tasks[task], 22) for task in places]
    strip_names = [charts.text(strip.name, 22) for strip in strips]
    room = charts.margin_for(names)
    upright = charts.crowded(names, min(len(columns.places), MOST_LABELS))
    beside, beneath = place_keys(strips)
    foot = 22 + (room if upright else 18)
    margin = (4, 160, foot + STRIP_PIXELS * len(beneath), max(room + 26, charts.margin_for(strip_names)))
    above = [8, STRIP_PIXELS * len(strips), 2, TREE_PIXELS if tree else 1]
    left = 520 if height is None else height - sum(above) - margin[0] - margin[2]
    least = max(LABEL_PIXELS * len(rows.places), 220) if len(rows.places) <= MOST_LABELS else 360
    heights = np.array([max(min(left, 72 * len(places), 900), least), *above])
    tops = (np.cumsum(heights) / heights.sum()).tolist()
    noun = charts.text(data.noun, 30)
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
    shades, *hatching = cells(comparison, places, rows, columns, tops[0], quick=quick)
    scale = colour_words(comparison) + "<br>hatched: not compared" * bool(hatching)
    titles = [
        _title(f"compared with this {noun}", x=0.5, y=0, yanchor="bottom", yshift=-foot),
        _title(f"reference {noun}", x=0, y=tops[0] / 2, xanchor="right", xshift=-room - 4, textangle=-90),
        _title(scale, x=1, y=tops[0] / 2, xanchor="left", xshift=72, textangle=-90),
    ]
    layout = charts.layout(
        int(heights.sum()) + margin[0] + margin[2],
        margin,
        xaxis=charts.axis(
            **ticks(columns, names, noun),
            range=columns.ends,
            tickangle=-90 if upright else 0,
        ),
        yaxis=charts.axis(
            **ticks(rows, names, noun),
            range=rows.ends[::-1],
            domain=[0, tops[0]],
        ),
        yaxis2=charts.axis(domain=[tops[3], 1], visible=False, range=[0, 1.03 * grouping.merges[:, 2].max() or 1]),
        yaxis3=charts.axis(
            domain=tops[1:3],
            range=[len(strips) - 0.5, -0.5],
            tickvals=list(range(len(strips))),
            ticktext=strip_names,
            tickfont={"size": 11},
            showgrid=False,
        ),
        annotations=[keys, *[long_keys] * bool(beneath), *titles],
        meta={"tasks": [data.tasks[task] for task in places], "kind": "matrix", "step": max(rows.step, columns.step)},
    )
    traces = [shades, *hatching, strips_trace(strips, places), *tree]
    guide = (
        f"Each cell is the distance from its row's {data.noun} to its column's: dark is alike, pale is different. "
        "The farthest 2% of pairs all get the palest colour. "
        f"Features are weighed as the row's {data.noun} weighs them, so the two directions can differ. "
        f"{_who_is_placed(data)} "
        "Drag to zoom in, and double-click to zoom out."
    ) + (
        f" With so many {plural(data.noun)}, a cell is the mean over a block of them, leaving out hatched pairs. "
        "In the dashboard, zooming in or a click on a block brings the single pairs."
    ) * (max(rows.step, columns.step) > 1)
    return Chart(
        f"Which {plural(data.noun)} respond alike{of_sample(data)}?",
        guide,
        {"data": traces, "layout": layout},
        lambda: _table(comparison, places),
    )


def _title(words: str, **place: object) -> Spec:
    """To place an axis's own title, Plotly measures every label, which takes longer than to draw the cells."""
    on_paper = {"showarrow": False, "xref": "paper", "yref": "paper", "yanchor": "middle"}
    return {"text": words, "font": {"size": 12, "color": MUTED}, **on_paper, **place}


def _who_is_placed(data: StudyData) -> str:
    tree = f"The tree joins the most alike {plural(data.noun)} first, lowest down"
    if data.certainty:
        return (
            f"A distance allows for what is not known, so a {data.noun} with a short record is very near to nobody. "
            f"{tree}. Each of whom little is known stands beside a similar one with a longer record. "
            f"A {data.noun} with one visit is hatched, and outside the tree."
        )
    short = ", or one has too few visits to tell" * bool(data.too_few.any())
    return (
        f"Hatched pairs share too little data to compare{short}. "
        f"{tree}, and leaves out those that cannot be compared with most others."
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
        return comparison.sample.others[np.argsort(data.means[comparison.sample.others], kind="stable")]
    values = data.tasks if order == "name" else data.attributes[order.removeprefix("attribute:")]
    if any(isinstance(value, str) for value in values):
        rank = {
            name: place for place, name in enumerate(natural({label(value) for value in values if value is not None}))
        }
        values = tuple(None if value is None else rank[label(value)] for value in values)
    # Within one value, tasks keep the tree's order.
    return grouping.order[np.argsort(np.array(values, float)[grouping.order], kind="stable")]


def _table(comparison: Comparison, places: Ints) -> pd.DataFrame:
    names, at = tuple(comparison.data.tasks[task] for task in places), comparison.sample.at(places)
    return square_table(names, comparison.sample.distances[np.ix_(at, at)])
