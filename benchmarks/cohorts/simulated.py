"""Simulated cohorts under the nuisances of clinical scores. The latent unit is the noise's standard deviation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.cohorts.cohort import QUANTILES, Cohort, Truth, correlated_noise, mean_curves
from mtsim_core._utils.arrays import Bools, Floats

VISITS, MONTHS, LEVEL_DEVIATION, YES_FROM = 8, 24, 1.5, 0.3
SLOPE_DEVIATIONS = {"same": 0, "degrees": 2, "groups": 0.3}
"""Over one record, and within a group"""

SCALES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "normal": lambda signal, noise: 50 + 5 * (signal + noise),
    "ceiling": lambda signal, noise: np.round(28.5 + 2 * (signal + noise)).clip(0, 30),
    "floor": lambda signal, noise: 5 * (signal + noise + 0.5).clip(0),
    "skewed": lambda signal, noise: np.exp((signal + noise) / 2),
    "very skewed": lambda signal, noise: 10 ** (4 + (signal + noise) / 2),
    # True count distributions, which are no function of signal + noise.
    "poisson": lambda signal, noise: stats.poisson.ppf(stats.norm.cdf(noise), np.exp(1.5 + 0.4 * signal)),
    "overdispersed": lambda signal, noise: stats.nbinom.ppf(stats.norm.cdf(noise), 4, 4 / (4 + np.exp(2 + signal / 2))),
    "grades": lambda signal, noise: np.digitize(signal + noise, [-1.5, 0, 1.2, 2.8]),
    "0/1": lambda signal, noise: (signal + noise > YES_FROM).astype(int),
}
COURSES: dict[str, Callable[[Floats], Floats]] = {
    "line": lambda x: x,
    "U": lambda x: 2 * x**2 - 0.2,
    "dip": lambda x: 0.15 - np.exp(-((x / 0.15) ** 2)) / 2,
    "early peak": lambda x: np.minimum(2 * x + 1, 0.5 - x) * 0.75 - 0.25,
    "early response": lambda x: np.minimum(7 * x + 3.5, 1) / 2 - 0.45,
}
"""Over one record, from -0.5 to 0.5."""
SHAPES = {"skewed": stats.lognorm(0.75), "even": stats.uniform(), "heavy-tailed": stats.t(3)}
"""Of the slopes. Each has one mode, though a mixture fits it better than one normal does."""


@dataclass(frozen=True)
class Condition:
    scale: str = "normal"
    carry: float = 0.0
    """The noise's correlation at the usual gap between visits; 1 is a random walk"""
    visits: int = VISITS
    """The most that are planned. Some patients have one or two fewer."""
    irregular: bool = False
    dose: bool = False
    """Adds a dose that drifts, and acts alike on everybody"""
    timed: bool = True
    """Without a time column, the one feature is a dose that drifts"""
    repeats: int = 1
    drop_out: Literal["", "random", "score"] = ""
    late_entry: bool = False
    heavy_tails: bool = False
    unequal_noise: bool = False
    first_noise: float = 1
    """A factor on the noise of the first visit"""
    apart: float = 4
    """How far each of two groups' slopes lies from the common one. A scale that hides much needs more to show them."""
    course: str = "line"
    """What a patient's slope multiplies"""
    wider: float = 1
    """A factor on the spread of the second group's slopes"""
    shape: str = ""
    """Slopes that differ by degrees then have this shape, and are spread as widely as those of two groups"""


CONDITIONS = {
    "plain": Condition(),
    "carry 0.3": Condition(carry=0.3),
    "carry 0.6": Condition(carry=0.6),
    "carry 0.3, irregular, dose": Condition(carry=0.3, irregular=True, dose=True),
    "carry 0.6, irregular": Condition(carry=0.6, irregular=True),
    "carry 0.6, no time": Condition(carry=0.6, timed=False),
    "unnamed repeats": Condition(timed=False, repeats=2),
    "stress: carry 0.8": Condition(carry=0.8),
    "stress: random walk": Condition(carry=1),
    **{scale: Condition(scale) for scale in ("ceiling", "skewed", "very skewed", "poisson", "overdispersed", "grades")},
    "floor": Condition("floor", apart=5),
    "0/1": Condition("0/1", apart=7),
    "0/1, twice the visits": Condition("0/1", apart=7, visits=2 * VISITS),
    "drop-out at random": Condition(drop_out="random"),
    "drop-out by score": Condition(drop_out="score"),
    "late entry": Condition(late_entry=True),
    "heavy tails": Condition(heavy_tails=True),
    "noisy first visit": Condition(carry=0.3, first_noise=2),
    "unequal noise": Condition(unequal_noise=True),
    **{course: Condition(course=course, apart=6) for course in ("U", "dip", "early peak", "early response")},
    "dip, carry 0.3": Condition(carry=0.3, course="dip", apart=6),
    "dip, ceiling": Condition("ceiling", course="dip", apart=6),
    "one group wider": Condition(apart=6, wider=10),
    **{f"{shape} slopes": Condition(shape=shape) for shape in SHAPES},
    "even slopes, 0/1": Condition("0/1", apart=7, shape="even"),
    "even slopes, 0/1, twice the visits": Condition("0/1", apart=7, visits=2 * VISITS, shape="even"),
    "together: ceiling, late entry": Condition("ceiling", 0.3, irregular=True, drop_out="random", late_entry=True),
    "together: skewed, drop-out": Condition("skewed", 0.6, irregular=True, drop_out="score", unequal_noise=True),
    "together: grades, dose": Condition("grades", 0.3, dose=True, drop_out="score"),
}


def common_curve(place: Floats) -> Floats:
    """From -1 to 1 it rises by 3, and bends a little."""
    return 1.5 * place + 0.4 * place**2


