"""Scores that jump between two visits and stay there, each at a time of its own, as after a stroke.

A normal model takes such jumps for a skewed score, for noise that carries over, and for the noise of those tasks.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Bools, Floats, Ints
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
ROUNDS = 15
DOUBTFUL, LARGE, IGNORED_FROM = 1.5, 2.5, 3.5
"""In robust standard deviations of a change between two visits"""
LASTING_SHARE, LATER_VISITS, SIGNIFICANCE_OF_LASTING = 2 / 3, 2, 0.1
"""A flare is one-sided too, but less of it is left at the end of a record that goes on for so many visits."""


@dataclass(frozen=True, eq=False)
class Jumps:
    tasks: Bools
    p: float
    """Of such jumps, if they were only noise"""


@dataclass(frozen=True, eq=False)
class _Cuts:
    """For each two of a task's visits in a row, by how much all from the second on lie above or below all before."""

    rises: Floats
    falls: Floats
    others: Floats
    """The mean square of the task's other changes"""

    @property
    def signed_size(self) -> float:
        return float(max(self.rises.max() - LEAST_SIZE, 0) - max(self.falls.max() - LEAST_SIZE, 0))


@dataclass(frozen=True, eq=False)
class _Visits:
    """Each one's latent residual, the bounds that its score sets to that, and its columns of the time."""

    values: Floats
    low: Floats
    high: Floats
    columns: Floats

    @classmethod
    def of(cls, record: Floats) -> "_Visits":
        return cls(record[:, 0], record[:, 1], record[:, 2], record[:, 3:])


def find_jumps(design: Design, coefficients: Floats) -> Jumps | None:
    """In what the tasks' curves with these `coefficients` leave. None unless a test finds any."""
    if accumulation(design.rows):  # such a score has no noise but its steps
        return None
    records = _records(design, coefficients)
    long = np.array([len(each) >= FEWEST_VISITS for each in records])
    if long.sum() <= FEWEST_STEADY:
        return None
    records = list(compress(records, long))
    cuts, tasks, least = _cuts(records), np.zeros(len(long), bool), 1.0
    for jumping, p in (_one_sided(cuts, _cuts([each[:-1] for each in records])), _too_large(cuts), _common(records)):
        if p < SIGNIFICANCE:
            tasks[long] |= jumping
            least = min(least, p)
    showing_noise = ~tasks & (design.ranges > design.rows.rounding_error)
    return Jumps(tasks, least) if tasks.any() and showing_noise.sum() >= FEWEST_STEADY else None


def _one_sided(cuts: list[_Cuts], before_the_last: list[_Cuts]) -> tuple[Bools, float]:
    """The tasks that jump the way that most do, and the p of so many, by the sum of their signed sizes.

    Noise that is alike at all visits looks the same when time runs backwards, so it rises as often as it falls. Skewed
    noise that grows does not, but it also gives jumps that the last visit undoes.
    """
    signed, earlier = (np.array([each.signed_size for each in own]) for own in (cuts, before_the_last))
    way = np.sign(signed.sum())
    sizes, undone = way * signed, way * earlier[signed == 0]
    along, against = sizes.clip(0).sum(), undone.clip(0).sum() + (-sizes).clip(0).sum()
    z = sizes.sum() / np.linalg.norm(sizes) if along > LEAST_RATIO * against else 0
    return sizes > 0, float(2 * stats.norm.sf(z))


def _too_large(cuts: list[_Cuts]) -> tuple[Bools, float]:
    """The tasks whose jump is no normal change, and the p of so many. At an end, one wild visit would pass for one."""
    inner = [np.maximum(each.rises, each.falls)[1:-1] for each in cuts]
    degrees, noises = np.array([(len(each.others) - 1, each.others.min()) for each in cuts]).T
    prior_degrees = noise_prior(noises * degrees, degrees, MOST_PRIOR_DEGREES)[0]
    p = 2 * stats.t.sf([each.max() for each in inner], degrees + prior_degrees)
    jumping = p * sum(map(len, inner)) < BY_CHANCE
    return jumping, float(stats.poisson.sf(jumping.sum() - 1, BY_CHANCE))


