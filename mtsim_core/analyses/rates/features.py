"""The feature that a rate is along, and the amount of it that people think in."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import listing, rounded
from mtsim_core.cohort.time_column import names_the_time
from mtsim_core.errors import MtsimError
from mtsim_core.io.column_names import PATIENT_WORDS, names_visits, split_words
from mtsim_core.study.result import StudyData

DAYS_IN = {"a minute": 1 / 1440, "an hour": 1 / 24, "a day": 1, "a week": 7, "a month": 365.25 / 12, "a year": 365.25}
UNIT_WORDS = {
    "a minute": {"minute", "minutes"},
    "an hour": {"hour", "hours", "hr", "hrs"},
    "a day": {"day", "days", "ady"},
    "a week": {"week", "weeks", "wk", "wks"},
    "a month": {"month", "months"},
    "a year": {"year", "years", "yr", "yrs"},
}
FEWEST_STEPS = 1.5
"""The usual record holds at least this many of a unit that is larger than the column's own."""
YEARS_OF_AGE, OLD_AGE = (5, 110), 60
"""An age with no unit is in years if it lies between these. Infants' months and animals' weeks start lower."""


@memoize
def numeric_features(data: StudyData) -> list[int]:
    """Those that have a curve with a slope."""
    curved = data.curves.lengths.max(axis=0) > 0
    return [place for place, feature in enumerate(data.features) if curved[place] and not feature.categorical]


@memoize
def time_feature(data: StudyData) -> int | None:
    """The time column. Where that is no feature, or was not stored, it is the one date or number named as a time."""
    numeric = numeric_features(data)
    found = [place for place in numeric if data.feature_names[place] == data.time] or [
        place for place in numeric if data.features[place].kind == "date" or names_the_time(data.feature_names[place])
    ]
    return found[0] if len(found) == 1 else None


def main_feature(data: StudyData) -> int | None:
    """The one that pages show: the time, or else the number whose curves move most. None if there is no number."""
    if (time := time_feature(data)) is not None:
        return time
    return max(numeric_features(data), key=lambda place: data.spreads[data.reference, place].mean(), default=None)


def choose_feature(data: StudyData, name: str | None) -> int:
    numeric = numeric_features(data)
    names = listing((data.feature_names[place] for place in numeric), 20)
    choices = f"Name one of {names} as the feature." if numeric else "This study has no such feature."
    if name is not None:
        if (place := data.feature_index(name)) in numeric:
            return place
        cause = "is a category" if data.features[place].categorical else f"does not vary within any {data.noun}"
        raise MtsimError(f"'{name}' {cause}, and a rate needs a number or a date that varies. {choices}")
    if not numeric:
        raise MtsimError(f"A rate needs a number or a date that varies. {choices}")
    if (time := time_feature(data)) is None and len(numeric) > 1:
        raise MtsimError(f"No feature of this study is known to be the time. {choices}")
    return numeric[0] if time is None else time


@dataclass(frozen=True)
class Step:
    """A rate times `size` is the change that `words` describe, as in 'a year' or 'when dose is 10 higher'."""

    size: float
    words: str
    note: str = ""
    """A sentence that says how much that is, where the words do not"""


def usual_step(data: StudyData, feature: int) -> Step:
    """One that fits into the usual task's record."""
    spans = np.diff(data.ranges[data.reference, feature])[:, 0]
    span = float(np.median(spans[spans > 0])) if (spans > 0).any() else 1.0
    if own := _time_unit(data, feature):
        sizes = {words: days / DAYS_IN[own] for words, days in DAYS_IN.items()}
        words = [words for words, size in sizes.items() if size == 1 or 1 < size <= span / FEWEST_STEPS][-1]
        return Step(sizes[words], words)
    size, name = 1.0 if 1 <= span < 100 else float(10 ** np.floor(np.log10(span))), data.feature_names[feature]
    if feature != time_feature(data):
        return Step(size, f"when {name} is {rounded(size)} higher")
    if size == 1 and names_visits(name):
        return Step(size, "a visit")
    size = float(f"{span:.2g}")  # a time of unknown unit
    return Step(size, "over a typical follow-up", f"In that time, {name} advances by {rounded(size)}.")


def _time_unit(data: StudyData, feature: int) -> str | None:
    """Hours of sleep are not hours that pass, so only the time has one."""
    own = data.features[feature]
    if own.kind == "date":
        return "a day"
    if feature != time_feature(data):
        return None
    words = {*split_words(own.name), *split_words(own.variable_label)}
    if named := [unit for unit, spellings in UNIT_WORDS.items() if words & spellings]:
        return named[0] if len(named) == 1 else None
    low, high = np.nanmin(data.curves.edges[:, feature]), np.nanmax(data.curves.edges[:, feature])
    people = PATIENT_WORDS & set(split_words(data.columns.task or "")) or low >= OLD_AGE
    return "a year" if "age" in words and people and YEARS_OF_AGE[0] <= low < high <= YEARS_OF_AGE[1] else None
