"""Expectation propagation (Minka, 2001), which lets the normal model take scores that only bound their latent value.

Each score is replaced by the normal measurement that says the same of its latent value, given all other rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.parallel import thread_map
from mtsim_core.models.mixed._matrix_kernels import squared_lengths
from mtsim_core.models.mixed.design import UNKNOWN, Design, Sites
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate
from mtsim_core.models.mixed.posterior import Posterior

MOST_ROUNDS, STEPS_OF_A_ROUND = 40, 2
TOLERANCE = 0.01
"""On the root mean square change of the latent means, over the noise's standard deviation"""
LEAST_INFORMATION = 1e-5
DAMPING = 0.5


@dataclass(frozen=True, eq=False)
class Cavities:
    """The distribution of each row's latent value, given all other rows."""

    mean: Floats
    variance: Floats
    precision: Floats
    """Of the row's site, likewise"""
    noises: Floats

    @classmethod
    def of(cls, design: Design, posterior: Posterior) -> "Cavities":
        rows, coefficients = design.rows, posterior.coefficients
        roots = np.array(posterior.root, order="C")

        def of_batch(batch: slice) -> Floats:
            z, owner = design.z(batch), rows.owner[span := rows.of_batch(batch)]
            residuals = design.sites.values[span] - np.vecdot(z, coefficients[owner])
            solved, diagonal = design.solved(np.column_stack([z[:, posterior.varying], residuals]), span)
            taken = squared_lengths(solved, roots, owner) / posterior.noises[owner]
            return np.array([solved[:, -1], (diagonal - taken).clip(1e-12 * diagonal)])

        noises = posterior.noises[rows.owner]
        pull, precision = np.hstack(list(thread_map(of_batch, rows.batches))) / noises
        variance = np.maximum(1 / precision - design.sites.variances * noises, design.noise.independent * noises)
        return cls(design.sites.values - pull / precision, variance, precision, noises)


def propagated(design: Design, cavities: Cavities) -> Design:
    """With every site brought up to date."""
    old, hidden = design.sites, design.sites.variances >= UNKNOWN
    _, mean, variance = design.scale.given(design.rows.y, cavities.mean, cavities.variance)
    left = (variance / cavities.variance).clip(0, 1 - LEAST_INFORMATION)
    # Sites that say little would swing if all moved at once, since each makes up for the others.
    kept = DAMPING * left
    precision = kept * cavities.precision + (1 - kept) * (1 - left) / cavities.variance
    pull = kept * cavities.precision * (old.values - cavities.mean)
    pull += (1 - kept) * (mean - cavities.mean) / cavities.variance
    variances = (1 / precision - cavities.variance).clip(0)
    unseen = design.rows.by_task(~hidden * variances * (precision - pull**2) * cavities.noises)
    relative = np.where(hidden, UNKNOWN, np.minimum(variances / cavities.noises, UNKNOWN / 2))
    return replace(design, sites=Sites(cavities.mean + pull / precision, relative, unseen))


def converge(design: Design, structure: Structure, fitted: Estimate) -> tuple[Design, Estimate]:
    """The estimate, and the sites that go with it."""
    if design.scale.exact:
        return design, estimate(design.grams, structure, fitted)
    before = np.full(len(design.rows.y), np.inf)
    for _ in range(MOST_ROUNDS):
        fitted = estimate(design.grams, structure, fitted, STEPS_OF_A_ROUND)
        cavities = Cavities.of(design, fitted.posterior(design.grams))
        design, moves = propagated(design, cavities), (cavities.mean - before) ** 2 * cavities.precision
        if moves.mean() < TOLERANCE**2:
            return design, replace(estimate(design.grams, structure, fitted, 1), converged=True)
        before = cavities.mean
    return design, replace(fitted, converged=False)
