"""How a score follows from the normal latent variable on which tasks are compared.

A tied score stands for an interval of that variable. That covers floors, ceilings, grades and 0/1.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.special import gammaln, log_ndtr, logsumexp, ndtr, roots_hermitenorm, wrightomega

from mtsim_core._utils.arrays import Floats

FARTHEST = 30
"""Standard deviations, beyond which an interval counts as open"""
OUTER_SHARE = 0.25
NODES, NODE_WEIGHTS = roots_hermitenorm(11)


def _log_density(z: Floats) -> Floats:
    return -(z**2 + np.log(2 * np.pi)) / 2


@dataclass(frozen=True, eq=False)
class Truncated:
    """Normal variables, each known to lie in an interval."""

    log_chance: Floats
    mean: Floats
    variance: Floats
    slopes: Floats
    """(2, rows): the derivatives of `log_chance` in the interval's two ends"""

    @classmethod
    def of(cls, ends: Floats, mean: Floats, variance: Floats) -> "Truncated":
        deviation = np.sqrt(variance)
        low, high = (ends - mean) / deviation
        low = np.where(np.isinf(low), np.minimum(high, 0) - FARTHEST, low)
        high = np.where(np.isinf(high), np.maximum(low, 0) + FARTHEST, np.maximum(high, low + 1e-9))
        # The chances of the upper tail round to 1, so an interval there is mirrored.
        near, far = log_ndtr(np.where(low + high > 0, [-low, -high], [high, low]))
        log_chance = near + np.log(-np.expm1(far - near))
        below, above = np.exp(_log_density(np.array([low, high])) - log_chance)
        shift = (below - above).clip(low, high)
        share = (1 + low * below - high * above - (below - above) ** 2).clip(0, np.minimum((high - low) ** 2 / 12, 1))
        return cls(log_chance, mean + deviation * shift, variance * share, np.array([-below, above]) / deviation)


