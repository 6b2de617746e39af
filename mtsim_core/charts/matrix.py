"""The heatmap of distances, joined to the tree."""

import numpy as np
import pandas as pd

from mtsim_core.arrays import Ints
from mtsim_core.charts import style
from mtsim_core.charts.chart import Chart, Spec
from mtsim_core.charts.dendrogram import dendrogram
from mtsim_core.charts.strips import strips_of, strips_trace
from mtsim_core.errors import MtsimError
from mtsim_core.exports import distances_table
from mtsim_core.study import Comparison, Grouping, Record
from mtsim_core.wording import label, listing, natural, plural

TREE_PIXELS, STRIP_PIXELS = 84, 15
KEY_SIZE = STRIP_PIXELS / 1.3  # Plotly's line height, so that each line of the key stands beside its strip
MOST_LABELS = 48
MOST_TASKS_WITH_TOP_FEATURE = 300


def orders_of(record: Record) -> dict[str, str]:
    """The ways to order the heatmap, each with its name for people."""
    fixed = {"tree": "tree", "name": "name", "mean": f"mean {record.target.name}"}
    return fixed | {f"attribute:{name}": name for name in record.attributes}


def matrix(
    comparison: Comparison,
    *,
    order: str = "tree",
    count: int | None = None,
    linkage: str = "ward",
    arranged_by: Comparison | None = None,
) -> Chart:
    """`arranged_by` lends its tree and groups, so that cells keep their places while a slider moves."""
    record = comparison.record
    grouping = (arranged_by or comparison).grouping(linkage)
    groups = grouping.groups(count)
    places = _places(record, grouping, order)
    strips = strips_of(record, groups, order.removeprefix("attribute:"))
    tree = dendrogram(grouping, groups, faded=arranged_by is not None) if order == "tree" else []

    cells = int(np.clip(56 * len(places), 220, 470 if len(places) <= MOST_LABELS else 560))
    heights = np.array([cells, 4, STRIP_PIXELS * len(strips), 2, TREE_PIXELS if tree else 1])
    tops = (np.cumsum(heights) / heights.sum()).tolist()
    names = [style.text(record.tasks[task], 22) for task in places]
    strip_names = [style.text(strip.name, 22) for strip in strips]
    room = style.margin_for(names)
    upright = min(len(names), MOST_LABELS) * room > 1150
    ticks = {
        "labelalias": {str(place): name for place, name in enumerate(names)},
        "tickformat": "d",
        "tickfont": {"size": 12 if len(places) < 25 else 10},
        "ticklabelstandoff": 3,
        "showgrid": False,
        "fixedrange": False,
        "minallowed": -0.5,
        "maxallowed": len(places) - 0.5,
        **({"dtick": 1} if len(places) <= MOST_LABELS else {"nticks": 40}),
    }
    noun = style.text(record.noun, 30)
    keys = {"text": "<br>".join(strip.key for strip in strips), "showarrow": False, "font": {"size": KEY_SIZE}}
    keys |= {"x": 1, "xref": "paper", "xanchor": "left", "xshift": 4, "align": "left"}
    keys |= {"y": (len(strips) - 1) / 2, "yref": "y3", "yanchor": "middle"}
    margin = (6, 140, 28 + (room if upright else 18), max(room + 26, style.margin_for(strip_names)))
    layout = style.layout(
        int(heights.sum()) + margin[0] + margin[2],
        margin,
        xaxis=style.axis(
            **ticks,
            range=[-0.5, len(places) - 0.5],
            tickangle=-90 if upright else 0,
            title=style.title(f"compared with this {noun}"),
        ),
        yaxis=style.axis(
            **ticks, range=[len(places) - 0.5, -0.5], domain=[0, tops[0]], title=style.title(f"reference {noun}")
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
        annotations=[keys],
        uirevision=order,
        meta={"tasks": [record.tasks[task] for task in places], "kind": "matrix"},
    )
    traces = [
        *_cells(comparison, places, tops[0]),
        strips_trace(strips, places),
        *tree,
    ]
    guide = (
        f"Each cell is the distance from its row's {record.noun} to its column's: dark is alike, pale is different. "
        f"Features are weighed as the row's {record.noun} weighs them, so the two directions can differ. Hatched pairs "
        f"share too little data to compare. The tree joins the most alike {plural(record.noun)} first, lowest down. "
        "Drag to zoom in, and double-click to zoom out."
    )
    return Chart(
        f"Which {plural(record.noun)} respond alike?",
        guide,
        {"data": traces, "layout": layout},
        lambda: _table(comparison, places),
    )


def _places(record: Record, grouping: Grouping, order: str) -> Ints:
    if order not in orders_of(record):
        raise MtsimError(f"order is {order!r}; the choices are {listing(orders_of(record), 20)}.")
    if order == "tree":
        return grouping.order
    if order == "mean":
        return np.argsort([summary.mean for summary in record.summaries], kind="stable")
    values = record.tasks if order == "name" else record.attributes[order.removeprefix("attribute:")]
    if any(isinstance(value, str) for value in values):
        rank = {
            name: place for place, name in enumerate(natural({label(value) for value in values if value is not None}))
        }
        values = tuple(None if value is None else rank[label(value)] for value in values)
    # Within one value, tasks keep the tree's order.
    return grouping.order[np.argsort(np.array(values, float)[grouping.order], kind="stable")]


def _cells(comparison: Comparison, places: Ints, top: float) -> list[Spec]:
    record, square = comparison.record, np.ix_(places, places)
    shown = (comparison.comparable | np.eye(len(places), dtype=bool))[square]
    distances = np.where(shown, comparison.distances[square], np.nan)
    pair = f"{style.text(record.noun, 30)} <b>%{{y}}</b> to <b>%{{x}}</b>"
    cells = {
        "type": "heatmap",
        "z": distances.astype(np.float32),
        "customdata": (100 * comparison.closer_than(distances)).astype(np.uint8),
        "zmin": 0,
        # One far task must not use up the whole scale.
        "zmax": float(np.quantile(distances[shown], 0.98)) or 1.0,
        "colorscale": style.scale(style.NEAR_TO_FAR),
        "colorbar": {
            "title": {"text": "distance", "side": "right"},
            "thickness": 12,
            "outlinewidth": 0,
            "len": top,
            "y": 0,
            "yanchor": "bottom",
            "x": 1,
            "ypad": 0,
        },
        "hoverongaps": False,
        "hovertemplate": f"{pair}<br>distance %{{z:.3~g}}, closer than %{{customdata}}% of pairs<extra></extra>",
    }
    if len(places) <= MOST_TASKS_WITH_TOP_FEATURE:
        features = np.array([*(style.text(name, 30) for name in record.feature_names), "none"], object)
        cells["text"] = features[comparison.top_features[square]]
        cells["hovertemplate"] = str(cells["hovertemplate"]).replace("<extra>", "<br>largest part: %{text}<extra>")
    if shown.all():
        return [cells]
    low, high = -0.5, len(places) - 0.5
    hatching = {
        "type": "scatter",
        "mode": "none",
        "x": [low, high, high, low],
        "y": [low, low, high, high],
        "fill": "toself",
        "fillpattern": {"shape": "/", "size": 5, "solidity": 0.25, "fgcolor": style.MUTED, "bgcolor": "white"},
        "zorder": -1,
        "hoverinfo": "skip",
    }
    apart = {
        "type": "heatmap",
        "z": np.where(shown, np.nan, comparison.coverage[square]).astype(np.float32),
        "opacity": 0,
        "showscale": False,
        "hoverongaps": False,
        "hovertemplate": f"{pair}<br>too little shared data to compare (coverage %{{z:.0%}})<extra></extra>",
    }
    return [cells, apart, hatching]


def _table(comparison: Comparison, places: Ints) -> pd.DataFrame:
    return distances_table(comparison).iloc[places, [0, *(places + 1)]]
