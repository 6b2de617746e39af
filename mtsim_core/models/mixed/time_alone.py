"""The mixed model on the time alone, which gives the whole change over time.

Beside other features, the curve of time is the change while those stay the same. Where they are other scores of the
same illness, or a dose that is raised as it goes on, that is only a part of what happens to a patient.
"""

from dataclasses import replace

import numpy as np

from mtsim_core.models.mixed.design import Centring
from mtsim_core.models.mixed.drop_out import ends_after_a_change
from mtsim_core.models.mixed.estimation import MOST_VARIANCE, Block
from mtsim_core.models.mixed.heterogeneity import ROWS_FOR_A_WEIGHT, SMOOTHEST_COLUMNS
from mtsim_core.models.mixed.propagation import converge
from mtsim_core.models.mixed.results import MixedFit
from mtsim_core.models.mixed.rows import Rows

LEAST_Z = 3
"""Of the gap between the slope across tasks and that within them"""


def on_time_alone(rows: Rows, time: int) -> Rows:
    """The other features are blank, so that all keep their places."""
    return replace(rows, values=np.where(np.arange(rows.values.shape[1]) == time, rows.values, np.nan))


def with_correlated_levels(fit: MixedFit) -> MixedFit:
    """Of one feature, with a task's level as evidence of its course, as in the usual linear mixed model.

    Those who start worst often change fastest and leave soonest, so their short records must not be filled in from
    those who stay. They are often the noisiest too, so a few visits may lower a task's weight only a little.
    Each level is taken at the task's first visit, or an older generation that has always scored lower would decline.
    """
    if fit.cohort.level_variance > MOST_VARIANCE / 2:  # no variance may be that large, so the rest would pass for noise
        return fit
    if _levels_go_with_length(fit) and not ends_after_a_change(fit.design.rows):
        return fit
    covariance, columns = fit.estimate.prior.covariance.copy(), [block.columns for block in fit.structure.blocks]
    covariance[0, 0] = max(fit.cohort.level_variance, fit.cohort.prior.noise)
    noise_rows = fit.structure.noise_rows and ROWS_FOR_A_WEIGHT
    structure = replace(fit.structure, blocks=[Block(np.concatenate(columns))], noise_rows=noise_rows)
    start = replace(fit.estimate, prior=replace(fit.estimate.prior, covariance=covariance), log_likelihood=-np.inf)
    places, first_levels = np.arange(len(covariance)), np.vecdot(fit.coefficients, fit.design.first_rows())
    centring = Centring.of(fit.design, places > 0, first_levels, places <= SMOOTHEST_COLUMNS)
    return fit.with_estimate(structure, *converge(replace(fit.design, centring=centring), structure, start))


def _levels_go_with_length(fit: MixedFit) -> bool:
    """Hausman's test: whether, of tasks that enter at one time, those with longer records lie higher or lower.

    That is so where healthy controls are seen only twice, and one prior on all levels would take it for a change.
    """
    grams, prior, totals = fit.grams, fit.estimate.prior, fit.grams.zz[:, 0]
    if totals.shape[1] < 2:
        return False
    sizes = totals[:, 0].clip(1e-12)
    levels, times = (grams.zy[:, 0] - totals @ (prior.shares @ prior.means)) / sizes, fit.design.task_means()[:, 1]
    roots = 1 / np.sqrt(fit.cohort.level_variance + prior.noise / sizes)
    entries, both = roots[:, None] * fit.design.first_rows()[:, :2], roots[:, None] * np.c_[levels, times]
    levels, times = (both - entries @ np.linalg.lstsq(entries, both, rcond=1e-6)[0]).T
    pulls, slope = times * levels, prior.shares @ fit.structure.loadings(len(prior.shares))[:, 1]
    variance = pulls @ pulls + (times @ times) ** 2 * (slope @ fit.estimate.mean_covariance @ slope)
    return bool((times / roots).std() > 1e-6 and pulls.sum() ** 2 > LEAST_Z**2 * variance)
