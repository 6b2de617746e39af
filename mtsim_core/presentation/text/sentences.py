"""What a study shows, in plain words. They describe the models, never causes or diagnoses."""

import numpy as np

from mtsim_core._utils.wording import capital, in_words, listing, percent, plural, rounded, standing
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.groups.outliers import outliers_of
from mtsim_core.analyses.groups.support import group_support
from mtsim_core.analyses.heterogeneity.verdict import differences_sentence
from mtsim_core.analyses.stability.intervals import standing_of
from mtsim_core.presentation.text.curve_shapes import contrast
from mtsim_core.presentation.text.pooled import membership_sentence, too_few_sentence
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.matched_curves import match_of, observed_curve

STABLE = 0.75


def overview_sentence(comparison: Comparison, count: int | None = None, linkage: str = "ward") -> str:
    """Whether tasks differ and on what, then the groups, then who stands out or cannot be placed."""
    record, silence = comparison.record, no_signal(comparison)
    if silence and silence.code == "no_differences":
        return silence.message
    if silence:
        return f"{differences_sentence(record)} {silence.message}".strip()
    if record.pooled:  # on a few visits each, which pair is the most alike is mostly chance
        rest = f"{groups_sentence(comparison, count, linkage)} {too_few_sentence(record)}"
    else:
        rest = _groups_and_extremes(comparison, count, linkage)
    return f"{differences_sentence(record)} {rest}".strip()


def _groups_and_extremes(comparison: Comparison, count: int | None, linkage: str) -> str:
    record, pairs = comparison.record, comparison.closest_pairs(1)
    if not pairs:
        return f"No two {plural(record.noun)} share enough data to be compared."
    (one, other), outliers = pairs[0], outliers_of(comparison)
    alike = f"{capital(record.called(one))} and {record.called(other)} are most alike"
    strange = outliers.ranked[0]
    verdict = "is like no other" if strange in outliers.clear else "is least like the rest"
    unlike = "" if strange in (one, other) else f"; {record.called(strange)} {verdict}"
    return f"{groups_sentence(comparison, count, linkage)} {alike}{unlike}."


def groups_sentence(comparison: Comparison, count: int | None, linkage: str) -> str:
    suggested = comparison.grouping(linkage).suggested
    found = "No clear groups" if suggested == 1 else f"{capital(in_words(suggested))} groups"
    if count in (None, suggested):
        return f"{found}."
    return f"{found}{' are suggested' * (suggested > 1)}; here the tree is cut into {in_words(count)}."


def support_sentence(comparison: Comparison, count: int | None, linkage: str) -> str:
    """Empty where there is nothing to say."""
    support = group_support(comparison, count or comparison.grouping(linkage).suggested, linkage)
    if np.isnan(support).any() or no_signal(comparison):
        return ""
    draw = comparison.record.draw_noun
    if support.min() >= STABLE:
        often = f"every {draw}" if support.min() == 1 else f"at least {percent(support.min())} of {draw}s"
        return f"Each group is found again in {often}."
    weak = np.flatnonzero(support < STABLE)
    who = f"Group {weak[0] + 1} is" if len(weak) == 1 else f"Groups {listing(weak + 1, quote=False)} are"
    low, high = percent(support[weak].min()), percent(support[weak].max())
    return f"{who} not stable: found again in {low if low == high else f'{low} to {high}'} of {draw}s."


def task_sentence(comparison: Comparison, task: int) -> str:
    record, nearest = comparison.record, int(comparison.neighbours[task])
    if record.too_few[task]:
        return f"Too few visits to tell whom {record.called(task)} is like. The curves are mostly the cohort's."
    if nearest < 0:
        return f"{capital(record.called(task))} shares too little data with any other {record.noun} to be compared."
    yardstick = _yardstick(comparison, task, nearest)
    words = _in_target_units(comparison, task, nearest, int(comparison.importances[task].argmax()))
    alike = f"{capital(record.called(task))} responds most like {record.called(nearest)}: {yardstick}."
    return " ".join(filter(None, [alike, words, membership_sentence(comparison, task)]))


def pair_sentence(comparison: Comparison, task: int, other: int) -> str:
    record = comparison.record
    if short := [record.called(place) for place in (task, other) if record.too_few[place]]:
        return f"Too few visits to tell: the curves of {listing(short, quote=False)} are mostly the cohort's."
    if not comparison.comparable[task, other]:
        shared = (
            "no weighted feature"
            if np.isnan(comparison.distances[task, other])
            else f"too little data (coverage {percent(comparison.coverage[task, other])})"
        )
        return f"{capital(record.called(task))} and {record.called(other)} share {shared}, so they cannot be compared."
    sentence = f"From {record.called(task)} to {record.called(other)}: {_yardstick(comparison, task, other)}."
    parts = comparison.breakdown(task).contribution[other]
    if not parts.any() or not (words := _in_target_units(comparison, task, other, int(parts.argmax()))):
        return sentence
    return f"{sentence} {words} This accounts for {percent(parts.max() / parts.sum())} of their distance."


def trust_sentence(comparison: Comparison, task: int, other: int) -> str:
    """How a pair's distance holds up under resampling; empty where there is nothing to say."""
    record = comparison.record
    if not comparison.comparable[task, other]:
        return ""
    if silence := no_signal(comparison):
        return silence.message
    if record.resamples is None:
        return ""
    found = standing_of(comparison, task)
    if found is None or np.isnan(found.low[other]):
        lacking = [record.called(place) for place in (task, other) if not record.resamples.validated[place]]
        return f"Not validated: no model could be fitted again for {listing(lacking, quote=False)}."
    verdict = (
        f"The two are not distinguishable: {'noise' if record.pooled else 'resampling'} alone puts them up to"
        if comparison.distances[task, other] <= found.noise[other]
        else "They differ by more than noise, which puts them up to"
    )
    return (
        f"{capital(record.called(other))} is {found.rank} in {percent(found.among_nearest[other])} of "
        f"{record.draw_noun}s, and "
        f"the distance's 90% interval is {rounded(found.low[other], 2)} to {rounded(found.high[other], 2)}. "
        f"{verdict} {rounded(found.noise[other], 2)} apart."
    )


def _yardstick(comparison: Comparison, task: int, other: int) -> str:
    distance = comparison.distances[task, other]
    return f"distance {rounded(distance)}, {standing(float(comparison.closer_than(distance)))}"


def _in_target_units(comparison: Comparison, task: int, other: int, feature: int) -> str:
    record = comparison.record
    words = contrast(record.features[feature], *(observed_curve(record, task, each, feature) for each in (task, other)))
    if words is None:
        return ""
    where, own, theirs = words
    predicted = f"predicted {record.target.label}" if record.columns.targets else record.target.label
    joint = "and" if own.split()[::3] == theirs.split()[::3] else "while"
    if (match := match_of(record, task, other, feature)) != feature:
        theirs += f" over the matching values of {record.feature_names[match]}"
    return f"{where}, {record.called(task)}'s {predicted} {own}, {joint} {record.called(other)}'s {theirs}."
