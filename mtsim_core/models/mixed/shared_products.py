"""Two numbers that act together, and alike in every task.

By chance a task's rows hold more of the high values of one, so its slope on the other seems to be its own.
"""

from dataclasses import replace

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate
from mtsim_core.models.mixed.posterior import Marginal, Prior

LEAST_Z, MOST_PRODUCTS = 3, 5
ROUNDS, STEPS_OF_A_ROUND = 2, 3


def without_shared_products(
    design: Design, structure: Structure, single: Estimate, features: Bools
) -> tuple[Design, Estimate] | None:
    """Fitted again, less the effect of the clearest products of any of these `features`. None if none shows."""
    terms = zip(design.basis.terms, design.basis.columns, strict=True)
    numeric = np.array([len(columns) > 0 and not term.categorical for term, columns in terms])
    if numeric.sum() < 2 or not (products := _clearest(design, single, numeric, features[numeric])).size:
        return None
    for _ in range(ROUNDS):
        values = design.sites.values - products @ _effects(design, single.prior, products)
        design = replace(design, sites=replace(design.sites, values=values))
        single = estimate(design.grams, structure, single, STEPS_OF_A_ROUND)
    return design, single


def _effects(design: Design, prior: Prior, products: Floats) -> Floats:
    """With one noise for all, since each task's own holds the products, and would weigh them down."""
    varying, count = np.flatnonzero(prior.covariance.diagonal()), products.shape[1]
    narrow = design.given(np.eye(design.basis.size)[:, varying], prior.means[0])
    assert narrow.matrix is not None
    grams = replace(narrow, matrix=np.hstack([narrow.matrix, products])).grams
    covariance = np.pad(prior.covariance[np.ix_(varying, varying)], (0, count))
    marginal = Marginal(grams, covariance, np.full(len(grams.yy), prior.noise))
    return np.linalg.lstsq(marginal.zz.sum(axis=0)[-count:, -count:], marginal.zy.sum(axis=0)[-count:])[0]


def _clearest(design: Design, single: Estimate, numeric: Bools, wanted: Bools) -> Floats:
    """(rows, products)"""
    lines = [columns[0] for columns, own in zip(design.basis.columns, numeric, strict=True) if own]
    x = _about_usual_values(design, lines)
    residuals = design.sites.values - design.linear(single.posterior(design.grams).coefficients)
    scores = x * (residuals / (design.noise.total + design.sites.variances))[:, None]
    z = np.triu(np.abs(scores.T @ x) / np.sqrt(scores.T**2 @ x**2 + 1e-300), 1) * (wanted | wanted[:, None])
    best = np.argsort(-z, axis=None, kind="stable")[:MOST_PRODUCTS]
    one, other = np.unravel_index(best[z.flat[best] >= LEAST_Z], z.shape)
    return x[:, one] * x[:, other]


def _about_usual_values(design: Design, columns: list[int]) -> Floats:
    """Tasks whose usual dose differs do differ in their course. What chance adds to a task's mean is left in."""
    owner, sizes = design.rows.owner, np.diff(design.rows.starts).clip(1)[:, None]
    x, means = np.concatenate([z[:, columns] for z, _ in design.by_batch()]), design.task_means()[:, columns]
    errors = ((x - means[owner]) ** 2).sum(axis=0) / max(len(x) - len(means), 1) / sizes
    between = (means.var(axis=0) - errors.mean(axis=0)).clip(0)
    return x - (means * between / (between + errors).clip(1e-12))[owner]
