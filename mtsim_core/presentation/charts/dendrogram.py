"""The tree of tasks, drawn over the heatmap's columns."""

import numpy as np

from mtsim_core._utils.arrays import Ints
from mtsim_core.analyses.groups.number_of_groups import Grouping
from mtsim_core.presentation.charts.chart import Spec
from mtsim_core.presentation.charts.style import MUTED, group_colour


def dendrogram(grouping: Grouping, groups: Ints, *, faded: bool) -> list[Spec]:
    """One trace for each group, and one for the branches that join groups."""
    count = len(grouping.leaves)
    x, height, group = np.zeros(2 * count - 1), np.zeros(2 * count - 1), np.zeros(2 * count - 1, int)
    x[:count], group[:count] = np.argsort(grouping.order)[grouping.leaves], groups[grouping.leaves]
    height[count:] = grouping.merges[:, 2]
    left, right = grouping.merges[:, :2].astype(int).T
    for node, (one, other) in enumerate(zip(left, right, strict=True), count):
        x[node] = (x[one] + x[other]) / 2
        group[node] = group[one] if group[one] == group[other] else 0
    gap = np.full(count - 1, np.nan)
    xs = np.column_stack([x[left], x[left], x[right], x[right], gap])
    ys = np.column_stack([height[left], height[count:], height[count:], height[right], gap])
    owners = group[count:] if groups.max() > 1 else np.zeros(count - 1, int)
    return [
        {
            "type": "scatter",
            "mode": "lines",
            "x": xs[owners == owner].ravel(),
            "y": ys[owners == owner].ravel(),
            "yaxis": "y2",
            "line": {
                "color": group_colour(owner) if owner else MUTED,
                "width": 1.5 if count < 100 else 1,
                "simplify": False,
            },
            "opacity": 0.3 if faded else 1,
            "hoverinfo": "skip",
        }
        for owner in np.unique(owners)
    ]
