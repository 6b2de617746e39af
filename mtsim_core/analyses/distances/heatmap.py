"""The heatmap of distances, under its dendrogram and strips."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from html import unescape

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import label, listing, natural, plural, rounded
from mtsim_core.cohort.attributes import is_category
from mtsim_core.cohort.tasks import Attribute
from mtsim_core.errors import MtsimError
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import GREY, LOW_TO_HIGH, MUTED, Chart, Spec, group_colour, text
from mtsim_core.reporting.heatmap_cells import Side, cells, colour_words
from mtsim_core.reporting.tables import square_table
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.distances import of_sample
from mtsim_core.study.grouping import Grouping, group_tasks
from mtsim_core.study.naming import KNOWN, how_known, known_grades
from mtsim_core.study.result import StudyData

MOST_ATTRIBUTES = 5
LEVEL_COLOURS = ("#44546a", "#e0b04c", "#8fb8de", "#a05d56", "#c9d6b0", "#7a6ba8", GREY)
KNOWN_COLOURS = ("#eceff3", "#c3cbd6", "#8693a6", "#2f3b4c")
MOST_GROUPS_IN_KEY = 30
ROOM_BESIDE, ROOM_BENEATH = 24, 70
TREE_PIXELS, STRIP_PIXELS = 64, 15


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


@dataclass(frozen=True)
class Strip:
    """`shades` run from 0 to 1 along `colours`, and the entries of `key` are markup that says what they mean."""

    name: str
    shades: Floats
    colours: tuple[str, ...]
    reading: Callable[[int], str]
    """Of one task"""
    key: tuple[str, ...]


def strips_trace(strips: Sequence[Strip], order: Ints) -> Spec:
    """All strips as one heatmap, which is much quicker to draw. Each has its own stretch of the colour scale."""
    names = [text(strip.name, 40) for strip in strips]
    stops = [
        [(2 * row + place / (len(strip.colours) - 1)) / (2 * len(strips) - 1), shade]
        for row, strip in enumerate(strips)
        for place, shade in enumerate(strip.colours)
    ]
    return {
        "type": "heatmap",
        "z": np.array([2 * row + strip.shades[order] for row, strip in enumerate(strips)]),
        "text": [
            [f"{name}: {strip.reading(task)}" for task in order] for name, strip in zip(names, strips, strict=True)
        ],
        "yaxis": "y3",
        "zmin": 0,
        "zmax": 2 * len(strips) - 1,
        "ygap": 2,
        "colorscale": stops,
        "showscale": False,
        "hoverongaps": False,
        "hovertemplate": "<b>%{x}</b><br>%{text}<extra></extra>",
    }


@memoize
def _fixed_strips(data: StudyData, ordered_by: str | None) -> list[Strip]:
    """No weight changes them, and their readings are asked for at every move of a slider."""
    names = sorted(data.attributes, key=lambda name: name != ordered_by)[:MOST_ATTRIBUTES]
    strips = [_strip(name, data.attributes[name]) for name in names]
    strips.insert(0, _numbers(f"mean {data.parts[0].target.name}", data.means.tolist()))
    if data.certainty and not data.well_known.all():
        reading = partial(how_known, data)
        scale = (f"little {''.join(map(_swatch, KNOWN_COLOURS))} much",)
        strips.insert(
            0, Strip("how much is known", known_grades(data) / (len(KNOWN) - 1), KNOWN_COLOURS, reading, scale)
        )
    return [replace(strip, reading=cache(strip.reading)) for strip in strips]


def make_strips(data: StudyData, groups: Ints, ordered_by: str | None) -> list[Strip]:
    strips = list(_fixed_strips(data, ordered_by))
    if groups.max() > 1:
        colours = tuple(map(group_colour, range(1, groups.max() + 1)))
        key = _entries([(shade, str(number)) for number, shade in enumerate(colours[:MOST_GROUPS_IN_KEY], 1)])
        key += ("…",) if len(colours) > MOST_GROUPS_IN_KEY else ()
        shades = np.where(groups > 0, (groups - 1) / (len(colours) - 1), np.nan)
        strips.insert(0, Strip("group", shades, colours, lambda task: str(groups[task]), key))
    return strips


def _strip(name: str, values: Attribute) -> Strip:
    if not is_category(values):
        return _numbers(name, values)
    levels = natural({label(value) for value in values if value is not None})
    last = len(LEVEL_COLOURS) - 1
    shade = {level: min(place, last) / last for place, level in enumerate(levels)}
    shades = np.array([np.nan if value is None else shade[label(value)] for value in values])
    named = levels if len(levels) <= len(LEVEL_COLOURS) else [*levels[:last], f"{len(levels) - last:,} others"]
    key = _entries(list(zip(LEVEL_COLOURS, named, strict=False)))
    return Strip(name, shades, LEVEL_COLOURS, lambda task: text(label(values[task])), key)


def _numbers(name: str, values: Sequence[float | str | None]) -> Strip:
    numbers = np.array(values, float)
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    digits = next((digits for digits in range(2, 7) if rounded(low, digits) != rounded(high, digits)), None)
    swatches = "".join(map(_swatch, LOW_TO_HIGH))
    key = f"{rounded(low, digits)} {swatches} {rounded(high, digits)}" if digits else f"all {rounded(low)}"
    return Strip(name, (numbers - low) / (high - low or 1), LOW_TO_HIGH, lambda task: rounded(numbers[task]), (key,))


def _entries(entries: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    return tuple(f"{_swatch(shade)} {text(name, 24)}" for shade, name in entries)


def place_keys(strips: Sequence[Strip]) -> tuple[list[str], list[str]]:
    """The line beside each strip, and the lines beneath the figure for the keys that do not fit there."""
    beside, beneath = [], []
    for strip in strips:
        fits = _width(" ".join(strip.key)) <= ROOM_BESIDE
        beside.append(" ".join(strip.key) if fits else "see the key below")
        if not fits:
            beneath.append(f"<b>{text(strip.name, 22)}</b>")
            for entry in strip.key:
                if _width(beneath[-1] + entry) > ROOM_BENEATH:
                    beneath.append("")
                beneath[-1] += f"  {entry}"
    return beside, beneath


def _width(markup: str) -> int:
    return len(unescape(re.sub("<[^>]*>", "", markup)))


def _swatch(shade: str) -> str:
    return f'<span style="color:{shade}">■</span>'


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

    rows, columns = (Side(side, coarse=arranged_by is not None) for side in zoom or [range(len(places))] * 2)
    names = [charts.text(data.tasks[task], 22) for task in places]
    strip_names = [charts.text(strip.name, 22) for strip in strips]
    room = charts.margin_for(names)
    upright = charts.crowded(names, min(len(columns.places), MOST_LABELS))
    beside, beneath = place_keys(strips)
    foot = 22 + (room if upright else 18)
    margin = (4, 160, foot + STRIP_PIXELS * len(beneath), max(room + 26, charts.margin_for(strip_names)))
    above = [4, STRIP_PIXELS * len(strips), 2, TREE_PIXELS if tree else 1]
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
    shades, *hatching = cells(comparison, places, rows, columns, tops[0], quick=arranged_by is not None)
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
