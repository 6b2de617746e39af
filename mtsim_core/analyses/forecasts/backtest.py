"""Hides each task's last visit, fits again, and sets the forecasts of those visits beside two simpler ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.analyses.forecasts.calibration import Calibration, conformal_quantile
from mtsim_core.analyses.forecasts.states import Latent, continued, covariance_within, find_states, forecast_latent
from mtsim_core.models.mixed import CohortParameters, MixedFit
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.drop_out import drop_out
from mtsim_core.models.mixed.posterior import Posterior
from mtsim_core.models.mixed.propagation import converge
from mtsim_core.models.mixed.rows import OrderedRows
from mtsim_core.models.mixed.scales import Scale

FEWEST_VISITS, FEWEST_TASKS = 3, 12
FOLDS = 10
TESTED_SHARE = 0.95
FARTHEST = 2
"""A time is refused from this many times as far ahead as was tested."""


@dataclass(frozen=True)
class Accuracy:
    rmse: float
    coverage: float
    """The share of the hidden visits that lay in their intervals"""
    width: float
    """Of those intervals, on average"""

    @classmethod
    def of(cls, y: Floats, forecasts: Floats) -> "Accuracy":
        estimate, low, high = forecasts
        inside = (low <= y) & (y <= high)
        return cls(float(np.sqrt(np.mean((y - estimate) ** 2))), float(inside.mean()), float(np.mean(high - low)))


@dataclass(frozen=True, eq=False)
class Backtest:
    tasks: int
    """How many had a visit hidden"""
    soonest: float
    ahead: float
    """Nearly all hidden visits came between `soonest` and this long after the one before"""
    mtsim: Accuracy
    time_alone: Accuracy
    """With every other feature unknown"""
    last_value: Accuracy
    cohort: Accuracy
    calibrations: tuple[Calibration, ...]
    """For each of the models, from all hidden visits, for those that are still to come"""
    within: Floats
    """How the features vary between a task's visits, by which one that is left out widens an interval"""

    def own(self, time_alone: bool) -> Accuracy:
        return self.time_alone if time_alone else self.mtsim

    def beats_last_value(self, time_alone: bool) -> bool:
        return self.own(time_alone).rmse < self.last_value.rmse


def _last_visits(rows: OrderedRows, among: Bools) -> Bools:
    """The rows of one time are one visit."""
    times = np.where(among, rows.times, np.nan)
    return times == np.fmax.reduceat(times, rows.starts[:-1])[rows.owner]


def _beside(y: Floats, estimate: Floats, folds: Ints) -> Accuracy:
    """With intervals of one width, from the other folds' errors."""
    errors = np.abs(y - estimate)
    reach = np.array([conformal_quantile(errors[folds != fold]) for fold in range(FOLDS)])[folds]
    return Accuracy.of(y, np.array([estimate, estimate - reach, estimate + reach]))


def _cohort_scores(cohort: CohortParameters, values: Floats, time: int, centres: Floats | float = 0) -> Floats:
    """The mean score of a task of which nothing is known but the `centres` at which the prior holds its level."""
    z, prior = cohort.basis(values), cohort.prior
    z[:, cohort.basis.columns[time]], z[:, 0] = continued(cohort.basis, time, values[:, time]), 0
    covariance, own = prior.total_covariance, z - centres
    own[:, 0] = 1
    if not cohort.correlated_levels:  # the prior on levels is then wider than they are
        covariance[0, 0] = cohort.level_variance
    variance = np.vecdot(own @ covariance, own) + prior.noise * cohort.noise.total
    return cohort.scale.expected(cohort.level + z @ (prior.shares @ prior.means), variance)


def _shortened(design: Design, hidden: Bools, time: int) -> Design:
    """The spline of time ends where the other rows do. Between knots that no row lies among, it could bend at will."""
    terms = list(design.basis.terms)
    terms[time] = terms[time].within(design.values[~hidden, time])
    shorter = Design.of(design.tasks, Basis(tuple(terms)), design.scale)
    return replace(design, basis=shorter.basis, matrix=shorter.matrix).without(hidden)


