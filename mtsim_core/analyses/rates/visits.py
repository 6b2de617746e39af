"""The course that is drawn through a task's visits."""

from dataclasses import replace

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core.analyses.rates.features import time_feature
from mtsim_core.analyses.rates.own_levels import own_levels
from mtsim_core.analyses.rates.total import placed_under
from mtsim_core.models.mixed import NewFit
from mtsim_core.study.run import Run
from mtsim_core.study.visits import Visits


def fitted_visits(run: Run) -> Visits | None:
    """Along the time, the fit is that on the time alone, as for the rates and the forecasts.

    Beside other features, the model's own values at the visits could fall where both of those rise.
    """
    data, visits, time = run.data, run.visits(), time_feature(run.data)
    cohort = own.total if time is not None and (own := own_levels(data, time)) else None
    if visits is None or cohort is None or visits.feature != time:
        return visits
    # The cohort's own scores are winsorised as in its fit, or the line would follow a mistyped one.
    fit, rows = placed_under(cohort, data, run.cohort.tasks, time, winsorised=not data.new_tasks), visits.rows.copy()
    places = np.arange(len(data.tasks) - len(fit.design.tasks), len(data.tasks) + 1)
    parts = np.split(rows, rows[:, 0].searchsorted(places[1:-1]))
    for part, own_rows, scores in zip(parts, fit.design.tasks, fit.design.rows.as_given(_smoothed(fit)), strict=True):
        x = own_rows.values[:, time]
        if len(order := np.argsort(x)[: np.count_nonzero(~np.isnan(x))]):
            part[:, 3] = np.interp(part[:, 1], x[order], scores[order])
    return replace(visits, rows=rows)


def _smoothed(fit: NewFit) -> Floats:
    """The score that a second measurement would be expected to give: the trend, with the noise that carries over.

    Where much of that carries over, the trend alone can pass all of a short record on one side.
    """
    design, noise, rows = fit.design, fit.design.noise, fit.design.rows
    residuals = design.sites.values - design.linear(fit.posterior.coefficients)
    spans = map(rows.of_batch, rows.batches)
    weights = np.concatenate([design.solved(residuals[span, None], span)[0][:, 0] for span in spans])
    block = rows.opens.cumsum() - 1
    passing = (noise.independent + design.sites.variances) * weights + noise.block * np.bincount(block, weights)[block]
    variances = (noise.independent + noise.block) * fit.posterior.noises[rows.owner]
    return design.scale.expected(design.sites.values - passing, variances)
