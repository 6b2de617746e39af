"""When a study's models count as tested, and when as failing."""

from mtsim_core._utils.caching import memoize
from mtsim_core.explain.explanation import Summary
from mtsim_core.results.study_data import StudyData

LEAST_R2 = 0.1
"""Above 0, because repeats within a visit lift a model of pure noise that far when no block column is named."""


def validated(summary: Summary) -> bool:
    """Whether its error says anything about rows that the model has not seen."""
    return summary.loss is not None and not summary.loss.in_sample


@memoize
def count_failing_models(data: StudyData) -> int:
    """A supplied loss may be of any measure, so it says nothing here."""
    losses = (summary.loss for summary in data.summaries)
    scores = (loss.r2 for loss in losses if loss is not None and loss.basis != "supplied")
    return sum(score is None or score < LEAST_R2 for score in scores)


def mostly_fails(data: StudyData) -> bool:
    return 2 * count_failing_models(data) > len(data.tasks)
