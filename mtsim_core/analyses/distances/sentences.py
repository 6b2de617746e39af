"""What is said of one task and of one pair."""

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import capital, describe_rank, listing, percent, rounded
from mtsim_core.analyses.checks.signal import DOMINANT, no_signal
from mtsim_core.analyses.distances.nearness import Nobody, nearness
from mtsim_core.analyses.distances.observed import observed_curve
from mtsim_core.analyses.groups.members import score_outliers
from mtsim_core.analyses.heterogeneity.verdict import only_drifted
from mtsim_core.analyses.periods.analysis import pair_change_sentence
from mtsim_core.analyses.placing.new_tasks import group_sentence, task_window_sentence
from mtsim_core.analyses.rates.sentences import along_words, target_words
from mtsim_core.analyses.rates.slopes import is_total
from mtsim_core.analyses.stability.intervals import distance_intervals
from mtsim_core.cohort.tasks import Feature
from mtsim_core.measure.curves import Curve
from mtsim_core.study.closest_pairs import closest_pairs
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.naming import how_known, matched_feature, name_task
from mtsim_core.study.result import StudyData

NEGLIGIBLE = 0.05
"""A change under this share of the larger curve's is not worth a number."""
TURN = 0.3
EXAMPLES, MANY = 3, 10


def contrast(feature: Feature, one: Curve, other: Curve) -> tuple[str, str, str] | None:
    """Where both curves have data, and what each does there: ('Over day 10 to 170', 'rises by 12', 'falls by 3')."""
    if not (one.estimable and other.estimable):
        return None
    if feature.levels is None:
        low, high = max(one.edges[0], other.edges[0]), min(one.edges[-1], other.edges[-1])
        if low >= high:
            return None
        x = np.unique(np.clip(np.append(one.edges, other.edges), low, high))
        where = f"Over {feature.name} {feature.reading(low)} to {feature.reading(high)}"
        where += " from each one's own mean" * feature.centred
    else:
        shared = np.intersect1d(one.edges, other.edges)
        if len(shared) < 2:
            return None
        gap = np.interp(shared, one.edges, one.effect) - np.interp(shared, other.edges, other.effect)
        x = shared[np.sort(np.argsort(gap, kind="stable")[[0, -1]])]
        where = f"From {feature.name} {feature.reading(x[0])} to {feature.reading(x[1])}"
    first, second = (np.interp(x, curve.edges, curve.effect) for curve in (one, other))
    least = NEGLIGIBLE * max(np.ptp(first), np.ptp(second))
    return where, course(first, least), course(second, least)


def course(effect: Floats, least: float) -> str:
    """
    >>> course(np.array([0, 5, 12.0]), 1), course(np.array([0, 5, -2.0]), 1), course(np.array([0, 0.5]), 1)
    ('rises by 12', 'rises by 5 and then falls by 7', 'hardly changes')
    """
    if np.ptp(effect) <= least:
        return "hardly changes"
    ends = effect[[0, -1]]
    above, below = effect.max() - ends.max(), ends.min() - effect.min()
    if max(above, below) <= max(least, TURN * np.ptp(effect)):
        return _leg(ends[1] - ends[0])
    turn = effect.max() if above > below else effect.min()
    return f"{_leg(turn - ends[0])} and then {_leg(ends[1] - turn)}"


def _leg(change: float) -> str:
    return f"{'rises' if change > 0 else 'falls'} by {rounded(abs(change), 2)}"


def closest_sentence(comparison: Comparison) -> str:
    """The closest pair, if each is the other's nearest beyond doubt."""
    data = comparison.data
    for one, other in closest_pairs(comparison, 1):
        if nearness(comparison, one).named == [other] and nearness(comparison, other).named == [one]:
            return f"{capital(name_task(data, one))} and {name_task(data, other)} are most alike."
    return ""


def farthest_sentence(comparison: Comparison) -> str:
    """Where somebody is like no other, the sentence on groups says so."""
    outliers, closest = score_outliers(comparison), np.ravel(closest_pairs(comparison, 1))
    if len(outliers.clear) or not (len(closest) and len(outliers.ranked)) or outliers.ranked[0] in closest:
        return ""
    return f"{capital(name_task(comparison.data, outliers.ranked[0]))} is least like the rest."


def task_sentence(comparison: Comparison, task: int, count: int | None = None, linkage: str = "ward") -> str:
    standing = standing_sentence(comparison, task, count, linkage)
    return f"{task_window_sentence(comparison.data, task)} {standing}".strip()


def standing_sentence(comparison: Comparison, task: int, count: int | None, linkage: str) -> str:
    """Whom it is like, and in which of the groups on show it is."""
    return f"{_likeness(comparison, task)} {group_sentence(comparison, task, count, linkage)}".strip()


def _likeness(comparison: Comparison, task: int) -> str:
    data, found = comparison.data, nearness(comparison, task)
    who = name_task(data, task)
    if found.nobody:
        return {
            Nobody.FEW_VISITS: f"Too few visits to tell whom {who} is like. The curves are mostly the cohort's.",
            Nobody.NO_SHARED_DATA: f"{capital(who)} shares too little data with any other {data.noun} to be compared.",
            Nobody.NO_DIFFERENCES: f"There is no telling whom {who} is most like: any likeness here may be chance.",
        }[found.nobody]
    if not found.stand_out:
        some = listing((data.tasks[other] for other in found.tasks[:EXAMPLES]), quote=False)
        near = f"{some} are about equally near"
        if len(found.tasks) > EXAMPLES:
            near = f"{'many' if len(found.tasks) > MANY else 'several'} are about equally near, such as {some}"
        return f"No {data.noun} stands out as most like {who}: {near}."
    doubt, others = _doubt(data, task, *found.named), [name_task(data, other) for other in found.named]
    alike = f"{capital(who)} {'may be' if doubt else 'responds'} most like {listing(others, quote=False)}"
    if len(others) > 1:
        return f"{alike}, about equally. {doubt}".strip()
    words = _in_target_units(comparison, task, found.named[0], int(comparison.importances[task].argmax()))
    return " ".join(filter(None, [f"{alike}.", doubt, words]))


