"""The strips over the heatmap, which show each task's group, mean and attributes, and their keys."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from html import unescape

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import label, natural, rounded
from mtsim_core.cohort.attributes import is_category
from mtsim_core.cohort.tasks import Attribute
from mtsim_core.reporting.charts import GREY, LOW_TO_HIGH, Spec, group_colour, text
from mtsim_core.study.naming import KNOWN, how_known, known_grades
from mtsim_core.study.result import StudyData

MOST_ATTRIBUTES = 5
LEVEL_COLOURS = ("#44546a", "#e0b04c", "#8fb8de", "#a05d56", "#c9d6b0", "#7a6ba8", GREY)
KNOWN_COLOURS = ("#eceff3", "#c3cbd6", "#8693a6", "#2f3b4c")
MOST_GROUPS_IN_KEY = 30
ROOM_BESIDE, ROOM_BENEATH = 24, 70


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
