"""When a study's models count as tested, and when as failing."""

from mtsim_core._utils.caching import memoize
from mtsim_core.results.study_data import StudyData

LEAST_R2 = 0.1
"""Above 0, because repeats within a visit lift a model of pure noise that far when no block column is named."""


@memoize
def count_failing_models(data: StudyData) -> int:
    scores = (loss.r2 for summary in data.summaries if (loss := summary.own_loss))
    return sum(score is None or score < LEAST_R2 for score in scores)


def mostly_fails(data: StudyData) -> bool:
    return 2 * count_failing_models(data) > len(data.tasks)


def mostly_untested(data: StudyData) -> bool:
    return 2 * sum(summary.tested for summary in data.summaries) <= len(data.tasks)
