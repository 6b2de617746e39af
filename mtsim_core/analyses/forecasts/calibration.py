"""From the model's latent forecast to a score with its interval, by what hidden visits showed of its errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri

from mtsim_core._utils.arrays import Bools, Floats, freeze_arrays
from mtsim_core.analyses.forecasts.states import Latent
from mtsim_core.models.mixed.scales import Counts, Grades, Scale
from mtsim_core.study.resamples import LEVEL

PENALTY = 30
"""The correction is drawn toward none, as by this many visits that showed no need of it."""
LEAST_PENALTIES = np.array([0, 0, 4, 4])
"""The last two leads are parts of the forecast itself, and are not off by much more than half of themselves. Else a
part that the shortened records all but lose would be multiplied many times, and then so would the whole records'."""
MOST_ERROR = 3
"""In standard deviations; a larger error counts as this one in the correction"""
PENALTY_OF_THE_WIDTH, STEPS_OF_THE_WIDTH = 100, 10
FARTHEST_STATE = 2.5
"""In standard deviations over the tasks. The hidden visits say little of any that lies farther out."""
MOST_FACTOR = 3
"""A bound on a task's width beside the usual one"""
FARTHEST_COUNT = 7
"""In standard deviations. Farther out, a chance rounds to 1, and its count to infinity."""
MOST_SKEW = 0.5
"""By this share at most, the usual task's interval reaches farther to the side on which records stop."""


def conformal_quantile(errors: Floats) -> float:
    """What one more such error stays within, with the chance `LEVEL`."""
    return max(float(np.quantile(errors, LEVEL, method="weibull")), 0.0)


@dataclass(frozen=True, eq=False)
class Shape:
    """How far intervals reach to either side, for tasks in different states."""

    centre: Floats
    unit: Floats
    """Of the states"""
    slopes: Floats
    """Of the logarithm of an error's size, on the standardised states"""
    drop_out: float
    """The log odds that a record stops, for a score that is one standard deviation higher"""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @classmethod
    def of(cls, states: Floats, sizes: Floats, drop_out: float) -> "Shape":
        """A ridge regression of the errors' `sizes`, with a log link."""
        # Tasks that differ in nothing still differ by rounding.
        unit = np.maximum(states.std(axis=0), 1e-6 * np.abs(states).max(axis=0) + 1e-300)
        flat = cls(states.mean(axis=0), unit, np.zeros(states.shape[1]), drop_out)
        x = flat._standardised(states)
        x, slopes = x - x.mean(axis=0), flat.slopes
        inverse = np.linalg.inv(x.T @ x + PENALTY_OF_THE_WIDTH * np.eye(len(slopes)))
        for _ in range(STEPS_OF_THE_WIDTH):
            left = (sizes + 1e-12) / np.exp(x @ slopes)
            slopes = slopes + inverse @ (x.T @ (left / left.mean()) - PENALTY_OF_THE_WIDTH * slopes)
        return replace(flat, slopes=slopes)

    def _standardised(self, states: Floats) -> Floats:
        return ((states - self.centre) / self.unit).clip(-FARTHEST_STATE, FARTHEST_STATE)

    def reaches(self, states: Floats) -> Floats:
        """(2, rows): downward and upward, in proportion.

        The visit before a record stops is often far worse than the course so far, and a table holds few such visits or
        none. So fewer of the misses are left to that side, the more so for a task whose record is likely to stop.
        """
        x = self._standardised(states)
        skew = np.clip(2 * self.drop_out, -MOST_SKEW, MOST_SKEW) * 2 * expit(self.drop_out * x[:, 0])
        return np.exp(x @ self.slopes).clip(1 / MOST_FACTOR, MOST_FACTOR) * (1 + np.array([-skew, skew]).clip(0))


