"""Tasks that leave their own course for a few visits. Their curves do not show it, since the fit takes it for noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed.estimation import noise_prior
from mtsim_core.models.mixed.increments import accumulation
from mtsim_core.models.mixed.posterior import Marginal
from mtsim_core.models.mixed.results import MixedFit

SIGNIFICANCE = 0.05
LENGTHS = (2, 3, 4)
MOST_STRETCHES, FEWEST_OTHER_VISITS = 16, 4
LEAST_DEPARTURE = 3.5
"""Of every visit of a run, in standard errors. Heavy-tailed noise throws out single visits, and seldom neighbours."""
MOST_PRIOR_DEGREES = 30


@dataclass(frozen=True)
class Departure:
    task: int
    visits: tuple[int, int]
    """The first and the last of the run, counted from 1"""
    size: float
    """The farthest that the target lies from the course that the task's other visits give"""
    p: float
    """Allowing for all runs of all tasks"""


def find_departures(fit: MixedFit) -> list[Departure]:
    """The clearest first. Each run of visits gets an F test against the noise of that task's other visits."""
    rows, design = fit.design.rows, fit.design
    visit = rows.opens.cumsum() - 1
    visit -= visit[rows.starts[rows.owner]]
    visits = rows.by_task(rows.opens).astype(np.intp)
    counts = visits.clip(max=MOST_STRETCHES)
    if np.isnan(rows.times).all() or counts.max() < min(LENGTHS) + FEWEST_OTHER_VISITS:
        return []
    if accumulation(rows):  # its steps are no normal noise, and it never comes back to a course
        return []
    stretch = visit * counts[rows.owner] // visits[rows.owner]
    information, scores = _shifts(fit, stretch)
    squares, degrees = _explained(information, scores, counts)
    prior_degrees, prior_noise, counts = 0.0, 1.0, counts * fit.grams.changing
    if (told := fit.grams.changing & (degrees >= 3) & (squares > 0)).sum() >= 2:
        prior_degrees, prior_noise = noise_prior(squares[told], degrees[told], min(MOST_PRIOR_DEGREES, told.sum()))

    runs = [np.arange(first, first + size) for size in LENGTHS for first in range(counts.max() - size + 1)]
    tested = [np.flatnonzero((counts > run[-1]) & (counts >= len(run) + FEWEST_OTHER_VISITS)) for run in runs]
    tests, found = sum(map(len, tested)), []
    for run, tasks in zip(runs, tested, strict=True):
        covariance = np.linalg.inv(information[np.ix_(tasks, run, run)] + 1e-9 * np.eye(len(run)))
        shifts = np.matvec(covariance, scores[np.ix_(tasks, run)])
        explained, left = np.vecdot(shifts, scores[np.ix_(tasks, run)]), prior_degrees + degrees[tasks] - len(run)
        # A task that is quieter than most is not held to that.
        noise = np.maximum((prior_degrees * prior_noise + squares[tasks] - explained) / left, prior_noise)
        p = stats.f.sf(explained / len(run) / noise, len(run), left) * tests
        far = shifts * np.sign(shifts[:, :1]) / np.sqrt(noise[:, None] * covariance.diagonal(axis1=1, axis2=2))
        for place in np.flatnonzero((p < SIGNIFICANCE) & (far.min(axis=1) >= LEAST_DEPARTURE)):
            own, worst = rows.owner == tasks[place], np.abs(shifts[place]).argmax()
            inside, peak = visit[own & np.isin(stretch, run)] + 1, own & (stretch == run[worst])
            course = fit.cohort.response(design.sites.values[peak].mean(keepdims=True) - shifts[place, worst])
            span, size = (int(inside.min()), int(inside.max())), float(rows.y[peak].mean() - course[0])
            found.append(Departure(int(tasks[place]), span, size, float(p[place])))
    clearest: dict[int, Departure] = {}
    for each in sorted(found, key=lambda each: each.p):
        clearest.setdefault(each.task, each)
    return list(clearest.values())


def _shifts(fit: MixedFit, stretch: Ints) -> tuple[Floats, Floats]:
    """The information and the scores of a shift of each stretch of visits, with the task's own curves unknown."""
    design, prior, varying = fit.design, fit.estimate.prior, fit.posterior.varying
    own = np.concatenate([z[:, varying] for z, _ in design.by_batch()])
    means = fit.grams.uncentred((fit.posterior.membership @ prior.means)[:, None])[:, 0]
    residuals = design.sites.values - design.linear(means)
    matrix = np.hstack([own, stretch[:, None] == np.arange(stretch.max() + 1)])
    grams = replace(design, matrix=matrix, sites=replace(design.sites, values=residuals)).grams
    if grams.centres is not None:  # a shift is no part of the level
        grams = replace(grams, centres=grams.centres * (np.arange(matrix.shape[1]) < len(varying)))
    widest = max((own.covariance for own in fit.posterior.marginals), key=lambda covariance: covariance[1:, 1:].trace())
    covariance = np.pad(widest[np.ix_(varying, varying)], (0, stretch.max() + 1))
    marginal = Marginal(grams, covariance, np.full(len(grams.yy), prior.noise))
    return marginal.zz[:, len(varying) :, len(varying) :], marginal.zy[:, len(varying) :]


def _explained(information: Floats, scores: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """What shifts of all its stretches would explain of each task, and the degrees of freedom of that.

    So a run is judged by the noise between visits, not by that of a visit's close repeats.
    """
    sizes, axes = np.linalg.eigh(information)
    told = sizes > 1e-4 * sizes[:, -1:].clip(1e-6)
    squares = np.divide(np.vecmat(scores, axes) ** 2, sizes, out=np.zeros(sizes.shape), where=told).sum(axis=1)
    return squares, np.maximum(told.sum(axis=1), counts - 1).astype(float)
