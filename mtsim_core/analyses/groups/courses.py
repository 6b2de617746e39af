"""What each group does, at real scores."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import counted, listing, plural
from mtsim_core.analyses.groups.members import Profile, profile_groups
from mtsim_core.analyses.rates.cohort import cohort_rate, to_scale
from mtsim_core.analyses.rates.courses import task_courses
from mtsim_core.analyses.rates.features import main_feature, numeric_features
from mtsim_core.analyses.rates.sentences import (
    along_words,
    amount,
    course_words,
    levels_words,
    place_words,
    target_words,
)
from mtsim_core.analyses.rates.slopes import is_total
from mtsim_core.cohort.encoding import as_dates
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import Chart, Spec
from mtsim_core.reporting.panels import along, feature_ticks
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.naming import name_task
from mtsim_core.study.result import StudyData

LEAST_SHARE_NAMED = 0.1
MOST_GROUPS, MOST_SCORES, MOST_PLOTS = 8, 4, 3


def size_words(data: StudyData, group: Profile) -> str:
    size = len(group.members)
    return f"{name_task(data, group.members[0])} alone" if size == 1 else counted(size, data.noun)


def largest_groups(profiles: list[Profile], most: int = MOST_GROUPS) -> list[Profile]:
    return sorted(sorted(profiles, key=lambda group: -len(group.members))[:most], key=lambda group: group.number)


def group_clauses(comparison: Comparison, profiles: list[Profile], group: Profile) -> list[str]:
    """One for each score: on the feature that sets all groups apart most, so that they can be compared, and its own."""
    data, own = comparison.data, int(group.features.argmax())
    features = dict.fromkeys([*_common_features(comparison, profiles), *[own] * bool(group.features[own])])
    clauses = []
    for part in data.parts:
        terms = (feature for feature in features if data.term(feature)[0] is part)
        courses = [_course(data, term, group.members, scores=not place) for place, term in enumerate(terms)]
        if any(courses):
            clauses.append(f"{target_words(part)} {', and '.join(filter(None, courses))}")
    return clauses or [f"it is set apart by {data.feature_names[own]}"] * bool(group.features[own])


def apart_sentence(comparison: Comparison, count: int, linkage: str) -> str:
    """In what the groups differ. Where that is one thing, and they are few, it is each one's course."""
    data, profiles = comparison.data, profile_groups(comparison, count, linkage)
    shares = np.average([group.features for group in profiles], axis=0, weights=[len(g.members) for g in profiles])
    features = [int(f) for f in np.argsort(-shares, kind="stable") if shares[f] >= LEAST_SHARE_NAMED]
    if len(features) == 1 and len(profiles) <= MOST_PLOTS:
        courses = [_course(data, features[0], group.members, scores=False) for group in profiles]
        if all(courses):
            subjects = [target_words(data.term(features[0])[0]), *["it"] * (len(profiles) - 1)]
            said = (
                f"group {g.number}, {who} {course}" for g, who, course in zip(profiles, subjects, courses, strict=True)
            )
            return f"In {'; in '.join(said)}."
    if not features:
        return ""
    if data.scores:
        names = dict.fromkeys(target_words(data.term(feature)[0]) for feature in features)
        return f"They differ most in the course of {listing(names, MOST_SCORES, quote=False)}."
    return f"They differ most in how {target_words(data)} changes {along_words(data, features)}."


def _common_features(comparison: Comparison, profiles: list[Profile]) -> list[int]:
    """Of each score that counts, the one that sets the groups apart most."""
    apart = np.sum([group.features * len(group.members) for group in profiles], axis=0)
    scores = (comparison.data.score_terms[score] for score in comparison.weighted_scores)
    features = [terms.start + int(apart[terms].argmax()) for terms in scores]
    return sorted(sorted(features, key=lambda feature: -apart[feature])[:MOST_SCORES])


def _in_part(data: StudyData, part: StudyData, members: Ints) -> Ints:
    return np.flatnonzero(np.isin(data.score_tasks[data.parts.index(part)], members))


def _mean_course(data: StudyData, feature: int, members: Ints) -> tuple[Floats, Floats]:
    courses = task_courses(data, feature)
    mean = courses.mean(members) if len(members) else np.full(len(courses.x), np.nan)
    return courses.x[~np.isnan(mean)], mean[~np.isnan(mean)]


