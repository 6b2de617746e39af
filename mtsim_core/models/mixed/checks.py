"""What a fit of the mixed model shows to be amiss."""

from collections.abc import Iterator, Sequence

import numpy as np

from mtsim_core import check_catalogue
from mtsim_core._utils.wording import listing
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.tasks import Schema
from mtsim_core.models.mixed.results import MixedFit

LEAST_NOISE = 1e-4
"""As a share of the target's variance within tasks."""
MOST_INFLATION = 100


def fit_checks(fit: MixedFit, schema: Schema, second_times: Sequence[int]) -> Iterator[Check]:
    if names := tuple(schema.features[place].name for place in second_times):
        message = f"The mixed model leaves out {listing(names)}, which within each task only repeats '{schema.time}'."
        yield check_catalogue.SECOND_TIME(message, features=names)
    if not fit.estimate.converged:
        message = "The fit of the mixed model did not converge, so its curves, bands and groups may be off."
        yield check_catalogue.NOT_CONVERGED(message)
    if fit.cohort.scale.exact and fit.cohort.prior.noise * fit.cohort.noise.total < LEAST_NOISE:
        message = (
            f"'{schema.target.name}' has almost no noise, which the mixed model's bands and tests rest on. "
            "They may be too sure."
        )
        yield check_catalogue.NO_NOISE(message)
    if names := _collinear(fit, schema):
        message = (
            f"Within tasks, each of {listing(names)} follows from the other features almost exactly. The model cannot "
            "tell their effects apart, and shares them out."
        )
        yield check_catalogue.COLLINEAR_FEATURES(message, features=names)
    visits, features = np.median([len(np.unique(rows.blocks)) for rows in fit.design.tasks]), len(schema.features)
    if 1 < features >= visits and np.median(fit.grams.rows) <= features:
        message = (
            f"There are {features:,} features, and the median task has {visits:g} visits. No task's own rows can "
            "settle all its curves, so most of each curve is the cohort's."
        )
        yield check_catalogue.MORE_FEATURES_THAN_VISITS(message)


def _collinear(fit: MixedFit, schema: Schema) -> tuple[str, ...]:
    """The numeric features whose variance inflation factor is over the limit."""
    basis = fit.cohort.basis
    numbers = [place for place, term in enumerate(basis.terms) if term.values.size and not term.categorical]
    lines = [basis.columns[place][0] for place in numbers]
    within = fit.grams.without_intercepts().zz.sum(axis=0)[np.ix_(lines, lines)]
    deviations = np.sqrt(within.diagonal().clip(1e-12))
    inflation = np.linalg.inv(within / np.outer(deviations, deviations) + 1e-8 * np.eye(len(lines))).diagonal()
    return tuple(schema.features[place].name for place in np.compress(inflation > MOST_INFLATION, numbers))