def _forecast(
    cohort: CohortParameters, design: Design, posterior: Posterior, tested: Bools, time: int, soonest: float
) -> Latent:
    states = find_states(cohort, design, posterior, time).take(design.rows.owner[tested])
    return forecast_latent(cohort, states, covariance_within(design), design.values[tested], time, soonest)


def _refitted(fit: MixedFit, hidden: Bools, time: int) -> tuple[CohortParameters, Design, Posterior]:
    """Without the `hidden` rows."""
    start = replace(fit.estimate, log_likelihood=-np.inf)
    design, estimate = converge(_shortened(fit.design, hidden, time), fit.structure, start)
    return CohortParameters.of(design, posterior := estimate.posterior(design.grams)), design, posterior


def run_backtest(fits: Sequence[MixedFit], time: int) -> Backtest | None:
    """The `fits` are of the same rows: the first on all features, and the last on the time alone.

    None where too few tasks have enough visits. The scale, the kind of noise and the columns stay as they are.
    """
    rows = fits[0].design.rows
    visits = 1 + rows.by_task(np.isfinite(rows.gaps) & (rows.gaps > 0))
    hidden = _last_visits(rows, (visits >= FEWEST_VISITS)[rows.owner])
    if len(np.unique(rows.owner[hidden])) < FEWEST_TASKS:
        return None
    before = _last_visits(rows, ~hidden)
    last, then = (
        (rows.by_task(np.where(before, part, 0)) / rows.by_task(before).clip(1))[rows.owner]
        for part in (rows.y, rows.times)
    )
    # The longest gap, which may be a slip, never sets the reach. A visit that would be refused is not tested.
    gaps = (rows.times - then)[hidden][np.unique(rows.owner[hidden], return_index=True)[1]]
    soonest, ahead = float(np.quantile(gaps, 1 - TESTED_SHARE)), float(np.quantile(gaps, TESTED_SHARE, method="lower"))
    tested = hidden & (rows.times - then <= FARTHEST * ahead)
    y, times, last = rows.y[tested], rows.times[tested], last[tested]
    tasks, places = np.unique(rows.owner[tested], return_inverse=True)

    # Visits that are later than all others share the error of the cohort's curve, which says nothing of the next.
    telling = times <= np.nanmax(rows.times[~hidden])
    least = 0.0 if rows.y[~hidden].min() >= 0 else None

    moving = rows.by_task(~hidden & (rows.y != rows.y[rows.starts[rows.owner]]))[rows.owner[tested]] > 0
    # A few stand for nobody, and each fold needs some among the other folds.
    moving |= len(np.unique(places[moving])) < FEWEST_TASKS or not np.ptp(places[moving] % FOLDS)

    def calibrated(scale: Scale, latent: Latent, kept: Bools) -> Calibration:
        odds = drop_out(rows, scale.guess(rows.y), ~np.isin(rows.owner, tasks[places[~kept]]))
        return Calibration.of(scale, latent.take(kept), y[kept], telling[kept], moving[kept], least, odds)

    folds, accuracies, calibrations, means = places % FOLDS, [], [], []
    for fit in fits:
        cohort, design, posterior = _refitted(fit, hidden, time)
        latent, forecasts = _forecast(cohort, design, posterior, tested, time, soonest), np.empty((3, len(y)))
        for own in (folds == fold for fold in range(FOLDS)):
            forecasts[:, own] = calibrated(cohort.scale, latent, ~own).scores(cohort.scale, latent.take(own))
        accuracies.append(Accuracy.of(y, forecasts))
        # What the hidden visits say of the cohort's course is in the whole fit already, and must not be added again.
        whole = fit.cohort.posterior(fit.design.without(hidden), fit.estimate.noises)
        left = calibrated(cohort.scale, _forecast(fit.cohort, *whole, tested, time, soonest), folds >= 0)
        calibrations.append(replace(calibrated(cohort.scale, latent, folds >= 0), correction=left.correction))
        centres = cohort.centring.centres(design)[rows.owner[tested]] if cohort.centring else 0
        means.append(_cohort_scores(cohort, design.values[tested], time, centres))

    simpler = _beside(y, last, folds), _beside(y, means[0], folds)
    within = covariance_within(fits[0].design)
    return Backtest(len(tasks), soonest, ahead, accuracies[0], accuracies[-1], *simpler, tuple(calibrations), within)
