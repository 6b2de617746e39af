"""Records that tend to end after a high score, or after a low one."""

from dataclasses import replace

import numpy as np
from scipy import special

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.models.mixed.design import Design, OrderedRows
from mtsim_core.models.mixed.estimation import MOST_VARIANCE, Block, Estimate, Structure, estimate, first_guess
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.propagation import converge

LEAST_Z = 3
"""Of the evidence that the score goes with drop-out"""


def drop_out(rows: OrderedRows, latent: Floats, among: Bools) -> float:
    """The log odds that a visit is a task's last, for a score that is one standard deviation higher. 0 if in doubt.

    It is Peto's one-step estimate from `among` the rows, within each number of visits so far.
    """
    visits = np.flatnonzero(among & (rows.gaps > 0) & ~np.isnan(rows.times))
    owner, scores = rows.owner[visits], latent[visits]
    number, last = np.arange(len(owner)) - owner.searchsorted(owner), np.diff(owner, append=-1) != 0
    share, mean = (np.bincount(number, part)[number] / np.bincount(number)[number] for part in (last, scores))
    gradient, information = (scores - mean) @ (last - share), share * (1 - share) @ (scores - mean) ** 2
    if gradient**2 <= LEAST_Z**2 * information + 1e-12:
        return 0.0
    return float((gradient / information - LEAST_Z**2 / gradient) * scores.std())


def p_allowing_for_drop_out(design: Design, structure: Structure, columns: Ints) -> float:
    """Of no variance between tasks in these `columns`; 0 where drop-out does not go with the score.

    A record that ends on a chance low seems to fall, and one that goes on does not. A likelihood ratio allows for that
    if the levels have a prior (Rubin, 1976), which a test of changes within tasks does without.
    """
    if not _goes_with_the_score(design):
        return 0.0
    blocks = [Block(np.zeros(1, np.intp), "shared"), *structure.blocks[1:]]
    others = [block for block in blocks if block.columns[0] not in columns]
    models = (replace(structure, blocks=own, noise_rows=structure.noise_rows and np.inf) for own in (blocks, others))
    full, null = (estimate(design.grams, each, first_guess(design.grams, each)).log_likelihood for each in models)
    return float(special.chdtrc(1, max(2 * (full - null), 0)) / 2)


def _goes_with_the_score(design: Design) -> bool:
    return bool(drop_out(design.rows, design.sites.values, np.ones(len(design.rows.y), bool)))


def with_prior_on_levels(design: Design, structure: Structure, fitted: Estimate) -> tuple[Grams, Estimate]:
    """Fitted again where drop-out goes with the score, so that records which end on a chance low give no mean fall.

    A level is taken at the task's first visit, which drop-out has not chosen, and may go with its course. Other
    features stay about the task's own mean, so that what differs between tasks cannot pass for their effect.
    """
    grams, timed = design.grams, design.time_columns
    variance = max(float(np.var(grams.zy[:, 0] / grams.zz[:, 0, 0])), fitted.prior.noise)
    # A prior on levels that lie so far apart would have no say.
    if not timed.any() or variance > MOST_VARIANCE / 2 or not _goes_with_the_score(design):
        return grams, fitted
    centres = np.where(timed, design.first_rows(), design.task_means())
    centres[:, 0] = 0
    of_time = [block.columns for block in structure.blocks if timed[block.columns[0]]]
    others = [block for block in structure.blocks[1:] if not timed[block.columns[0]]]
    covariance, grams = fitted.prior.covariance.copy(), replace(grams, centres=centres)
    covariance[0, 0] = variance
    start = replace(fitted, prior=replace(fitted.prior, covariance=covariance), log_likelihood=-np.inf)
    return grams, estimate(grams, replace(structure, blocks=[Block(np.concatenate([[0], *of_time])), *others]), start)


def converge_despite_drop_out(design: Design, structure: Structure, start: Estimate) -> tuple[Design, Estimate]:
    """The mean course is that `with_prior_on_levels`. A task's own level still has no say in its curves."""
    design, fitted = converge(design, structure, start)
    course = with_prior_on_levels(design, structure, fitted)[1].prior.means
    prior = replace(fitted.prior, means=np.where(design.time_columns, course, fitted.prior.means))
    return design, replace(fitted, prior=prior)
