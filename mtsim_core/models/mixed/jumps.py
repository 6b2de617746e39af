"""Scores that jump between two visits and stay there, each at a time of its own, as after a stroke.

A normal model takes such jumps for a skewed score, for noise that carries over, and for the noise of those tasks.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.drop_out import drop_out
from mtsim_core.models.mixed.estimation import noise_prior
from mtsim_core.models.mixed.increments import accumulation
from mtsim_core.models.mixed.scales import Transformed

SIGNIFICANCE = 0.01
LEAST_SIZE = 1
"""In standard deviations of a change between two visits"""
LEAST_RATIO = 3
"""Of the jumps in one direction to those in the other. Among many tasks, a slight error of the trend tilts them too."""
FEWEST_VISITS, MOST_PRIOR_DEGREES = 4, 30
FEWEST_STEADY = 5
BY_CHANCE = 0.3
"""How many large jumps noise gives a cohort. It thus takes three to be significant; one or two are outliers."""


@dataclass(frozen=True, eq=False)
class Jumps:
    tasks: Bools
    p: float
    """Of such jumps, if they were only noise"""


def find_jumps(design: Design, coefficients: Floats) -> Jumps | None:
    """In what the tasks' curves with these `coefficients` leave. None unless they are too one-sided or too large."""
    visits = _visits(design, coefficients)
    if visits.task.nunique() <= FEWEST_STEADY or accumulation(design.rows):  # such a score has no noise but its steps
        return None
    cuts = _cuts(visits)
    each = pd.concat([_one_sided(cuts, _cuts(_without_last(visits))), _too_large(cuts)])
    found = each[each < SIGNIFICANCE]
    tasks = np.isin(range(len(coefficients)), found.index)
    showing_noise = ~tasks & (design.ranges > design.rows.rounding_error)
    return Jumps(tasks, float(found.min())) if tasks.any() and showing_noise.sum() >= FEWEST_STEADY else None


def _one_sided(cuts: pd.DataFrame, before_the_last: pd.DataFrame) -> pd.Series:
    """The tasks that jump the way that most do, with the p of so many, by the sum of their signed sizes.

    Noise that is alike at all visits looks the same when time runs backwards, so it rises as often as it falls. Skewed
    noise that grows does not, but it also gives jumps that the last visit undoes.
    """
    signed = _signed_sizes(cuts)
    way = np.sign(signed.sum())
    sizes, undone = way * signed, (way * _signed_sizes(before_the_last))[signed == 0]
    along, against = sizes[sizes > 0], undone[undone > 0].sum() - sizes[sizes < 0].sum()
    z = sizes.sum() / np.linalg.norm(sizes) if along.sum() > LEAST_RATIO * against else 0
    return pd.Series(2 * stats.norm.sf(z), along.index)


def _signed_sizes(cuts: pd.DataFrame) -> pd.Series:
    largest = (cuts.groupby("task")[["rise", "fall"]].max() - LEAST_SIZE).clip(0)
    return largest.rise - largest.fall


def _too_large(cuts: pd.DataFrame) -> pd.Series:
    """The tasks whose jump is no normal change, with the p of so many. At an end, one wild visit would pass for one."""
    least, inner = cuts.groupby("task")[["others", "degrees"]].min(), cuts[cuts.inner]
    degrees = least.degrees.to_numpy()
    prior_degrees = noise_prior(least.others.to_numpy() * degrees, degrees, MOST_PRIOR_DEGREES)[0]
    p = 2 * stats.t.sf(np.maximum(inner.rise, inner.fall), inner.degrees + prior_degrees)
    tasks = inner.task[p * len(p) < BY_CHANCE].unique()
    return pd.Series(stats.poisson.sf(len(tasks) - 1, BY_CHANCE), tasks)


def _visits(design: Design, coefficients: Floats) -> pd.DataFrame:
    """Each one's residual on the latent scale, and its bounds. Scores that decided who was seen are left out."""
    rows, scale = design.rows, design.scale
    if isinstance(scale, Transformed) and not scale.step:  # a slow trend moves rounded scores by one step, for good
        scale = replace(scale, step=rows.smallest_step)
    residuals = np.vstack([scale.guess(rows.y), scale.intervals(rows.y)]) - design.linear(coefficients)
    table = pd.DataFrame(residuals.T, columns=["residual", "low", "high"]).assign(task=rows.owner)
    timed = ~np.isnan(rows.times)
    visits = table[timed].groupby(rows.opens.cumsum()[timed]).mean().astype({"task": int})
    visits = visits[visits.task.duplicated()]  # a threshold for entry skews the first
    if drop_out(rows, design.sites.values, timed):
        visits = _without_last(visits)
    return visits[visits.groupby("task").task.transform("size") >= FEWEST_VISITS]


def _without_last(visits: pd.DataFrame) -> pd.DataFrame:
    return visits[visits.task.duplicated(keep="last")]


def _cuts(visits: pd.DataFrame) -> pd.DataFrame:
    """For each two visits in a row, by how much all from the second on lie above or below all before.

    `others` is the mean square of the task's other changes, and an `inner` cut has two visits on either side.
    """
    forward, backward = visits.groupby("task"), visits[::-1].groupby("task")
    lowest, highest = (each.groupby(visits.task).shift() for each in (forward.low.cummin(), forward.high.cummax()))
    squares = forward.residual.diff() ** 2
    own = squares.groupby(visits.task)
    degrees = own.transform("count") - 1
    others = (own.transform("sum") - squares) / degrees
    # A task that is quieter than most is not held to that.
    noise = np.sqrt(others.clip(squares.median() / stats.chi2.median(1)).clip(1e-12))
    return visits.assign(
        rise=(backward.low.cummin() - highest) / noise,
        fall=(lowest - backward.high.cummax()) / noise,
        others=others,
        degrees=degrees,
        inner=(forward.cumcount() > 1) & (backward.cumcount() > 0),
    )[squares.notna()]