@dataclass(frozen=True, eq=False)
class Transformed:
    """A rising function of the score, straight between its points and beyond them. With two, the score is normal."""

    scores: Floats
    latent: Floats
    step: float = 0.0
    """To which scores are rounded; 0 where that does not matter"""
    floor: float | None = None
    ceiling: float | None = None
    inner_floors: tuple[float, ...] = ()
    inner_ceilings: tuple[float, ...] = ()
    """Those of only some tasks, such as a second laboratory's limit of detection"""

    @property
    def floors(self) -> list[float]:
        return [each for each in (self.floor, *self.inner_floors) if each is not None]

    @property
    def ceilings(self) -> list[float]:
        return [each for each in (*self.inner_ceilings, self.ceiling) if each is not None]

    @property
    def bounded(self) -> bool:
        return bool(self.floors or self.ceilings)

    @property
    def exact(self) -> bool:
        """Whether every score gives its latent value."""
        return not self.bounded and not self.step

    @property
    def linear(self) -> bool:
        return len(self.scores) == 2 and not self.bounded

    @property
    def description(self) -> str:
        bounds = [f"a floor at {each:g}" for each in self.floors] + [f"a ceiling at {each:g}" for each in self.ceilings]
        named = " and ".join(bounds)
        return f"a score with {named}" if named else "a normal score" if self.linear else "a skewed score"

    def with_latent(self, latent: Floats) -> "Transformed":
        return replace(self, latent=latent)

    def as_far_as_seen(self) -> "Transformed":
        """Nothing shows how a link that bends goes on, so its outermost scores stand for all beyond them."""
        return replace(self, floor=self.scores[0], ceiling=self.scores[-1]) if len(self.scores) > 2 else self

    @cached_property
    def _points(self) -> tuple[Floats, Floats]:
        """The scores and their latent values, with one more of each beyond either end.

        A few spikes can leave the link all but flat at its end, so it goes on no flatter than over its outer quarter.
        """
        scores, latent = self.scores, self.latent
        if len(scores) == 2 or latent.ndim > 1:
            return scores, latent
        reach = np.ptp(latent) * np.array([-OUTER_SHARE, OUTER_SHARE])
        chords = (scores[[0, -1]] - np.interp(latent[[0, -1]] - reach, latent, scores)) / reach
        low, high = scores[[0, -1]] + reach * np.minimum(chords, (np.diff(scores) / np.diff(latent))[[0, -1]])
        return np.r_[low, scores, high], np.r_[latent[0] + reach[0], latent, latent[-1] + reach[1]]

    @cached_property
    def _link(self) -> BSpline:
        return make_interp_spline(*self._points, k=1)

    def inverse(self, latent: Floats) -> Floats:
        return make_interp_spline(*self._points[::-1], k=1)(latent)

    def guess(self, y: Floats) -> Floats:
        return self._link(y)

    def intervals(self, y: Floats) -> Floats:
        """(2, rows), and a further axis if `latent` has one."""
        ends = self._link(np.clip(y, self.floor, self.ceiling) + np.array([[-0.5], [0.5]]) * self.step)
        if self.floor is not None:
            ends[0, y <= self.floor] = -np.inf
        if self.ceiling is not None:
            ends[1, y >= self.ceiling] = np.inf
        ends[0, np.isin(y, self.inner_floors)], ends[1, np.isin(y, self.inner_ceilings)] = -np.inf, np.inf
        return ends

    def given(self, y: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
        """The log chance of each score under a normal latent variable, and that variable's moments given the score."""
        found = Truncated.of(self.intervals(y), mean, variance)
        return found.log_chance, found.mean, found.variance

    def expected(self, mean: Floats, variance: Floats | float) -> Floats:
        """The mean score where the latent variable is normal. It is a sum of hinges, each with a closed form."""
        scores, latent = self._points
        scores = np.clip(scores, self.floor, self.ceiling)
        slopes = np.diff(scores) / np.diff(latent)
        slopes = np.concatenate([[slopes[0] * (self.floor is None)], slopes, [slopes[-1] * (self.ceiling is None)]])
        z = (mean[..., None] - latent) / (deviation := np.sqrt(variance)[..., None])
        hinges = deviation * (z * ndtr(z) + np.exp(_log_density(z)))
        return scores[0] + slopes[0] * (mean - latent[0]) + hinges @ np.diff(slopes)


@dataclass(frozen=True, eq=False)
class Grades:
    """A few ordered levels, with a threshold between each two: the ordered probit model."""

    levels: Floats
    thresholds: Floats

    exact, linear, bounded = False, False, True

    @property
    def description(self) -> str:
        return "yes or no" if len(self.levels) == 2 else f"{len(self.levels)} grades"

    def with_latent(self, latent: Floats) -> "Grades":
        return replace(self, thresholds=latent)

    def guess(self, y: Floats) -> Floats:
        return self.intervals(y).clip(self.thresholds[0] - 1, self.thresholds[-1] + 1).mean(axis=0)

    def intervals(self, y: Floats) -> Floats:
        level, outside = np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, y), self.thresholds[:1] + np.inf
        return np.concatenate([-outside, self.thresholds, outside])[np.array([level, level + 1])]

    def given(self, y: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
        found = Truncated.of(self.intervals(y), mean, variance)
        return found.log_chance, found.mean, found.variance

    def expected(self, mean: Floats, variance: Floats | float) -> Floats:
        z = (mean[..., None] - self.thresholds) / np.sqrt(variance)[..., None]
        return self.levels[0] + ndtr(z) @ np.diff(self.levels)


@dataclass(frozen=True, eq=False)
class Counts:
    """Poisson counts whose rate is `rate` times the exponential of the latent variable."""

    rate: float

    exact, linear, bounded = False, False, True
    description = "counts"

    def guess(self, y: Floats) -> Floats:
        return np.log((y.clip(0) + 0.5) / self.rate)

    def intervals(self, y: Floats) -> Floats:
        """(2, rows): where the rate rounds to each count."""
        return np.array([np.where(y > 0, self.guess(y - 1), -np.inf), self.guess(y)])

    def given(self, y: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
        """By Gauss-Hermite quadrature around the mode."""
        y, mean = y.clip(0), mean + np.log(self.rate)
        pull = wrightomega(np.log(variance) + mean + variance * y)
        mode, deviation = mean + variance * y - pull, np.sqrt(variance / (1 + pull))
        points = mode + deviation * NODES[:, None]
        logs = y * points - np.exp(points) - gammaln(y + 1) + _log_density((points - mean) / np.sqrt(variance))
        logs += (np.log(NODE_WEIGHTS) + NODES**2 / 2)[:, None] - np.log1p(pull) / 2
        log_chance = logsumexp(logs, axis=0)
        centre = ((weights := np.exp(logs - log_chance)) * points).sum(axis=0)
        return log_chance, centre - np.log(self.rate), (weights * (points - centre) ** 2).sum(axis=0)

    def expected(self, mean: Floats, variance: Floats | float) -> Floats:
        return self.rate * np.exp(mean + variance / 2)


Scale = Transformed | Grades | Counts


def normal_scale(centre: float, unit: float) -> Transformed:
    return Transformed(np.array([centre, centre + unit]), np.array([0.0, 1.0]))


def is_yes_or_no(scale: Scale) -> bool:
    """Such a score says nothing of the size of the noise, which is then the latent variable's unit."""
    return isinstance(scale, Grades) and len(scale.levels) == 2
