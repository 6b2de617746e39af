"""What the cohort does: the sentences that open a study's summary."""

from collections.abc import Sequence

from mtsim_core._utils.wording import listing, plural
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.rates.cohort import CohortRate, cohort_rate
from mtsim_core.analyses.rates.features import numeric_features, time_feature
from mtsim_core.analyses.rates.own_levels import whole_change_differs
from mtsim_core.analyses.rates.sentences import along_words, course_words, interval_sentence, middle_words, target_words
from mtsim_core.analyses.rates.slopes import is_total
from mtsim_core.analyses.rates.steps import usual_step
from mtsim_core.study.comparison import Comparison

MOST_NAMED = 3


def _stated_rate(comparison: Comparison) -> CohortRate | None:
    """Along the time, or else along the number with the most weight."""
    data, weights = comparison.data, comparison.mean_weights
    if (feature := time_feature(data)) is None:
        feature = max(numeric_features(data), key=lambda place: weights[place])
    # A check that the models show nothing here must not follow a claim of what they show.
    silence = None if data.partially_pooled else no_signal(comparison)
    return None if silence and (weights[feature] or silence.code == "no_signal") else cohort_rate(data, feature)


def cohort_sentences(scores: Sequence[Comparison]) -> str:
    """One sentence for all the scores."""
    clauses, spreads, others, notes = [], [], dict[str, None](), dict[str, None]()
    for comparison in scores:
        if (found := _stated_rate(comparison)) is None:
            continue
        data = comparison.data
        subject = target_words(data) if data.columns.targets else f"the models' {data.target.name}"
        clauses.append(f"{subject} {course_words(data, found)}")
        if found.direction and not found.turn and (note := usual_step(data, found.feature).note):
            notes[note] = None
        if not is_total(data, found.feature):
            others |= {name: None for place, name in enumerate(data.model_features) if place != found.feature}
        # Where there is a test of whether tasks differ, its sentence says by how much.
        untested = data.heterogeneity is None and comparison.mean_weights[found.feature]
        if untested and (middle := middle_words(data, found.feature)):
            spreads.append(f"By their own models{f' of {data.target.name}' * (len(scores) > 1)}, {middle}.")
    if not clauses:
        return ""
    named = listing(others, quote=False) if len(others) <= MOST_NAMED else f"the {len(others):,} other features"
    held = f", allowing for {named}" if others else ""
    return " ".join([f"On average, {listing(clauses, len(clauses), quote=False)}{held}.", *notes, *spreads])


def whole_change_sentence(comparison: Comparison) -> str:
    """Of the scores whose whole change differs between tasks, where their curves of time do not show that."""
    hidden = [
        (data, time)
        for data in (comparison.data.parts[score] for score in comparison.weighted_scores)
        if whole_change_differs(data) and (time := time_feature(data)) is not None
        if data.heterogeneity and not data.heterogeneity.differing[time]
    ]
    if not hidden:
        return ""
    scores = listing([target_words(data) for data, _ in hidden], MOST_NAMED, quote=False)
    middle = middle_words(*hidden[0]) if len(hidden) == 1 else ""
    who, along = plural(comparison.data.noun), along_words(hidden[0][0], [hidden[0][1]])
    return f"The course of {scores} {along} differs between {who}{f': {middle}' * bool(middle)}."


def cohort_interval(comparison: Comparison) -> str:
    if not (found := _stated_rate(comparison)):
        return ""
    data, words = comparison.data, interval_sentence(comparison.data, found)
    whole = words and len(data.model_features) > 1 and is_total(data, found.feature)
    return f"{words.removesuffix('.')}, with no other feature held still." if whole else words
