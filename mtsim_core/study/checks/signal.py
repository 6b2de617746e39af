"""Whether the weighted features carry anything. Weights are normalised, so pure noise would look like structure."""

import numpy as np

from mtsim_core.check import Check
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.record import LEAST_R2
from mtsim_core.wording import percent

DOMINANT = 0.9


def no_signal(comparison: Comparison) -> Check | None:
    record = comparison.record
    if comparison.has_signal:
        return None
    if record.mostly_fails:
        return Check(
            "no_signal",
            f"No reliable signal is left: {record.failing_models:,} of the {len(record.tasks):,} models predict "
            f"{record.target.name} no better than its mean, or barely (R² under {LEAST_R2}). Any pattern among them "
            "may be noise.",
            "Add features that bear on the target, or more rows.",
        )
    return Check(
        "no_effect",
        "No reliable signal is left: the weighted features barely move the predictions "
        f"({percent(comparison.weighted_effect)} of their spread, in the median {record.noun}). Any pattern in these "
        "distances may be noise.",
        "Give weight to features with a larger effect, or refit with the weighted features alone.",
        features=tuple(record.feature_names[feature] for feature in np.flatnonzero(comparison.mean_weights)),
    )


def dominant_feature(comparison: Comparison) -> Check | None:
    """Not where the user has set the weights by hand, or has left a single feature."""
    names, weights = comparison.record.feature_names, comparison.mean_weights
    several = np.count_nonzero(comparison.weights.factors(names)) > 1
    if comparison.weights.mode == "replace" or not several or weights.max() <= DOMINANT:
        return None
    name = names[weights.argmax()]
    return Check(
        "dominant_feature",
        f"'{name}' takes {percent(weights.max())} of the weight, so the distances say little about any other feature.",
        f"Switch '{name}' off to see whether anything else is left.",
        features=(name,),
    )
