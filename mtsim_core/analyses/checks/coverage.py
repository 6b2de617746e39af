"""Whether tasks were measured over the same values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools
from mtsim_core._utils.wording import capital, counted, listing, plural
from mtsim_core.check_catalogue import Check
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.distances import of_sample
from mtsim_core.study.grouping import latent_classes
from mtsim_core.study.naming import name_task, name_tasks
from mtsim_core.study.result import StudyData
from mtsim_core.study.weighted_pairs import ENOUGH_COVERAGE

NEARLY_ALL = 0.9


@dataclass(frozen=True)
class CommonRange:
    """A short task's range of one feature, over which most others have data too."""

    task: int
    feature: int
    low: float
    high: float

    def offer(self, data: StudyData) -> str:
        feature = data.features[self.feature]
        span = f"{feature.reading(self.low)} to {feature.reading(self.high)}"
        return f"Compare everyone over '{feature.name}' from {span}, the range of {name_task(data, self.task)}"


def _mostly_apart(comparison: Comparison) -> Bools:
    """The tasks that cannot be compared with most others."""
    told, panel = ~comparison.data.left_out & ~comparison.data.is_new, comparison.panel
    others = told[panel.others].sum() - np.isin(np.arange(len(told)), panel.others)
    return told & (2 * panel.comparable.sum(axis=1) < others)


def suggest_common_range(comparison: Comparison) -> CommonRange | None:
    data, panel = comparison.data, comparison.panel
    told, partners = ~data.left_out & ~data.is_new, panel.comparable.sum(axis=1)
    task = int(np.where(told, partners, len(told)).argmin())
    if not _mostly_apart(comparison)[task] or not data.has_score[task].all():
        return None
    feature = int((comparison.importances[task] * (1 - panel.pairs.overlap[:, task].mean(axis=1))).argmax())
    lows, highs = data.ranges[:, feature].T
    shared = np.minimum(highs, highs[task]) - np.maximum(lows, lows[task])
    covering = np.delete(shared >= ENOUGH_COVERAGE * (highs[task] - lows[task]), task)
    shorter = np.delete(highs - lows > highs[task] - lows[task], task)
    if data.features[feature].categorical or not lows[task] < highs[task] or (covering & shorter).mean() <= 0.5:
        return None
    # The offer must run, and must leave nearly all tasks with rows across the range.
    rows = np.array([summary.rows for summary in data.summaries]) * shared / (highs - lows).clip(1e-300)
    if data.partially_pooled or min(covering.mean(), (rows >= 2 * FEWEST_ROWS).mean()) < NEARLY_ALL:
        return None
    return CommonRange(task, feature, float(lows[task]), float(highs[task]))


def _sampled(comparison: Comparison) -> Check:
    data = comparison.data
    groups = "the groups" if latent_classes(comparison) is None else "any number of groups but the suggested one"
    return check_catalogue.SAMPLED(
        f"{counted(len(data.tasks), data.noun)} have too many pairs to compare them all, so the heatmap, the map and "
        f"the tree show a random {len(comparison.sample.others):,}, and a distance is ranked among their pairs. For "
        f"{groups}, that tree is cut, and everybody else joins the group with the nearest mean curves. Each "
        f"{data.noun}'s nearest are found among everybody, but how much data two share is not given."
    )


def coverage_checks(comparison: Comparison) -> Iterator[Check]:
    data, sample = comparison.data, comparison.sample
    if not data.has_pairs:
        yield _sampled(comparison)
    count = int((~data.left_out & ~data.is_new)[sample.others].sum())
    both = sample.comparable & sample.comparable.T
    pairs, apart = count * (count - 1) // 2, (count * (count - 1) - int(both.sum())) // 2
    if apart:
        names, who = name_tasks(data, _mostly_apart(comparison))
        message = (
            f"In {apart:,} of {pairs:,} pairs{of_sample(data)}, the two {plural(data.noun)} have under half of their "
            f"data over the same values{' and scores' * bool(data.scores)}, so nothing is claimed about them."
        ) + (f" {capital(who)} cannot be compared with most others." if names else "")
        common = suggest_common_range(comparison)
        remedy = f"{common.offer(data)}." if common else "Give less weight to features with little overlap."
        yield check_catalogue.LOW_COVERAGE(message, remedy=remedy, tasks=names)

    has_term = np.repeat(data.has_score, [len(part.features) for part in data.parts], axis=1)
    missing = (data.curves.lengths == 0) & has_term
    names, who = name_tasks(data, missing.any(axis=1))
    if names:
        features = tuple(name for name, lacks in zip(data.feature_names, missing.any(axis=0), strict=True) if lacks)
        fate = (
            f"is left out of that {data.noun}'s distances"
            if data.matches is None
            else f"has no weight in that {data.noun}, and others' curves of it are matched with its other features"
        )
        message = (
            f"For {who}, some curves cannot be drawn, because the feature has one value or too few rows there: "
            f"{listing(features)}. Such a feature {fate}."
        )
        yield check_catalogue.NOT_ESTIMABLE(message, tasks=names, features=features)