def _doubt(data: StudyData, *tasks: int) -> str:
    """Tasks are called alike only if all are well known, on every score."""
    parts = [f"{name_task(data, each)} is {how_known(data, each)}" for each in tasks if not data.well_known[each]]
    for each in tasks:
        if lacking := [part.target.name for part, has in zip(data.parts, data.has_score[each], strict=True) if not has]:
            parts.append(f"{name_task(data, each)} lacks {listing(lacking, quote=False)}")
    return f"That is uncertain: {'; '.join(parts)}." if parts else ""


def pair_sentence(comparison: Comparison, task: int, other: int) -> str:
    return f"{pair_change_sentence(comparison, task, other)} {_distance_sentence(comparison, task, other)}".strip()


def _distance_sentence(comparison: Comparison, task: int, other: int) -> str:
    data, row = comparison.data, comparison.row(task)
    if data.is_new[other]:
        return (
            f"{capital(name_task(data, other))} came later, and is nobody's neighbour. Put the new {data.noun} first."
        )
    if short := [name_task(data, place) for place in (task, other) if data.left_out[place]]:
        whose = listing(short, quote=False)
        return f"Too few visits to tell how alike they are: the curves of {whose} are mostly the cohort's."
    if not row.comparable[other]:
        shared = "no weighted feature"
        if not np.isnan(row.distances[other]):
            shared = "too little data" + f" ({percent(row.coverage[other])})" * data.has_pairs
        return (
            f"{capital(name_task(data, task))} and {name_task(data, other)} share {shared}, so they cannot be compared."
        )
    distance = f"distance {rounded(row.distances[other])}"
    rank = describe_rank(float(comparison.closer_than(row.distances[other])))
    sentence = f"From {name_task(data, task)} to {name_task(data, other)}: {distance}, {rank}."
    sentence = f"{sentence} {_doubt(data, task, other)}".strip()
    parts = comparison.breakdown(task).contribution[other]
    if data.little_known[[task, other]].any():  # words about their curves would be about the cohort's
        return sentence
    if not parts.any() or not (words := _in_target_units(comparison, task, other, int(parts.argmax()))):
        return sentence
    part, place = data.term(int(parts.argmax()))
    change = f"the change{f' in {target_words(part)}' * bool(data.scores)} {along_words(part, [place])}"
    share = f"{percent(parts.max() / parts.sum())} comes from {change}"
    near = data.certainty is not None and row.distances[other] < comparison.distance_at(0.5)
    unknown = " The distance includes what is not known, so it is above 0 even where their curves agree."
    return f"{sentence} {words} Of their distance, {share}.{unknown * bool(near)}"


def trust_sentence(comparison: Comparison, task: int, other: int) -> str:
    """Whether a pair's distance is more than chance would give; empty where there is nothing to say."""
    data, row = comparison.data, comparison.row(task)
    if not row.comparable[other]:
        return ""
    if silence := no_signal(comparison):
        return silence.message
    if data.resamples is None:
        return ""
    found = distance_intervals(comparison, task)
    if found is None or np.isnan(found.low[other]):
        lacking = [name_task(data, place) for place in (task, other) if not data.resamples.validated[place]]
        if not lacking:
            return ""
        return f"How sure this is cannot be told: no model could be fitted again for {listing(lacking, quote=False)}."
    verdict = "The two differ by more than chance."
    if row.distances[other] <= found.noise[other] or not comparison.tasks_differ:
        verdict = "What sets the two apart may be chance."
    elif only_drifted(comparison, comparison.breakdown(task).contribution[other]):
        verdict = "The two have drifted apart, but these records cannot tell whether that will last."
    return f"{verdict} The distance is probably {rounded(found.low[other], 2)} to {rounded(found.high[other], 2)}."


def _in_target_units(comparison: Comparison, task: int, other: int, feature: int) -> str:
    data = comparison.data
    part, place = data.term(feature)
    words = contrast(part.features[place], *(observed_curve(data, task, each, feature) for each in (task, other)))
    if words is None:
        return ""
    where, own, theirs = words
    predicted = f"predicted {target_words(part).removeprefix('the ')}" if data.columns.targets else data.target.label
    if data.features[feature].source == "interaction":
        predicted = f"interaction effect on {data.target.label}"
    joint = "and" if own.split()[::3] == theirs.split()[::3] else "while"
    if (match := matched_feature(data, task, other, feature)) != feature:
        theirs += f" over the matching values of {data.feature_names[match]}"
    if len(part.model_features) > 1 and place < len(part.model_features):
        # The rate over time, elsewhere on the pages, holds nothing still.
        partial = is_total(part, place) and part.importances[:, place].mean() < DOMINANT
        where += ", with the other features held still" + " (so not the whole change)" * bool(partial)
    return f"{where}, {name_task(data, task)}'s {predicted} {own}, {joint} {name_task(data, other)}'s {theirs}."
