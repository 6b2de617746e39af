"""Rows of colour over the heatmap: each task's group, mean target and attributes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import unescape

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import label, natural, rounded
from mtsim_core.cohort.tasks import Attribute
from mtsim_core.presentation.charts.chart import Spec
from mtsim_core.presentation.charts.style import GREY, LOW_TO_HIGH, group_colour, text
from mtsim_core.results.study_data import StudyData

MOST_ATTRIBUTES = 5
LEVEL_COLOURS = ("#44546a", "#e0b04c", "#8fb8de", "#a05d56", "#c9d6b0", "#7a6ba8", GREY)
MOST_GROUPS_IN_KEY = 30
ROOM_BESIDE, ROOM_BENEATH = 21, 70


@dataclass(frozen=True)
class Strip:
    """`shades` run from 0 to 1 along `colours`, and the entries of `key` are markup that says what they mean."""

    name: str
    shades: Floats
    colours: tuple[str, ...]
    readings: list[str]
    key: tuple[str, ...]


def strips_trace(strips: Sequence[Strip], order: Ints) -> Spec:
    """All strips as one heatmap, which is much quicker to draw. Each has its own stretch of the colour scale."""
    stops = [
        [(2 * row + place / (len(strip.colours) - 1)) / (2 * len(strips) - 1), shade]
        for row, strip in enumerate(strips)
        for place, shade in enumerate(strip.colours)
    ]
    return {
        "type": "heatmap",
        "z": np.array([2 * row + strip.shades[order] for row, strip in enumerate(strips)]),
        "text": [[f"{text(strip.name, 40)}: {strip.readings[task]}" for task in order] for strip in strips],
        "yaxis": "y3",
        "zmin": 0,
        "zmax": 2 * len(strips) - 1,
        "ygap": 2,
        "colorscale": stops,
        "showscale": False,
        "hoverongaps": False,
        "hovertemplate": "<b>%{x}</b><br>%{text}<extra></extra>",
    }


def make_strips(data: StudyData, groups: Ints, ordered_by: str | None) -> list[Strip]:
    names = sorted(data.attributes, key=lambda name: name != ordered_by)[:MOST_ATTRIBUTES]
    strips = [_strip(name, data.attributes[name]) for name in names]
    strips.insert(0, _numbers(f"mean {data.target.name}", data.means.tolist()))
    if groups.max() > 1:
        colours = tuple(map(group_colour, range(1, groups.max() + 1)))
        key = _entries([(shade, str(number)) for number, shade in enumerate(colours[:MOST_GROUPS_IN_KEY], 1)])
        key += ("…",) if len(colours) > MOST_GROUPS_IN_KEY else ()
        shades = np.where(groups > 0, (groups - 1) / (len(colours) - 1), np.nan)
        strips.insert(0, Strip("group", shades, colours, list(map(str, groups)), key))
    return strips


def _strip(name: str, values: Attribute) -> Strip:
    known = {value for value in values if value is not None}
    if len(known) > 2 and not any(isinstance(value, str) for value in known):
        return _numbers(name, values)
    levels = natural({label(value) for value in known})
    last = len(LEVEL_COLOURS) - 1
    shade = {level: min(place, last) / last for place, level in enumerate(levels)}
    shades = np.array([np.nan if value is None else shade[label(value)] for value in values])
    named = levels if len(levels) <= len(LEVEL_COLOURS) else [*levels[:last], f"{len(levels) - last:,} others"]
    key = _entries(list(zip(LEVEL_COLOURS, named, strict=False)))
    return Strip(name, shades, LEVEL_COLOURS, [text(label(value)) for value in values], key)


def _numbers(name: str, values: Sequence[float | str | None]) -> Strip:
    numbers = np.array(values, float)
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    key = f"{rounded(low, 2)} {''.join(map(_swatch, LOW_TO_HIGH))} {rounded(high, 2)}"
    return Strip(name, (numbers - low) / (high - low or 1), LOW_TO_HIGH, [rounded(value) for value in numbers], (key,))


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
