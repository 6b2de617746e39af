"""Records that tend to end after a high score, or after a low one."""

from dataclasses import replace

import numpy as np
from scipy import special

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.models.mixed.design import Design, OrderedRows
from mtsim_core.models.mixed.estimation import Block, Structure, estimate, first_guess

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
    if not drop_out(design.rows, design.sites.values, np.ones(len(design.rows.y), bool)):
        return 0.0
    blocks = [Block(np.zeros(1, np.intp), "shared"), *structure.blocks[1:]]
    others = [block for block in blocks if block.columns[0] not in columns]
    models = (replace(structure, blocks=own, noise_rows=structure.noise_rows and np.inf) for own in (blocks, others))
    full, null = (estimate(design.grams, each, first_guess(design.grams, each)).log_likelihood for each in models)
    return float(special.chdtrc(1, max(2 * (full - null), 0)) / 2)
