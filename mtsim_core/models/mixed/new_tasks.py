"""The curves of new tasks, under the parameters of a finished fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.fit import Options
from mtsim_core.models.mixed.heterogeneity import ROWS_FOR_A_WEIGHT
from mtsim_core.models.mixed.parameters import CohortParameters
from mtsim_core.models.mixed.posterior import Marginal, Posterior
from mtsim_core.models.mixed.rows import Rows
from mtsim_core.models.mixed.scales import is_yes_or_no

NOISE_STEPS = 6


@dataclass(frozen=True, eq=False)
class NewFit:
    design: Design
    posterior: Posterior
    own_shares: Floats
    """For each task, the share of the prior variance of its curves that its own rows remove"""
    fits: Floats
    """The p value of its belonging to the class that fits it best"""


def fit_new_tasks(cohort: CohortParameters, tasks: Sequence[Rows], membership: Floats | None = None) -> NewFit:
    """`membership` is (tasks, classes), where other evidence has settled it."""
    (design, posterior), prior = cohort.posterior(replace(cohort.design(tasks), membership=membership)), cohort.prior
    grams, noises = design.grams, posterior.noises
    pseudo_rows = ROWS_FOR_A_WEIGHT if cohort.correlated_levels else Options.noise_rows
    for _ in range(0 if is_yes_or_no(cohort.scale) else NOISE_STEPS):
        degrees = grams.rows - posterior.own_parameters
        noises = _moderated(posterior.noise_squares, degrees, prior.noise, pseudo_rows)
        design, posterior = cohort.posterior(design, noises)
        grams = design.grams
    # The columns are orthonormal over the cohort's rows, so a curve's variance is the sum of theirs.
    whole = Marginal(grams, prior.total_covariance, noises)
    total = prior.total_covariance.diagonal()[1:].sum()
    own_shares = 1 - (whole.root[:, 1:] ** 2).sum(axis=(1, 2)) / total if total else np.zeros(len(tasks))
    fits = [_fits(cohort, each) for each in prior.marginals(grams, np.full(len(tasks), prior.noise))]
    return NewFit(design, posterior, own_shares.clip(0, 1), np.max(fits, axis=0))


def _moderated(squares: Floats, degrees: Floats, noise: float, pseudo_rows: float = Options.noise_rows) -> Floats:
    return (pseudo_rows * noise + squares) / (pseudo_rows + degrees.clip(0))


def _fits(cohort: CohortParameters, marginal: Marginal) -> Floats:
    """An F test of the straight lines against each class's, with the noise that is left when the lines are free."""
    prior, lines = cohort.prior, np.array([own[0] for own in cohort.basis.columns if len(own)])
    scores = marginal.scores(means := prior.means[marginal.classes])
    information = marginal.zz[:, lines[:, None], lines]
    sizes, axes = np.linalg.eigh(information)
    told = sizes > 1e-3
    along = scores[:, :, lines] @ axes
    explained = (along**2 * np.divide(1, sizes, out=np.zeros(sizes.shape), where=told)[:, None]).sum(axis=2)
    rank = told.sum(axis=1)[:, None]
    if is_yes_or_no(cohort.scale):
        return np.nan_to_num(stats.chi2.sf(explained, rank).max(axis=1), nan=1)
    degrees = (marginal.grams.rows[:, None] - 1 - rank).clip(0)
    noise = _moderated((marginal.squares(means, scores) - explained).clip(0), degrees, 1.0)
    p = stats.f.sf(explained / rank.clip(1) / noise, rank, Options.noise_rows + degrees)
    return np.nan_to_num(p.max(axis=1), nan=1)
