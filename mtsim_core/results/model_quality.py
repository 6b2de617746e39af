"""When a study's models count as tested, and when as failing."""

import numpy as np

from mtsim_core._utils.arrays import Bools
from mtsim_core._utils.caching import memoize
from mtsim_core.results.study_data import StudyData

LEAST_R2 = 0.1
"""Above 0, because repeats within a visit lift a model of pure noise that far when no block column is named."""


@memoize
def count_failing_models(data: StudyData) -> int:
    scores = (loss.r2 for summary in data.summaries[data.reference] if (loss := summary.own_loss))
    return sum(score is None or score < LEAST_R2 for score in scores)


def mostly_fails(data: StudyData) -> bool:
    return 2 * count_failing_models(data) > data.reference.stop


def mostly_untested(data: StudyData) -> bool:
    return 2 * sum(summary.tested for summary in data.summaries[data.reference]) <= data.reference.stop


@memoize
def real_effects(data: StudyData) -> Bools:
    """The features whose curves may be more than noise. A noisy target can hold a real effect, however low its R²."""
    found, fails = data.heterogeneity, mostly_fails(data)
    if found is None or found.acts is None:
        return np.full(len(data.features), not fails)
    # Repeats that were not named as a block pass for differences between tasks, but not for a mean effect.
    differing = found.differing & (not fails or data.columns.block is not None)
    return np.array(found.acts) | differing | (np.isnan(found.p) & (not fails))
