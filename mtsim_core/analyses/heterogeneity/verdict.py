"""Whether tasks differ, and on what. Every sentence and table that says so is written from this."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import capital, listing, plural
from mtsim_core.analyses.rates.features import numeric_features
from mtsim_core.analyses.rates.sentences import along_words, amount, middle_words, target_words
from mtsim_core.models.mixed.heterogeneity import SIGNIFICANCE, Heterogeneity
from mtsim_core.study.comparison import LEAST_WEIGHT, Comparison
from mtsim_core.study.grouping import group_tasks
from mtsim_core.study.result import StudyData

MOST_FEATURES, MOST_WAYS = 4, 3


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each feature."""

    differ: Bools
    unclear: Bools
    """Where there is no test, or it finds a difference between models that show nothing reliable"""
    counted: Bools
    """Those that `differ`, and have enough weight for the distances to show it"""
    drifting: Bools
    """Those that `differ`, though a slow drift explains that as well as lasting trends do"""

    @property
    def words(self) -> list[str]:
        found = np.select(
            [self.unclear, self.drifting, self.differ], ["cannot tell", "drifted apart", "yes"], "no sign"
        )
        return found.tolist()


def tells_tasks_apart(comparison: Comparison) -> bool:
    return comparison.has_signal and comparison.tasks_differ


@memoize
def judge_features(comparison: Comparison) -> Verdicts:
    data, found = comparison.data, comparison.data.require(Heterogeneity)
    overruled, telling = np.zeros((2, len(data.features)), bool)
    for score in comparison.weighted_scores:
        own, terms = comparison.of_score(score), data.score_terms[score]
        telling[terms] = tells_tasks_apart(own)
        overruled[terms] = (own.mean_weights >= LEAST_WEIGHT * own.mean_weights.max()) & (not own.has_signal)
    differ = found.differing & ~overruled
    unclear = np.isnan(found.p) | (found.differing & overruled)
    drifting = differ & found.drifting
    if drifting.any():
        drifting &= ~_sets_groups_apart(comparison)  # chance does not drift into groups
    return Verdicts(differ, unclear, differ & telling & (comparison.mean_weights > 0), drifting)


def _sets_groups_apart(comparison: Comparison) -> Bools:
    """For each feature. One of several scores goes by the groups of them all."""
    data = comparison.data
    if whole := comparison.whole:
        return _sets_groups_apart(whole)[whole.data.score_terms[whole.data.parts.index(data)]]
    separating = np.array(data.mixed.separating) if data.mixed else np.ones(len(data.features), bool)
    return separating & (group_tasks(comparison, "ward").suggested > 1)


def differ_on(comparison: Comparison, feature: int) -> bool | None:
    """None where that cannot be told."""
    if comparison.data.heterogeneity is None or (found := judge_features(comparison)).unclear[feature]:
        return None
    return bool(found.differ[feature])


def only_drifted(comparison: Comparison, sizes: Floats) -> bool:
    """Whether, of the features that tell tasks apart, the one with the largest of these `sizes` is a drift."""
    if comparison.data.heterogeneity is None or not (found := judge_features(comparison)).counted.any():
        return False
    return bool(found.drifting[found.counted][np.nan_to_num(sizes[found.counted]).argmax()])


def features_interact(data: StudyData) -> bool:
    """Whether the rows show an interaction that is no term of the distance."""
    return any(check.code == "interactions" for check in data.checks)


def differences_sentence(comparison: Comparison) -> str:
    data, found, who = comparison.data, judge_features(comparison), capital(plural(comparison.data.noun))
    if not found.differ.any():
        return _no_difference(comparison)
    named = found.counted if found.counted.any() else found.differ
    lasting, drifting = named & ~found.drifting, named & found.drifting
    scores = dict.fromkeys(target_words(data.term(term)[0]) for term in np.flatnonzero(drifting).tolist())
    apart = f"drifted apart in {listing(scores, MOST_FEATURES, quote=False)} over time"
    first = f"{who} differ in {_ways(data, lasting)}" if lasting.any() else f"{who} have {apart}"
    if not found.counted.any():
        return f"{first}, which these weights {'nearly ' * bool(comparison.mean_weights[named].any())}leave out."
    features, most = (lasting, "differ most") if lasting.any() else (drifting, "are farthest apart")
    sentence = _with_size(data, first, features, most)
    if not drifting.any():
        return sentence
    doubt = "cannot tell whether those trends will last"
    if lasting.any():
        return f"{sentence} They have also {apart}, but these records {doubt}."
    return f"{sentence} These records {doubt}."


def _with_size(whole: StudyData, clause: str, features: Bools, most: str) -> str:
    """`clause` with the largest of these differences: as a range of rates, or else as a gap."""
    spreads = np.where(features, whole.require(Heterogeneity).spread, -1)
    term = int((spreads / whole.scales).argmax())
    data, feature = whole.term(term)
    has_rate = feature in numeric_features(data) and feature < len(data.model_features)
    middle = middle_words(data, feature) if has_rate else ""
    gap = f"a typical {data.noun} lies about {amount(spreads[term])} from the average course"
    if features.sum() == 1:
        return f"{clause}: {middle}." if middle else f"{clause}. {capital(gap)}."
    where = [f"in {target_words(data)}"] * bool(whole.scores)
    where += [along_words(data, [feature])] * (not (whole.scores and middle))
    return f"{clause}. They {most} {' '.join(where)}: {middle or gap}."


def _no_difference(comparison: Comparison) -> str:
    data, test, nouns = comparison.data, comparison.data.require(Heterogeneity), plural(comparison.data.noun)
    how = "how their scores change" if data.scores else f"how {target_words(data)} changes"
    if np.isnan(test.p).all() and data.partially_pooled:
        return f"There are too few visits, or too little change between them, to tell whether {nouns} differ in {how}."
    if np.isnan(test.p).all() or test.differing.any():
        return f"The data cannot tell whether {nouns} differ in {how}."
    if features_interact(data):
        return f"Features act together, and one at a time they cannot tell whether {nouns} differ. See the checks."
    if np.nanmin(test.p) * np.isfinite(test.p).sum() < SIGNIFICANCE:
        return f"{capital(nouns)} differ in {how}, but by too little to matter."
    untested = ", as far as that could be tested" * tells_tasks_apart(comparison)
    # Their averages by an attribute may differ all the same, which is a more powerful test.
    return f"Taken one by one, {nouns} show no sign of differing in {how}{untested}."


def _ways(data: StudyData, features: Bools) -> str:
    """The largest difference first. Scores that differ on the same features are named together."""
    by_score: dict[StudyData, list[int]] = {}
    order = np.argsort(-data.require(Heterogeneity).spread / data.scales, kind="stable")
    for part, feature in map(data.term, order[features[order]]):
        by_score.setdefault(part, []).append(feature)
    by_features: dict[str, list[str]] = {}
    for part, own in by_score.items():
        by_features.setdefault(along_words(part, own, MOST_FEATURES), []).append(target_words(part))
    ways = (
        f"how {listing(targets, MOST_FEATURES, quote=False)} change{'s' * (len(targets) == 1)} {names}"
        for names, targets in by_features.items()
    )
    return listing(ways, MOST_WAYS, quote=False)
