"""A mean, a proportion or a Kaplan-Meier curve for some tasks, each with its 95% interval."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.cohort.outcomes import Outcome

Interval = tuple[float, float, float]
"""The estimate, and the two ends"""
UNKNOWN = (np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Survival:
    """A step function from time 0, at every time at which an event came or follow-up ended."""

    times: Floats
    steps: Floats
    """(times, 3): the share without the event, and its interval"""
    durations: Floats

    def at(self, time: float) -> Floats:
        """Unknown beyond the last task's follow-up."""
        if time > self.times[-1] and self.steps[-1, 0] > 0:
            return np.array(UNKNOWN)
        return self.steps[self.times.searchsorted(time, "right") - 1]

    def at_risk(self, time: float) -> int:
        return int((self.durations >= time).sum())


def survival(outcome: Outcome, tasks: Ints) -> Survival:
    """The interval is Greenwood's on the log-log scale, which has none while the curve is at 1 or 0."""
    durations = outcome.durations[tasks]
    if not len(tasks):
        return Survival(np.zeros(1), np.array([UNKNOWN]), durations)
    curve = stats.ecdf(stats.CensoredData.right_censored(durations, outcome.values[tasks] == 0)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        interval = curve.confidence_interval(method="log-log")
    steps = np.column_stack([curve.probabilities, interval.low.probabilities, interval.high.probabilities])
    return Survival(np.append(0, curve.quantiles), np.vstack([[1, np.nan, np.nan], steps]), durations)


def average(outcome: Outcome, tasks: Ints) -> Interval:
    """A proportion with Wilson's interval, or a mean with Student's."""
    values = outcome.values[tasks]
    if not len(values):
        return UNKNOWN
    if outcome.kind != "number":
        low, high = stats.binomtest(int(values.sum()), len(values)).proportion_ci(method="wilson")
        return float(values.mean()), low, high
    margin = stats.sem(values) * stats.t.ppf(0.975, len(values) - 1) if len(values) > 1 else np.nan
    return float(values.mean()), float(values.mean() - margin), float(values.mean() + margin)


def round_times(outcome: Outcome) -> Sequence[float]:
    """Three evenly spaced round times, at the last of which about a quarter or more are still followed."""
    reach = float(np.quantile(outcome.durations[outcome.counted], 0.75)) / 3 if outcome.counted.any() else 0.0
    unit = 10 ** np.floor(np.log10(reach or 1))
    step = unit * max(size for size in (0, 1, 2, 3, 4, 5, 6, 8) if size * unit <= reach) or unit
    return [float(f"{step * count:.6g}") for count in (1, 2, 3)]