def simulate(condition: Condition, truth: Truth, seed: int, patients: int = 60) -> Cohort:
    """The visits are planned over two years."""
    random = np.random.default_rng([seed, crc32(truth.encode())])
    times = _times(random, condition, patients)
    dose = correlated_noise(random, times, 0.7)
    x = times / (condition.visits - 1) if condition.timed else 0.5 + dose / 3
    if condition.late_entry:
        x = x + random.uniform(0, 2, (patients, 1))
    middle = 1.5 if condition.late_entry else 0.5
    pivots = x.mean(axis=1, keepdims=True) if condition.late_entry else middle
    groups, apart = random.permutation(patients) % 2 * (truth == "groups"), condition.apart * (truth == "groups")
    slopes = apart * (2 * groups - 1) + random.normal(0, SLOPE_DEVIATIONS[truth], patients) * condition.wider**groups
    if condition.shape and truth == "degrees":
        shape = SHAPES[condition.shape]
        slopes = shape.ppf(stats.norm.cdf(slopes / SLOPE_DEVIATIONS[truth]))
        slopes = condition.apart * (slopes - shape.mean()) / shape.std()
    levels = random.normal(0, LEVEL_DEVIATION, (patients, 1))
    feature, unit = ("month", MONTHS) if condition.timed else ("dose", 100)

    def signal(values: Floats) -> Floats:
        own = COURSES[condition.course](values / unit - pivots)
        return levels + common_curve(values / unit / middle - 1) + slopes[:, None] * own

    values, others = (unit * x).round(2), -0.7 * dose * condition.dose
    noise, score = _noise(random, condition, times), SCALES[condition.scale]
    latent = signal(values) + others
    seen = _attended(random, condition, score(latent, noise))
    rows = partial(np.repeat, repeats=condition.repeats)
    table = pd.DataFrame({"patient": rows(np.nonzero(seen)[0]), feature: rows(values[seen])})
    if condition.dose:
        table["dose"] = rows(50 + 10 * dose[seen]).round(1)
    noise = rows(noise[seen])
    if condition.repeats > 1:  # each recording differs a little, so that none is a copy
        noise = np.sqrt(0.9) * noise + random.normal(0, np.sqrt(0.1), len(table))
        table[feature] += random.normal(0, unit / 200, len(table))
    table["score"] = score(rows(latent[seen]), noise)
    typical = np.quantile(others[seen], QUANTILES[20::40])
    # A skewed score's curves are defined on the scores that were seen.
    ends = (table.score.min(), table.score.max()) if "skewed" in condition.scale else (None, None)
    curves = mean_curves(signal, values[seen], _mean_score(condition, *ends), typical)
    held = signal(values) + others.mean(axis=1, keepdims=True, where=seen)
    return Cohort(table, feature, groups, curves, rows(_mean_score(condition)(held[seen])))


def simulate_mostly_zero(seed: int, patients: int = 200) -> Cohort:
    """Nine in ten always score 0, and the others rise by 7 to 21. No latent scale is behind it."""
    random, months = np.random.default_rng(seed), np.linspace(0, MONTHS, VISITS - 1)
    groups = (random.permutation(patients) < patients // 10).astype(int)
    rises = random.uniform(7, 21, (patients, 1)) * months / MONTHS + random.normal(size=(patients, len(months)))
    scores = groups[:, None] * rises.round().clip(0)
    table = {"patient": np.arange(patients).repeat(len(months)), "month": np.tile(months, patients)}
    return Cohort(pd.DataFrame(table).assign(score=scores.ravel()), "month", groups)


def _times(random: np.random.Generator, condition: Condition, patients: int) -> Floats:
    """(patients, visits), in usual gaps."""
    shape = (patients, condition.visits - 1)
    gaps = 0.1 + random.gamma(2, 0.45, shape) if condition.irregular else np.ones(shape)
    return np.pad(gaps.cumsum(axis=1), [(0, 0), (1, 0)])


def _noise(random: np.random.Generator, condition: Condition, times: Floats) -> Floats:
    if condition.carry == 1:
        noise = random.normal(0, 0.7 * np.sqrt(np.diff(times, prepend=-1))).cumsum(axis=1)
    else:
        noise = correlated_noise(random, times, condition.carry)
    noise[:, 0] *= condition.first_noise
    if condition.heavy_tails:  # Student's t with 3 degrees of freedom
        noise /= np.sqrt(random.chisquare(3, times.shape))
    return noise * random.lognormal(-0.16, 0.4, (len(times), 1)) if condition.unequal_noise else noise


def _attended(random: np.random.Generator, condition: Condition, scores: Floats) -> Bools:
    """Under drop-out, about one visit in eight is the last."""
    ranks = stats.rankdata(scores).reshape(scores.shape) / scores.size
    leaves = random.random(scores.shape) < {"": 0, "random": 0.12, "score": 0.4 * ranks**2}[condition.drop_out]
    planned = np.arange(condition.visits) < random.integers(
        condition.visits - 2, condition.visits + 1, (len(scores), 1)
    )
    return planned & (leaves.cumsum(axis=1) == leaves)


@cache
def _mean_score(
    condition: Condition, low: float | None = None, high: float | None = None
) -> Callable[[Floats], Floats]:
    """From a signal to the score's mean over the noise."""
    if condition.scale == "normal":
        return partial(SCALES["normal"], noise=0)
    random, grid = np.random.default_rng(0), np.linspace(-16, 16, 161)
    noise = np.quantile(_noise(random, condition, _times(random, condition, 10_000)), QUANTILES)
    return partial(np.interp, xp=grid, fp=SCALES[condition.scale](grid[:, None], noise).clip(low, high).mean(axis=1))
