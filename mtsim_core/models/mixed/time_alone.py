"""The mixed model on the time alone, which gives the whole change over time.

Beside other features, the curve of time is the change while those stay the same. Where they are other scores of the
same illness, or a dose that is raised as it goes on, that is only a part of what happens to a patient.
"""

from dataclasses import replace

import numpy as np

from mtsim_core.models.mixed.design import Rows
from mtsim_core.models.mixed.estimation import MOST_VARIANCE, Block
from mtsim_core.models.mixed.heterogeneity import ROWS_FOR_A_WEIGHT
from mtsim_core.models.mixed.propagation import converge
from mtsim_core.models.mixed.results import MixedFit


def on_time_alone(rows: Rows, time: int) -> Rows:
    """The other features are blank, so that all keep their places."""
    return replace(rows, values=np.where(np.arange(rows.values.shape[1]) == time, rows.values, np.nan))


def with_correlated_levels(fit: MixedFit) -> MixedFit:
    """Of one feature, with a task's level as evidence of its course, as in the usual linear mixed model.

    Those who start worst often change fastest and leave soonest, so their short records must not be filled in from
    those who stay. They are often the noisiest too, so a few visits may lower a task's weight only a little.
    """
    if fit.cohort.level_variance > MOST_VARIANCE / 2:  # no variance may be that large, so the rest would pass for noise
        return fit
    covariance, columns = fit.estimate.prior.covariance.copy(), [block.columns for block in fit.structure.blocks]
    covariance[0, 0] = max(fit.cohort.level_variance, fit.cohort.prior.noise)
    noise_rows = fit.structure.noise_rows and ROWS_FOR_A_WEIGHT
    structure = replace(fit.structure, blocks=[Block(np.concatenate(columns))], noise_rows=noise_rows)
    start = replace(fit.estimate, prior=replace(fit.estimate.prior, covariance=covariance), log_likelihood=-np.inf)
    return fit.with_estimate(structure, *converge(replace(fit.design, own_centres=False), structure, start))
