"""Tasks and their matched features, by name."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints, read_only
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import counted, listing, rounded
from mtsim_core.check_catalogue import WILD_VALUE
from mtsim_core.measure.curves import Curve
from mtsim_core.study.result import StudyData

CAVEAT = "Two features with the same shape of effect match each other, whatever they mean."
MOST_NAMED = 5
PLACES = ("country", "state", "county", "city")
KNOWN = ("one visit", "little known", "partly known", "well known")


def size_words(data: StudyData) -> str:
    """What stands beside a study's title."""
    features = counted(len(data.feature_columns), "feature")
    return f"{counted(len(data.tasks), data.noun)}, {features}; follows {data.target.label}"


def name_task(data: StudyData, task: int) -> str:
    """'patient 14'; a name that already says what it is stands alone, and so does a place's."""
    name = data.tasks[task]
    alone = name.lower().startswith(data.plain_noun.lower()) or (data.plain_noun in PLACES and name[:1].isalpha())
    return name if alone else f"{data.plain_noun} {name}"


@memoize
def known_grades(data: StudyData) -> Ints:
    """Each task's place in KNOWN."""
    return read_only(np.select([data.left_out, data.little_known, ~data.well_known], [0, 1, 2], 3))


def how_known(data: StudyData, task: int) -> str:
    """'partly known, from 3 visits'; empty where the study does not say."""
    if data.certainty is None:
        return ""
    grade = known_grades(data)[task]
    return KNOWN[grade] + f", from {counted(data.certainty.visits[task], 'visit')}" * bool(grade)


def with_how_known(data: StudyData, task: int) -> str:
    """The bare name, and beside it how much is known, unless that is enough."""
    enough = data.certainty is None or data.well_known[task]
    return data.tasks[task] if enough else f"{data.tasks[task]} ({KNOWN[known_grades(data)[task]]})"


def effect_words(data: StudyData) -> str:
    """What a curve is of."""
    return "score" if data.scores else data.target.label


def unit_words(data: StudyData) -> str:
    """What a term is measured in."""
    return "its own score" if data.scores else data.target.label


def mean_words(data: StudyData, task: int) -> str:
    """'mean 24'. Of several scores it is the first, which is then named."""
    name = f"{data.scores[0].target.name} " if data.scores else ""
    return f"mean {name}{rounded(data.means[task])}" if data.has_score[task, 0] else f"no {name.strip()}"


def draw_noun(data: StudyData) -> str:
    """What one of the `resamples` is called."""
    return "posterior draw" if data.has_posterior else "resample"


def name_tasks(data: StudyData, chosen: Iterable[object]) -> tuple[tuple[str, ...], str]:
    """The names of the chosen tasks, and the words for them."""
    names = tuple(name for name, is_chosen in zip(data.tasks, chosen, strict=True) if is_chosen)
    if len(names) == len(data.tasks):
        return names, f"every {data.noun}"
    if len(names) == 1:
        return names, name_task(data, data.tasks.index(names[0]))
    return names, f"{counted(len(names), data.noun)} ({listing(names, MOST_NAMED, quote=False)})"


def matched_feature(data: StudyData, task: int, other: int, feature: int) -> int:
    """The feature of `other` that was set against `task`'s; its namesake where none could be."""
    found = -1 if data.matches is None or task == other else int(data.matches[feature, task, other])
    return feature if found < 0 else found


def match_names(data: StudyData, task: int) -> np.ndarray:
    """(others, features): the name of each match, or None."""
    assert data.matches is not None
    return np.array([*data.feature_names, None], object)[data.matches[:, task].T]


def centred_curve(data: StudyData, task: int, feature: int) -> Curve:
    """As it is drawn: with 0 as the mean over its rows."""
    curve = data.curve(task, feature)
    return replace(curve, effect=curve.effect - data.shown[task, feature].mean)


def matched_curve(data: StudyData, task: int, other: int, feature: int) -> Curve:
    """`other`'s curve of the match, laid along `feature`'s axis as the distance laid it."""
    match = matched_feature(data, task, other, feature)
    curve, levels = centred_curve(data, other, match), data.features[feature].levels
    if match == feature:
        return curve
    if levels is None or curve.levels is None:
        return replace(curve, edges=convert_axis(data, curve.edges, match, feature))
    codes = [code for code, level in enumerate(levels) if level in curve.levels]
    kept = [curve.levels.index(levels[code]) for code in codes]
    margin = None if curve.margin is None else curve.margin[kept]
    names = tuple(levels[code] for code in codes)
    return Curve(np.array(codes, float), curve.effect[kept], curve.share[kept], names, margin)


def convert_axis(data: StudyData, x: Floats, source: int, goal: int) -> Floats:
    """Values of one numeric feature as those of another that lie as far from its mean."""
    if source == goal:
        return x
    old, new = data.axes[source], data.axes[goal]
    return new.mean + (x - old.mean) * (new.deviation / old.deviation if data.settings.axes == "standardised" else 1)


def with_outlying_value(data: StudyData, column: str | None = None) -> set[str]:
    """The tasks that have one in that column, or in any."""
    checks = (check for check in data.checks if check.code == WILD_VALUE.code)
    return {name for check in checks if column is None or column in check.features for name in check.tasks}
