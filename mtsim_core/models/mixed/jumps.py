"""Scores that jump between two visits and stay there, each at a time of its own, as after a stroke.

A normal model takes such jumps for a skewed score, for noise that carries over, and for the noise of those tasks.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.drop_out import drop_out
from mtsim_core.models.mixed.estimation import noise_prior

SIGNIFICANCE = 0.01
LEAST_SIZE = 1
"""In standard deviations of a change between two visits"""
LEAST_RATIO = 5
"""Of the jumps in one direction to those in the other. Among many tasks, a slight error of the trend tilts them too."""
FEWEST_VISITS, FEWEST_TASKS, MOST_PRIOR_DEGREES = 4, 5, 30


@dataclass(frozen=True, eq=False)
class Jumps:
    tasks: Bools
    """Those that jump, if enough others are left to show the noise"""
    p: float
    """That noise gave them"""


def find_jumps(design: Design, coefficients: Floats) -> Jumps | None:
    """In what the tasks' curves with these `coefficients` leave. None unless they are too one-sided or too large."""
    cuts = _cuts(_visits(design, coefficients))
    if cuts.task.nunique() < FEWEST_TASKS:
        return None
    each = pd.concat([_one_sided(cuts), _too_large(cuts)])
    found = each[each < SIGNIFICANCE]
    tasks = np.isin(range(len(coefficients)), found.index)
    showing_noise = ~tasks & (design.ranges > design.rows.rounding_error)
    return Jumps(tasks & (showing_noise.sum() >= FEWEST_TASKS), float(found.min())) if len(found) else None


def _one_sided(cuts: pd.DataFrame) -> pd.Series:
    """The tasks that jump the way that most do, with the p of so many, by the sum of their signed sizes.

    Noise looks the same when time runs backwards, even if it is skewed, heavy-tailed or carried over. So it rises as
    often as it falls.
    """
    signed = (cuts.groupby("task")[["rise", "fall"]].max() - LEAST_SIZE).clip(0).dot([1, -1])
    z = signed.sum() / (np.linalg.norm(signed) or 1)
    along, against = (signed[way * signed * z > 0].abs() for way in (1, -1))
    return pd.Series(2 * stats.norm.sf(abs(z)) if along.sum() > LEAST_RATIO * against.sum() else 1.0, along.index)


def _too_large(cuts: pd.DataFrame) -> pd.Series:
    """By task, the p of each jump as one normal change. At either end of a record, one wild visit would pass for it."""
    least, inner = cuts.groupby("task")[["others", "degrees"]].min(), cuts[cuts.inner]
    degrees = least.degrees.to_numpy()
    prior_degrees = noise_prior(least.others.to_numpy() * degrees, degrees, MOST_PRIOR_DEGREES)[0]
    p = 2 * stats.t.sf(np.maximum(inner.rise, inner.fall), inner.degrees + prior_degrees)
    return pd.Series(p * len(p), inner.task)


def _visits(design: Design, coefficients: Floats) -> pd.DataFrame:
    """Each one's residual on the latent scale, and its bounds. Scores that decided who was seen are left out."""
    rows, scale = design.rows, design.scale
    residuals = np.vstack([scale.guess(rows.y), scale.intervals(rows.y)]) - design.linear(coefficients)
    table = pd.DataFrame(residuals.T, columns=["residual", "low", "high"]).assign(task=rows.owner)
    timed = ~np.isnan(rows.times)
    visits = table[timed].groupby(rows.opens.cumsum()[timed]).mean().astype({"task": int})
    visits = visits[visits.task.duplicated()]  # a threshold for entry skews the first
    if drop_out(rows, design.sites.values, timed):
        visits = visits[visits.task.duplicated(keep="last")]
    return visits[visits.groupby("task").task.transform("size") >= FEWEST_VISITS]


def _cuts(visits: pd.DataFrame) -> pd.DataFrame:
    """For each two visits in a row, by how much all from the second on lie above or below all before."""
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
