"""The feature that a rate is along."""

from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import listing
from mtsim_core.cohort.time_column import names_the_time, suggests_time
from mtsim_core.errors import MtsimError
from mtsim_core.study.result import StudyData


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


def is_called_time(data: StudyData, feature: int) -> bool:
    """A column that puts the visits in order only because it always rises, such as a dose, keeps its own name."""
    own = data.features[feature]
    named = own.kind == "date" or suggests_time(own.name) or suggests_time(own.variable_label)
    return named and feature == time_feature(data)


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
        constant = f"does not vary within any {data.noun}" + " except with the time" * bool(data.mixed and data.time)
        cause = "is a category" if data.features[place].categorical else constant
        raise MtsimError(f"'{name}' {cause}, and a rate needs a number or a date that varies. {choices}")
    if not numeric:
        raise MtsimError(f"A rate needs a number or a date that varies. {choices}")
    if (time := time_feature(data)) is None and len(numeric) > 1:
        raise MtsimError(f"No feature of this study is known to be the time. {choices}")
    return numeric[0] if time is None else time
