"""The tree over the heatmap, as Plotly traces."""

import numpy as np

from mtsim_core._utils.arrays import Bools, Ints
from mtsim_core.reporting.charts import MUTED, Spec, group_colour
from mtsim_core.study.grouping import Grouping


def dendrogram(grouping: Grouping, groups: Ints, *, faded: bool) -> list[Spec]:
    """One trace for each group, and one for the branches that join groups."""
    count = len(grouping.leaves)
    x, height, group = np.zeros(2 * count - 1), np.zeros(2 * count - 1), np.zeros(2 * count - 1, int)
    x[:count] = np.argsort(grouping.order)[np.sort(grouping.order).searchsorted(grouping.leaves)]
    group[:count] = groups[grouping.leaves]
    height[count:] = grouping.merges[:, 2]
    left, right = grouping.merges[:, :2].astype(int).T
    for node, (one, other) in enumerate(zip(left, right, strict=True), count):
        x[node] = (x[one] + x[other]) / 2
        group[node] = group[one] if group[one] == group[other] else 0
    owners = np.append(np.full(count, -1), group[count:] * (groups.max() > 1))
    strokes = {owner: _strokes(np.column_stack([left, right]), owners == owner) for owner in np.unique(owners[count:])}
    x, height = np.append(x, np.nan), np.append(height, np.nan)
    return [
        {
            "type": "scatter",
            "mode": "lines",
            "x": x[stroke[:, 0]],
            "y": height[stroke[:, 1]],
            "yaxis": "y2",
            "line": {
                "color": group_colour(owner) if owner else MUTED,
                "width": 1.3 if count < 100 else 0.8,
                "simplify": False,
            },
            "opacity": 0.3 if faded else 1,
            "hoverinfo": "skip",
        }
        for owner, stroke in strokes.items()
    ]


def _strokes(children: Ints, drawn: Bools) -> Ints:
    """(points, 2): whose place and whose height each point has, with -1 for a gap.

    The pen goes down each branch and back, since Plotly takes long over a separate line for each join.
    """
    leaves, points = len(children) + 1, []
    for root in np.setdiff1d(np.flatnonzero(drawn), children[drawn[leaves:]]).tolist():
        ahead = [(-1, -1, False), (root, root, True)]
        while ahead:
            place, node, descending = ahead.pop()
            points.append((place, node))
            if descending and drawn[node]:
                ahead.append((node, node, False))
                for child in children[node - leaves].tolist():
                    ahead += [(child, node, False), (child, child, True), (child, node, False)]
    return np.array(points)