def _common(records: list[Floats]) -> tuple[Bools, float]:
    """The tasks that may have jumped, and the p of so many large changes in one direction, if most of those last.

    Where most tasks jump, the cohort's curve holds their mean, and no task stays level about it.
    """
    owner = np.arange(len(records)).repeat([len(each) - 1 for each in records])
    before = _Visits.of(np.concatenate([each[:-1] for each in records]))
    after = _Visits.of(np.concatenate([each[1:] for each in records]))
    changes, columns = after.values - before.values, after.columns - before.columns
    rises, falls = after.low - before.high, before.low - after.high  # at the least
    if (closed := np.isfinite(rises + falls)).sum() < len(records):  # at a floor or a ceiling, a change is not seen
        return np.zeros(len(records), bool), 1.0
    rounding = float(np.median(-(rises + falls)[closed])) / 2
    coefficients, noise = _robust_fit(columns[closed], changes[closed], rounding)
    trend = columns @ coefficients
    sizes = sorted([(rises - trend) / noise, (falls + trend) / noise], key=lambda each: (each > LARGE).sum())
    against, along = np.greater(sizes, LARGE)
    if along.sum() <= LEAST_RATIO * against.sum() or not _are_lasting(changes - trend, along, owner):
        return np.zeros(len(records), bool), 1.0
    p = stats.binomtest(along.sum(), along.sum() + against.sum()).pvalue
    return np.bincount(owner, sizes[1] > DOUBTFUL) > 0, float(p)


def _are_lasting(changes: Floats, large: Bools, owner: Ints) -> bool:
    """Whether most of the `large` changes are still there when their records end, leaving aside any later such one."""
    ends, others = owner.searchsorted(owner, "right") - 1, np.where(large, 0, changes).cumsum()
    followed = large & (ends - np.arange(len(owner)) >= LATER_VISITS)
    left = 1 + (others[ends] - others)[followed] / changes[followed]
    return bool(stats.binom.sf((left > LASTING_SHARE).sum() - 1, len(left), 0.5) < SIGNIFICANCE_OF_LASTING)


def _robust_fit(columns: Floats, changes: Floats, least_noise: float) -> tuple[Floats, float]:
    """The coefficients of Tukey's biweight regression, and the standard deviation about it."""
    coefficients = np.zeros(columns.shape[1])
    for _ in range(ROUNDS):
        left = changes - columns @ coefficients
        noise = max(float(np.median(np.abs(left)) / stats.halfnorm.median()), least_noise, 1e-6)
        roots = (1 - (left / (IGNORED_FROM * noise)) ** 2).clip(0)
        coefficients = np.linalg.lstsq(columns * roots[:, None], changes * roots)[0]
    return coefficients, noise


def _records(design: Design, coefficients: Floats) -> list[Floats]:
    """For each task, a row with the fields of `_Visits` for each visit but those that decided who was seen."""
    rows, scale = design.rows, design.scale
    if isinstance(scale, Transformed) and not scale.step:  # a slow trend moves rounded scores by one step, for good
        scale = replace(scale, step=rows.smallest_step)
    residuals = np.vstack([scale.guess(rows.y), scale.intervals(rows.y)]) - design.linear(coefficients)
    residuals = np.vstack([residuals, np.concatenate([z[:, design.time_columns] for z, _ in design.by_batch()]).T])
    timed, firsts = ~np.isnan(rows.times), np.flatnonzero(rows.opens)
    visits = (np.add.reduceat(residuals, firsts, axis=1) / np.diff(firsts, append=len(rows.y))).T[timed[firsts]]
    ends = rows.owner[rows.opens & timed].searchsorted(np.arange(1, len(coefficients)))
    last = -1 if drop_out(rows, design.sites.values, timed) else None
    return [each[1:last] for each in np.split(visits, ends)]  # a threshold for entry skews the first


def _cuts(records: list[Floats]) -> list[_Cuts]:
    visits = list(map(_Visits.of, records))
    changes = [np.diff(each.values) ** 2 for each in visits]
    typical = max(float(np.median(np.concatenate(changes)) / stats.chi2.median(1)), 1e-12)

    def of(own: _Visits, squares: Floats) -> _Cuts:
        low, high = own.low, own.high
        others = (squares.sum() - squares) / (len(squares) - 1)
        noise = np.sqrt(others.clip(typical))  # a task that is quieter than most is not held to that
        return _Cuts(_above_all_before(low, high) / noise, _above_all_before(-high, -low) / noise, others)

    return list(map(of, visits, changes))


def _above_all_before(low: Floats, high: Floats) -> Floats:
    return np.minimum.accumulate(low[::-1])[::-1][1:] - np.maximum.accumulate(high)[:-1]
