"""Rates in words, for every page that states one."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from mtsim_core._utils.wording import counted, listing, rounded
from mtsim_core.analyses.rates.cohort import CohortRate, Turn, cohort_rate
from mtsim_core.analyses.rates.courses import Members, places_of
from mtsim_core.analyses.rates.features import is_called_time
from mtsim_core.analyses.rates.steps import usual_step
from mtsim_core.measure.metric import on_levels
from mtsim_core.models.mixed.scales import Counts
from mtsim_core.study.resamples import LEVEL
from mtsim_core.study.result import StudyData

FEWEST_FOR_A_RANGE = 10
PLURAL, VERBS = re.compile(r"[A-Za-z][a-z]+[^isu\W]s"), {"falls", "rises", "changes", "gains", "drops"}
"""Names that cannot stand before a verb: 'seizures rises', 'falls rises'."""


def amount(value: float, signed: bool = False) -> str:
    """To two digits, or three from 10 up, and never with an exponent.

    >>> [amount(value) for value in (10.47, 1.26, -0.000087, 1234.5)], amount(0.53, signed=True)
    (['10.5', '1.3', '-0.000087', '1,234'], '+0.53')
    """
    if not math.isfinite(value) or not value:
        return rounded(value)
    size = abs(float(f"{value:.2g}"))  # or 0.9996 would read 1.00
    decimals = 1 if size >= 10 and abs(value) < 100 else max(1 - math.floor(math.log10(size)), 0)
    return f"{value:{'+' if signed else ''},.{decimals}f}"


def rate_words(data: StudyData, feature: int, rate: float) -> str:
    """'rises by 1.3 a year', or 'falls by 2 when dose is 10 higher', from a rate for one unit of the feature."""
    if not rate:
        return "does not change"
    step = usual_step(data, feature)
    return f"{'rises' if rate > 0 else 'falls'} by {amount(abs(rate) * step.size)} {step.words}"


def _alike(low: float, high: float) -> tuple[float, float]:
    """An end that is nothing beside the other is 0, and not 0.00089."""
    least = 0.005 * max(abs(low), abs(high))
    return low * (abs(low) >= least), high * (abs(high) >= least)


def range_words(low: float, high: float) -> str:
    """'a rise of 0.9 and a rise of 1.8' would be clumsy, so the direction is said once where it can be."""
    low, high = _alike(low, high)
    if low >= 0 or high <= 0:
        least, most = sorted(map(abs, (low, high)))
        return f"a {'rise' if low >= 0 else 'fall'} of {amount(least)} to {amount(most)}"
    return f"between a fall of {amount(-low)} and a rise of {amount(high)}"


def place_words(data: StudyData, feature: int, x: float) -> str:
    """'at day 30', or 'on 2024-01-31'."""
    along = data.features[feature]
    return f"{'on' if along.kind == 'date' else f'at {along.name}'} {along.reading(x)}"


def turn_words(data: StudyData, feature: int, turn: Turn) -> str:
    ways, (first, middle, last) = turn.ways, map(amount, turn.scores)
    at, end = (place_words(data, feature, x) for x in turn.x[1:])
    return f"{ways[0]} from {first} to {middle} {at}, and then {ways[1]} to {last} {end}"


def course_words(data: StudyData, found: CohortRate) -> str:
    """What a set of tasks does on average, to follow the target's name. It claims only a direction that is clear."""
    if found.turn:
        return turn_words(data, found.feature, found.turn)
    if found.direction or found.tasks == 1:
        return rate_words(data, found.feature, found.mean)
    return f"shows no clear rise or fall {along_words(data, [found.feature])}"


def along_words(data: StudyData, features: Sequence[int], most: int = 4) -> str:
    """'over time', 'with dose', or 'over time and with dose and sleep'."""
    others = [data.feature_names[feature] for feature in features if not is_called_time(data, feature)]
    ways = ["over time"] * (len(others) < len(features))
    return " and ".join(ways + [f"with {listing(others, most, quote=False)}"] * bool(others))


def target_words(data: StudyData) -> str:
    """To open a sentence. A column's name keeps its own capitals."""
    name = data.target.name
    if data.target.chosen is not None:
        return f"the {data.target.label}"
    counts = data.mixed and data.mixed.cohort and isinstance(data.mixed.cohort.scale, Counts) and PLURAL.fullmatch(name)
    return f"the number of {name}" if counts or name.lower() in VERBS else name


def levels_words(data: StudyData, feature: int, members: Members = None) -> str:
    """As `course_words`, for a category: its highest level against its lowest. Empty if no task has two."""
    effects = pd.DataFrame(on_levels(data.curves[places_of(data, members), feature], data.axes[feature]))
    if effects.count(axis=1).max() < 2:
        return ""
    means = effects[effects.count(axis=1) > 1].mean()
    high, low = int(means.idxmax()), int(means.idxmin())
    if not (gap := (effects[high] - effects[low]).mean()) > 0:
        return ""
    upper, lower = (data.features[feature].reading(data.axes[feature].knots[level]) for level in (high, low))
    return f"is {amount(gap)} higher where {data.feature_names[feature]} is {upper} than where it is {lower}"


def interval_sentence(data: StudyData, found: CohortRate) -> str:
    """How sure the mean rate is. Empty where no one rate describes the course."""
    step = usual_step(data, found.feature)
    if found.turn or not found.high > found.low:
        return ""
    change = range_words(found.low * step.size, found.high * step.size)
    return f"The average change in {target_words(data)} is {change} {step.words} ({LEVEL:.0%} interval)."


def middle_words(data: StudyData, feature: int) -> str:
    """The rates that eight tasks in ten lie between. Empty where tasks are few, or no one rate describes them."""
    found, step = cohort_rate(data, feature), usual_step(data, feature)
    if found is None or found.turn or found.tasks < FEWEST_FOR_A_RANGE:
        return ""
    low, high = _alike(*(end * step.size for end in found.middle))
    words = f"eight in ten {'lie' if low < 0 < high else 'have'} {range_words(low, high)} {step.words}"
    return "" if amount(low) == amount(high) else words


def unrated_words(data: StudyData, feature: int, count: int) -> str:
    verb = "has" if count == 1 else "have"
    return f"{counted(count, data.noun)} {verb} no rate, since that needs two values of {data.feature_names[feature]}."