@dataclass(frozen=True, eq=False)
class Calibration:
    correction: Floats
    """A coefficient for each of the latent forecast's leads"""
    shape: Shape
    deviations: float
    """How many of the model's standard deviations an interval reaches where the `shape` is 1"""
    least: float | None
    """0 for a score that is never negative, even if too few reach 0 for its scale to have a floor"""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @classmethod
    def of(
        cls,
        scale: Scale,
        latent: Latent,
        y: Floats,
        telling: Bools,
        moving: Bools,
        least: float | None,
        drop_out: float,
    ) -> "Calibration":
        """The correction is a ridge regression on the `telling` rows, and the interval is conformal.

        Rows that are not `moving` are of tasks whose score has stayed the same. Their intervals are narrow, and the
        others' must not be widened to make up for that.
        """
        deviation = np.sqrt(latent.variance)
        given, doubt = (scale.guess(y), 0.0) if scale.exact else scale.given(y, latent.mean, latent.variance)[1:]
        errors, leads = (
            ((given - latent.mean) / deviation).clip(-MOST_ERROR, MOST_ERROR),
            latent.leads / deviation[:, None],
        )
        penalty = np.diag(np.maximum(PENALTY * (leads**2).mean(axis=0) + 1e-300, LEAST_PENALTIES))
        leads = leads * telling[:, None]
        inverse = np.linalg.inv(leads.T @ leads + penalty)
        correction = inverse @ (leads.T @ errors)
        # Each row's error is taken under the correction that the other rows give.
        leverage = np.vecdot(leads @ inverse, leads)
        own = deviation * leverage / (1 - leverage) * (errors - leads @ correction)
        mean = latent.mean + latent.leads @ correction - own
        sizes = np.sqrt(((given - mean) ** 2 + doubt) / latent.variance).clip(max=MOST_ERROR)
        shape = Shape.of(latent.state, sizes, drop_out)
        reaches, (low, high) = shape.reaches(latent.state), _standard_ends(scale, y, mean, latent.variance)
        misses = (np.array([-high, low]) / reaches).max(axis=0) + 1e-6  # so that a tied score falls inside
        # Visits that share a time share their luck too, so hidden visits may widen an interval and never narrow it.
        of_the_model = min(map(_enough_for_the_model, (reaches, reaches[:, moving])))
        return cls(correction, shape, max(conformal_quantile(misses), of_the_model), least)

    def scores(self, scale: Scale, latent: Latent) -> Floats:
        """(3, rows): the mean score, and the ends of its interval."""
        mean = latent.mean + latent.leads @ self.correction
        estimate = scale.expected(mean, latent.variance)
        down, up = self.deviations * self.shape.reaches(latent.state)
        low, high = (_quantile(scale, mean, latent.variance, z) for z in (-down, up))
        if not isinstance(scale, Counts | Grades):  # rounding may leave it a hair outside
            estimate = np.clip(estimate, scale.floor, scale.ceiling)
        return np.clip([estimate, np.minimum(low, estimate), np.maximum(high, estimate)], self.least, None)


def _enough_for_the_model(reaches: Floats) -> float:
    """The factor on `reaches` with which they would hold as often as they should, if errors were as the model says."""
    return brentq(lambda deviations: 2 * ndtr(deviations * reaches).mean() - 1 - LEVEL, 0, 10, xtol=1e-4)


def _next_count(scale: Counts, mean: Floats, variance: Floats) -> Any:
    """The negative binomial distribution with the mean and variance of a Poisson count whose rate is in doubt."""
    size = 1 / np.expm1(variance).clip(1e-9)
    return stats.nbinom(size, size / (size + scale.expected(mean, variance)))


def _standard_ends(scale: Scale, y: Floats, mean: Floats, variance: Floats) -> Floats:
    """(2, rows): between which values of `z` the `_quantile` is `y`."""
    if isinstance(scale, Counts):
        return ndtri(_next_count(scale, mean, variance).cdf([y - 1, y])).clip(-FARTHEST_COUNT, FARTHEST_COUNT)
    ends = scale.intervals(y)
    if not isinstance(scale, Grades):
        ends = np.where(np.isinf(ends).any(axis=0), ends, scale.guess(y))
    return (ends - mean) / np.sqrt(variance)


def _quantile(scale: Scale, mean: Floats, variance: Floats, z: Floats) -> Floats:
    """The score that a new one stays under as often as a standard normal value stays under `z`."""
    if isinstance(scale, Counts):
        return _next_count(scale, mean, variance).ppf(ndtr(z.clip(-FARTHEST_COUNT, FARTHEST_COUNT)))
    latent = mean + z * np.sqrt(variance)
    if isinstance(scale, Grades):
        return scale.levels[np.searchsorted(scale.thresholds, latent)]
    scores = scale.inverse(latent)
    # What rounds to a bound is that bound. Else an interval would end at 29.9 for somebody who most likely scores 30.
    for bound, inward in ((scale.floor, 1), (scale.ceiling, -1)):
        if bound is not None:
            scores[inward * (scores - bound) <= scale.step / 2] = bound
    return scores
