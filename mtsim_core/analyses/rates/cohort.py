"""What a set of tasks does as a whole."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.rates.courses import Members, places_of, task_courses
from mtsim_core.analyses.rates.own_levels import own_levels
from mtsim_core.analyses.rates.slopes import Slopes, curve_slopes, task_rates
from mtsim_core.study.resamples import LEVEL
from mtsim_core.study.result import StudyData

MIDDLE = (0.1, 0.9)
LEAST_LEG, LEVEL_OF_A_LEG = 0.2, 0.99
"""A course turns if it goes each way by this share of its height, with a mean slope whose interval leaves out 0."""
LEAST_OWN_LEG = 1 / 3
"""One task's course is rougher than a mean, and may have no interval."""


@dataclass(frozen=True)
class Turn:
    """The mean course's first, extreme and last point."""

    x: tuple[float, float, float]
    scores: tuple[float, float, float]

    @property
    def peak(self) -> bool:
        return self.scores[1] > self.scores[0]

    @property
    def ways(self) -> tuple[str, str]:
        return ("rises", "falls") if self.peak else ("falls", "rises")


@dataclass(frozen=True)
class CohortRate:
    """In the target's units for one unit of the feature."""

    feature: int
    tasks: int
    """How many have a rate"""
    mean: float
    low: float
    high: float
    """A 90% interval for the mean of the population that the tasks are from; NaN for a single task"""
    deviation: float
    middle: tuple[float, float]
    """The standard deviation of the true rates, and the range that eight in ten lie in"""
    turn: Turn | None
    """Where the course goes up and down, so that no one rate describes it"""

    @property
    def direction(self) -> int:
        """1 or -1; 0 where the interval holds 0."""
        return int(self.low > 0) - int(self.high < 0)


def cohort_rate(data: StudyData, feature: int, members: Members = None) -> CohortRate | None:
    """None if none of the `members` has a rate.

    The mixed model draws every rate toward its class, so a set that is no class, such as an arm, seems nearer to the
    rest than it is.
    """
    return _rate_of(data, feature, places_of(data, members).tobytes())


@memoize
def _rate_of(data: StudyData, feature: int, places: bytes) -> CohortRate | None:
    """One page asks for the same rate many times, and in a large study each takes a fifth of a second."""
    rates = task_rates(data, feature)
    if not len(tasks := _with_a_rate(rates, np.frombuffer(places, np.intp))):
        return None
    mean, margin = _mean(data, rates, tasks, LEVEL)
    spread = _true_rates(rates, tasks)
    low, high = np.quantile(spread, MIDDLE).tolist()
    deviation, turn = float(spread.std()), find_turn(data, feature, tasks)
    return CohortRate(feature, len(tasks), mean, mean - margin, mean + margin, deviation, (low, high), turn)


def _with_a_rate(rates: Slopes, tasks: Ints) -> Ints:
    return tasks[~np.isnan(rates.estimate[tasks])]


def _posterior(rates: Slopes, tasks: Ints) -> Floats | None:
    return rates.draws[:, tasks] if rates.posterior and rates.draws is not None else None


def _mean(data: StudyData, rates: Slopes, tasks: Ints, level: float) -> tuple[float, float]:
    """With half the width of its interval. A patient's periods count as one patient."""
    whose = pd.factorize(np.array(data.periods.whose)[tasks])[0] if data.periods else np.arange(len(tasks))
    mean, units = float(rates.estimate[tasks].mean()), whose.max() + 1
    if units < 2:
        return mean, np.nan
    # Shrunk estimates vary too little. Draws vary as the true rates do, and their means hold the remaining doubt.
    draws = _posterior(rates, tasks)
    sets = rates.estimate[None, tasks] if draws is None else draws
    sums = np.array([np.bincount(whose, each - each.mean()) for each in sets])
    variance = (sums**2).sum(axis=1).mean() * units / (units - 1) / len(tasks) ** 2 + sets.mean(axis=1).var()
    return mean, float(stdtrit(units - 1, (1 + level) / 2) * np.sqrt(variance))


def _true_rates(rates: Slopes, tasks: Ints) -> Floats:
    """A sample that spreads as they do. The mixed model's estimates spread less, and those of single fits more."""
    estimates = rates.estimate[tasks]
    if (draws := _posterior(rates, tasks)) is not None:
        return (estimates.mean() + draws - draws.mean(axis=1, keepdims=True)).ravel()
    if rates.draws is None or not estimates.var():
        return estimates
    noise = np.nan_to_num(rates.draws[:, tasks].var(axis=0, ddof=1)).mean()
    return estimates.mean() + (estimates - estimates.mean()) * np.sqrt(max(1 - noise / estimates.var(ddof=1), 0))


def find_turn(data: StudyData, feature: int, tasks: Ints) -> Turn | None:
    """Of their mean course, or of one task's own."""
    courses = task_courses(data, feature)
    shown = ~np.isnan(course := courses.mean(tasks))
    if not shown.any():
        return None
    x, course = courses.x[shown], course[shown]
    extremes = int(course.argmax()), int(course.argmin())
    legs = {place: np.abs(course[place] - course[[0, -1]]).min() for place in extremes}
    place = max(legs, key=legs.__getitem__)
    if legs[place] <= (LEAST_OWN_LEG if len(tasks) == 1 else LEAST_LEG) * np.ptp(course):
        return None
    sign, own = np.sign(course[place] - course[0]), own_levels(data, feature)
    for way, start, stop in ((sign, x[0], x[place]), (-sign, x[place], x[-1])):
        slopes = curve_slopes(data, feature, start, stop, own.scores[:, feature] if own else None)
        if not len(there := _with_a_rate(slopes, tasks)):
            return None
        mean, margin = _mean(data, slopes, there, LEVEL_OF_A_LEG)
        if len(tasks) == 1:
            widening = ndtri((1 + LEVEL_OF_A_LEG) / 2) / ndtri((1 + LEVEL) / 2)
            margin = widening * np.nan_to_num(slopes.high - slopes.estimate)[tasks[0]]
        if not way * mean > margin:
            return None
    first, middle, last = to_scale(course[[0, place, -1]], np.ptp(course))
    return Turn((x[0], x[place], x[-1]), (first, middle, last))


def to_scale(values: Floats, size: float) -> list[float]:
    """Rounded to three digits of `size`, so that a value near 0 is not given to a precision that it lacks."""
    return values.round(2 - int(np.floor(np.log10(size or 1)))).tolist()
