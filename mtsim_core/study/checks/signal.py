"""Whether the weighted features carry anything. Weights are normalised, so pure noise would look like structure."""

import numpy as np

from mtsim_core.check import Check
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.memo import remembered
from mtsim_core.wording import percent

LEAST_R2 = 0.1
"""Above 0, because repeats within a visit lift a model of pure noise that far when no block column is named."""
LEAST_EFFECT = 0.1
DOMINANT = 0.9


@remembered
def no_signal(comparison: Comparison) -> Check | None:
    record = comparison.record
    scores = [summary.loss.r2 for summary in record.summaries if summary.loss is not None]
    failing = sum(score is None or score < LEAST_R2 for score in scores)
    if 2 * failing > len(record.tasks):
        return Check(
            "no_signal",
            f"No reliable signal is left: {failing:,} of the {len(record.tasks):,} models predict {record.target.name} "
            f"no better than its mean, or barely (R² under {LEAST_R2}). Any pattern among them may be noise.",
            "Add features that bear on the target, or more rows.",
        )
    # Against the largest weight, so that many small weights beside a real effect do not hide it.
    weights = comparison.importances
    felt = np.linalg.norm(weights * record.spreads, axis=1)
    whole = weights.max(axis=1) * np.sqrt([summary.variance for summary in record.summaries])
    effect = float(np.median(np.divide(felt, whole, out=np.zeros(len(felt)), where=whole > 0)))
    if effect >= LEAST_EFFECT:
        return None
    return Check(
        "no_effect",
        f"No reliable signal is left: the weighted features barely move the predictions ({percent(effect)} of their "
        f"spread, in the median {record.noun}). Any pattern in these distances may be noise.",
        "Give weight to features with a larger effect, or refit with the weighted features alone.",
        features=tuple(record.feature_names[feature] for feature in np.flatnonzero(weights.any(axis=0))),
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