def _course(data: StudyData, feature: int, members: Ints, *, scores: bool) -> str:
    """With `scores`, it says where the course starts and ends.

    An interaction has a surface, and under best match the curves of one name are not what made the group.
    """
    part, place = data.term(feature)
    members = _in_part(data, part, members)
    if place >= len(part.model_features) or data.matches is not None or not len(members):
        return ""
    if part.features[place].categorical:
        return levels_words(part, place, members)
    if (found := cohort_rate(part, place, members)) is None:
        return ""
    words = course_words(part, found)
    if not scores or found.turn or not len((course := _mean_course(part, place, members))[0]):
        return words
    x, mean = course
    if np.sign(mean[-1] - mean[0]) != (found.direction or np.sign(found.mean) * (found.tasks == 1)):
        return f"{words} (it is about {amount(to_scale(mean.mean(keepdims=True), part.scale)[0])} on average)"
    first, last = map(amount, to_scale(mean[[0, -1]], np.ptp(mean)))
    start, end = (place_words(part, place, value) for value in to_scale(x[[0, -1]], min(np.ptp(x), 999)))
    return words if first == last else f"{words}, from {first} {start} to {last} {end}"


def has_courses(data: StudyData) -> bool:
    return data.matches is None and any(main_feature(part) is not None for part in data.parts)


def _plotted(comparison: Comparison, profiles: list[Profile]) -> list[tuple[StudyData, int]]:
    """The features that the groups' sentences are about, or else each score's time."""
    data = comparison.data
    terms = map(data.term, _common_features(comparison, profiles)) if len(profiles) > 1 else ()
    numeric = [(part, place) for part, place in terms if place in numeric_features(part)]
    usual = [(part, place) for part in data.parts if (place := main_feature(part)) is not None]
    return (numeric or usual)[:MOST_PLOTS]


def group_courses_chart(comparison: Comparison, count: int, linkage: str) -> Chart:
    data, profiles = comparison.data, profile_groups(comparison, count, linkage)
    terms, traces, axes, rows = _plotted(comparison, profiles), list[Spec](), {}, []
    drawn = largest_groups(profiles)
    widths = np.linspace(2.5, 5.5, len(drawn))[::-1].tolist()  # so that one line does not hide another
    for column, (part, place) in enumerate(terms):
        feature, suffix, left = part.features[place], str(column + 1) * bool(column), column / len(terms) * 1.09
        axes[f"xaxis{suffix}"] = charts.axis(
            domain=[left, min(left + 1.09 / len(terms) - 0.09, 1)],
            anchor=f"y{suffix}",
            title=charts.title(charts.text(feature.title, 60 // len(terms))),
            showgrid=False,
            showline=True,
            **feature_ticks(feature),
        )
        axes[f"yaxis{suffix}"] = charts.axis(
            anchor=f"x{suffix}", title=charts.title(charts.text(part.target.label, 34))
        )
        for group, width in zip(drawn, widths, strict=True):
            x, mean = _mean_course(part, place, _in_part(data, part, group.members))
            line = {"color": charts.group_colour(group.number), "width": width}
            traces.append(
                {"type": "scatter", "mode": "lines", "x": along(feature, x), "y": mean, "line": line}
                | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "name": f"Group {group.number}"}
                | {"showlegend": not column, "hovertemplate": f"Group {group.number}: %{{y:.3~r}}<extra></extra>"}
            )
            values = as_dates(x) if feature.kind == "date" else x
            rows += [(group.number, part.target.name, feature.name, *point) for point in zip(values, mean, strict=True)]
    layout = charts.layout(300, (34, 16, 52, 60), **axes, **(charts.legend_on_top() if len(profiles) > 1 else {}))
    guide = (
        f"A line follows the average change of a group's {plural(data.noun)}, as far as enough of them have data."
        + " The other features are held still."
        * any(len(part.features) > 1 and not is_total(part, place) for part, place in terms)
        + f" The {MOST_GROUPS} largest groups are drawn." * (len(profiles) > MOST_GROUPS)
    )
    question = "What course does each group take?" if len(profiles) > 1 else "What is the average course?"
    columns = ["group", "target", "feature", "value", "average"]
    return Chart(question, guide, {"data": traces, "layout": layout}, lambda: pd.DataFrame(rows, columns=columns))
