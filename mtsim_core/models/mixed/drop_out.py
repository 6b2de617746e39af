"""Records that tend to end after a high score, or after a low one."""

from dataclasses import replace

import numpy as np
from scipy import special, stats

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.models.mixed.design import Centring, Design
from mtsim_core.models.mixed.estimation import MOST_VARIANCE, Block, Estimate, Structure, estimate, first_guess
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.rows import OrderedRows

LEAST_Z = 3
"""Of the evidence that the score goes with drop-out"""
STEPS = 12
"""The means settle long before the variances do."""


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
    if not drop_out(design.rows, design.sites.values, np.ones(len(design.rows.y), bool)):
        return 0.0
    blocks = [Block(np.zeros(1, np.intp), "shared"), *structure.blocks[1:]]
    others = [block for block in blocks if block.columns[0] not in columns]
    models = (replace(structure, blocks=own, noise_rows=structure.noise_rows and np.inf) for own in (blocks, others))
    full, null = (estimate(design.grams, each, first_guess(design.grams, each)).log_likelihood for each in models)
    return float(special.chdtrc(1, max(2 * (full - null), 0)) / 2)


@memoize
def ends_after_a_change(rows: OrderedRows) -> bool:
    """Whether drop-out goes with the score, and with its gap from the task's earlier ones. That biases changes.

    Where records are merely shorter at some levels, as those of healthy controls are, it is the levels that mislead.
    """
    scores = special.ndtri(stats.rankdata(rows.y) / (len(rows.y) + 1))  # so that the answer is one on every scale
    firsts, sums = rows.starts[rows.owner], scores.cumsum() - scores
    earlier = np.arange(len(scores)) - firsts
    gaps = scores - (sums - sums[firsts]) / earlier.clip(1)
    return bool(drop_out(rows, scores, earlier >= 0) and drop_out(rows, gaps, earlier > 0))


def levels_need_a_prior(rows: OrderedRows) -> bool:
    """Where levels lie very far apart, one would have no say."""
    means = (rows.by_task(rows.y) / np.diff(rows.starts).clip(1))[rows.owner]
    return bool(means.var() < MOST_VARIANCE / 2 * np.var(rows.y - means)) and ends_after_a_change(rows)


def with_prior_on_levels(design: Design, structure: Structure, fitted: Estimate) -> tuple[Grams, Estimate]:
    """Fitted again where records end after a change, so that those which end on a chance low give no mean fall.

    A task's level may then go with its course.
    """
    timed = design.time_columns
    if not (timed.any() and levels_need_a_prior(design.rows)):
        return design.grams, fitted
    first_scores = design.sites.values.take(design.rows.starts[:-1], mode="clip")
    grams = replace(design, centring=Centring.of(design, timed, first_scores, timed)).grams
    variance = max(float(np.var(grams.centred.zy[:, 0] / grams.zz[:, 0, 0])), fitted.prior.noise)
    of_time = [block.columns for block in structure.blocks if timed[block.columns[0]]]
    others = [block for block in structure.blocks[1:] if not timed[block.columns[0]]]
    covariance = fitted.prior.covariance.copy()
    covariance[0, 0] = variance
    start = replace(fitted, prior=replace(fitted.prior, covariance=covariance), log_likelihood=-np.inf)
    structure = replace(structure, blocks=[Block(np.concatenate([[0], *of_time])), *others])
    return grams, estimate(grams, structure, start, STEPS)


def with_mean_course(design: Design, fitted: Estimate, source: Estimate) -> Estimate:
    """With that of `source`, where levels need a prior. A task's own level still has no say in its curves."""
    taken = design.time_columns & levels_need_a_prior(design.rows)
    return replace(fitted, prior=replace(fitted.prior, means=np.where(taken, source.prior.means, fitted.prior.means)))
