"""The amount of a feature that people think in, such as a year."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import rounded
from mtsim_core.analyses.rates.features import is_called_time, time_feature
from mtsim_core.analyses.rates.own_levels import own_levels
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


@dataclass(frozen=True)
class Step:
    """A rate times `size` is the change that `words` describe, as in 'a year' or 'when dose is 10 higher'."""

    size: float
    words: str
    note: str = ""
    """A sentence that says how much that is, where the words do not"""


@memoize
def usual_step(data: StudyData, feature: int) -> Step:
    """One that fits into the usual task's record."""
    spans = np.diff(data.ranges[data.reference, feature])[:, 0]
    span = float(np.median(spans[spans > 0])) if (spans > 0).any() else 1.0
    if own := _time_unit(data, feature):
        sizes = {words: days / DAYS_IN[own] for words, days in DAYS_IN.items()}
        words = [words for words, size in sizes.items() if size == 1 or 1 < size <= span / FEWEST_STEPS][-1]
        return Step(sizes[words], words)
    size, name = 1.0 if 1 <= span < 100 else float(10 ** np.floor(np.log10(span))), data.feature_names[feature]
    if not is_called_time(data, feature):
        return Step(size, f"when {name} is {rounded(size)} higher")
    if size == 1 and names_visits(name):
        return Step(size, "a visit")
    # The time's unit is unknown. The mixed model's ranges reach to the edges of its bins, and so are too long.
    stored = own_levels(data, feature)
    size = float(stored.spans[feature] if stored and stored.spans[feature] > 0 else f"{span:.2g}")
    return Step(size, "over a typical follow-up", f"A typical follow-up lasts {rounded(size)} units of {name}.")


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
