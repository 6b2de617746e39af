"""Tasks that the model was not fitted to, under the cohort's parameters as they stand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats
from mtsim_core.pooled.design import Design, Grams, Rows
from mtsim_core.pooled.model import Options
from mtsim_core.pooled.posterior import Marginal, Posterior
from mtsim_core.pooled.results import NEWTON_STEPS, CohortParameters


@dataclass(frozen=True, eq=False)
class NewFit:
    posterior: Posterior
    own_shares: Floats
    """For each task, the share of the prior variance of its curves that its own rows remove"""
    fits: Floats
    """The p value of its belonging to the class that fits it best"""


def fit_new_tasks(cohort: CohortParameters, tasks: Sequence[Rows]) -> NewFit:
    design, prior = Design(tasks, cohort.basis, cohort.binary, cohort.centre, cohort.scale), cohort.prior
    coefficients, noises = np.tile(prior.shares @ prior.means, (len(tasks), 1)), np.full(len(tasks), prior.noise)
    for _ in range(2 * NEWTON_STEPS):
        grams = design.grams(cohort.block_variance, coefficients)
        posterior = Posterior(Marginal(grams, prior.covariance, noises), prior)
        coefficients = posterior.coefficients
        if not cohort.binary:
            left = (posterior.squares - (posterior.scores * posterior.deviations).sum(axis=2)).clip(0)
            squares = (posterior.membership * left).sum(axis=1) * noises
            noises = _moderated(squares, grams.rows - posterior.marginal.own_parameters, prior.noise)
    # The columns are orthonormal over the cohort's rows, so a curve's variance is the sum of theirs.
    whole = Marginal(grams, prior.total_covariance, noises)
    total = prior.total_covariance.diagonal()[1:].sum()
    own_shares = 1 - (whole.root[:, 1:] ** 2).sum(axis=(1, 2)) / total if total else np.zeros(len(tasks))
    return NewFit(posterior, own_shares.clip(0, 1), _fits(cohort, grams))


def _moderated(squares: Floats, degrees: Floats, noise: float) -> Floats:
    return (Options.noise_rows * noise + squares) / (Options.noise_rows + degrees.clip(0))


def _fits(cohort: CohortParameters, grams: Grams) -> Floats:
    """An F test of the straight lines against each class's, with the noise that is left when the lines are free."""
    prior, lines = cohort.prior, np.array([own[0] for own in cohort.basis.columns if len(own)])
    marginal = Marginal(grams, prior.covariance, np.full(len(grams.yy), prior.noise))
    scores = marginal.scores(prior.means)
    information = marginal.zz[:, lines[:, None], lines]
    sizes, axes = np.linalg.eigh(information)
    told = sizes > 1e-3
    along = scores[:, :, lines] @ axes
    explained = (along**2 * np.divide(1, sizes, out=np.zeros(sizes.shape), where=told)[:, None]).sum(axis=2)
    rank = told.sum(axis=1)[:, None]
    if cohort.binary:
        return np.nan_to_num(stats.chi2.sf(explained, rank).max(axis=1), nan=1)
    degrees = (grams.rows[:, None] - 1 - rank).clip(0)
    noise = _moderated((marginal.squares(prior.means, scores) - explained).clip(0), degrees, 1.0)
    p = stats.f.sf(explained / rank.clip(1) / noise, rank, Options.noise_rows + degrees)
    return np.nan_to_num(p.max(axis=1), nan=1)
