"""Tasks as points on a plane, the alike ones together."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import percent, plural
from mtsim_core.analyses.groups.number_of_groups import group_tasks
from mtsim_core.measure import plane_coordinates
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.results.comparison import Comparison

PIXELS = (420, 300)
"""The least room that the points get, by which labels are thinned."""
MOST_LABELS = 60
MOST_IN_LEGEND = 8


def task_map(comparison: Comparison, count: int | None = None, linkage: str = "ward") -> Chart:
    data, grouping = comparison.data, group_tasks(comparison, linkage)
    leaves, groups, places = grouping.leaves, grouping.groups(count), np.full((len(data.tasks), 2), np.nan)
    places[leaves], shown = plane_coordinates(grouping.distances)
    thinned = _thinned(places[leaves], [style.text(data.tasks[task], 14) for task in leaves])
    labels, placed = {leaves[place]: name for place, name in thinned.items()}, comparison.neighbours >= 0
    traces: list[Spec] = []
    for group in range(1, groups.max() + 1):
        members = leaves[groups[leaves] == group].tolist()
        marker = {
            "color": style.group_colour(group),
            "size": 9 if len(groups) <= 100 else 6,
            "opacity": 0.8,
            "symbol": ["circle" if placed[task] else "circle-open" for task in members],
        }
        traces.append(
            {
                "type": "scatter",
                "mode": "markers+text",
                "name": f"Group {group}",
                "x": places[members, 0],
                "y": places[members, 1],
                "customdata": members,
                "text": [labels.get(task, "") for task in members],
                "textposition": "top center",
                "textfont": {"size": 11},
                "cliponaxis": False,
                "hovertext": [style.named(data, task) for task in members],
                "hoverinfo": "text",
                "marker": marker,
            }
        )
    bare = {"showticklabels": False, "showgrid": False}
    layout = style.layout(
        PIXELS[1] + 80,
        (44, 30, 36, 30),
        xaxis=style.axis(**bare, title=style.title(f"the map shows {percent(shown)} of the differences")),
        yaxis=style.axis(**bare, scaleanchor="x"),
        meta={"tasks": list(data.tasks), "kind": "map"},
        **(style.legend_on_top() if 1 < groups.max() <= MOST_IN_LEGEND else {}),
    )
    guide = (
        f"Each point is a {data.noun}, placed so that distances on the map match those in the study as well as a "
        f"plane allows. The directions mean nothing. Those that share too little data with most other "
        f"{plural(data.noun)} are left out, and if no two can be compared, all points are open."
    )
    columns = {"task": data.tasks, "group": groups, "x": places[:, 0], "y": places[:, 1]}
    return Chart("Who lies near whom?", guide, {"data": traces, "layout": layout}, lambda: pd.DataFrame(columns))


def _thinned(places: Floats, names: list[str]) -> dict[int, str]:
    """The labels that cover neither each other nor a point, the outermost tasks' first."""
    pixels = places / (max(np.ptp(places, axis=0) / PIXELS) or 1)
    labels: dict[int, str] = {}
    for task in np.argsort(-np.linalg.norm(places, axis=1))[: 4 * MOST_LABELS]:
        across, up = (pixels - pixels[task]).T
        half = 3.5 * len(names[task])
        covers_a_point = ((np.abs(across) < half + 4) & (up > 2) & (up < 22)).any()
        clash = any(
            abs(across[near]) < half + 3.5 * len(name) + 4 and abs(up[near]) < 14 for near, name in labels.items()
        )
        if not (covers_a_point or clash) and len(labels) < MOST_LABELS:
            labels[int(task)] = names[task]
    return labels
