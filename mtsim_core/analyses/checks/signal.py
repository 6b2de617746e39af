"""Whether any reliable signal is left under the weights."""

import numpy as np

from mtsim_core import check_catalogue
from mtsim_core._utils.wording import listing, percent, plural
from mtsim_core.analyses.heterogeneity.verdict import differences_sentence, tells_tasks_apart
from mtsim_core.check_catalogue import Check
from mtsim_core.models.mixed.heterogeneity import Heterogeneity
from mtsim_core.study.comparison import (
    LEAST_EFFECT,
    Comparison,
    count_failing_models,
    mostly_fails,
    real_effects,
)
from mtsim_core.study.result import StudyData

DOMINANT = 0.9


def _chance(data: StudyData) -> str:
    return f"Any likeness between two {plural(data.noun)} may be chance."


def no_signal(comparison: Comparison) -> Check | None:
    data = comparison.data
    if comparison.has_signal:
        return None
    if data.partially_pooled and data.heterogeneity:
        return _no_differences(comparison, data.heterogeneity)
    if data.scores:
        return check_catalogue.NO_EFFECT(f"No reliable signal is left in any weighted score. {_chance(data)}")
    if failure := failing_models(data):
        return failure
    cause = "the rows show no effect of the weighted features beyond noise"
    if comparison.weighted_effect < LEAST_EFFECT:
        share = f"{percent(comparison.weighted_effect)} of their spread, in the typical {data.noun}"
        cause = f"the weighted features barely move the predictions ({share})"
    return check_catalogue.NO_EFFECT(
        f"No reliable signal is left: {cause}. {_chance(data)}",
        features=tuple(data.feature_names[feature] for feature in np.flatnonzero(comparison.mean_weights)),
    )


def failing_models(data: StudyData) -> Check | None:
    """It needs no pairs, so a survey can raise it too."""
    if data.partially_pooled or not mostly_fails(data) or real_effects(data).any():
        return None
    return check_catalogue.NO_SIGNAL(
        f"No reliable signal is left: {count_failing_models(data):,} of the {data.reference.stop:,} models predict "
        f"{data.target.name} no better than its average does, or barely. {_chance(data)}"
    )


def _no_differences(comparison: Comparison, found: Heterogeneity) -> Check:
    data = comparison.data
    if found.differing.any():
        message = (
            f"No reliable signal is left: there is no sign of a difference on the weighted features. {_chance(data)}"
        )
        features = tuple(data.feature_names[feature] for feature in np.flatnonzero(comparison.mean_weights))
        return check_catalogue.NO_EFFECT(
            message, remedy=f"Give weight to a feature on which {plural(data.noun)} differ.", features=features
        )
    return check_catalogue.NO_DIFFERENCES(f"{differences_sentence(comparison)} {_chance(data)}")


def scores_without_signal(comparison: Comparison) -> Check | None:
    """Scores have equal weights at first, whether or not they tell tasks apart."""
    data, own = comparison.data, {score: comparison.of_score(score) for score in comparison.weighted_scores}
    silent = [score for score, each in own.items() if not tells_tasks_apart(each)]
    if len(silent) in (0, len(own)):
        return None
    names = listing(own[score].data.target.name for score in silent)
    share = sum(comparison.mean_weights[data.score_terms[score]].sum() for score in silent)
    return check_catalogue.SCORE_WITHOUT_SIGNAL(
        f"Under these weights, nothing in {names} tells {plural(data.noun)} apart, yet {percent(share)} of the weight "
        "goes there. That part of each distance may be chance.",
        features=tuple(name for score in silent for name in data.feature_names[data.score_terms[score]]),
    )


def dominant_feature(comparison: Comparison) -> Check | None:
    """Not where the user has set the weights by hand, or has left a single feature."""
    names, weights = comparison.data.feature_names, comparison.mean_weights
    several = np.count_nonzero(comparison.weights.factors(names) * comparison.data.curves.lengths.max(axis=0)) > 1
    if comparison.weights.mode == "replace" or not several or weights.max() <= DOMINANT:
        return None
    name = names[weights.argmax()]
    return check_catalogue.DOMINANT_FEATURE(
        f"'{name}' takes {percent(weights.max())} of the weight, so the distances say little about any other feature.",
        remedy=f"Switch '{name}' off to see whether anything else is left.",
        features=(name,),
    )
