"""One mixed model for a whole cohort, in which each task has curves of its own: numpy in, numpy out.

docs/pooled-model.md gives the model and the evidence for it.
"""

from mtsim_core.pooled.change_test import compare_periods
from mtsim_core.pooled.design import Rows, sample_rows
from mtsim_core.pooled.heterogeneity import Heterogeneity
from mtsim_core.pooled.model import Options, fit_pooled
from mtsim_core.pooled.new_tasks import NewFit, fit_new_tasks
from mtsim_core.pooled.results import CohortParameters, PooledFit
from mtsim_core.pooled.serial_correlation import serial_correlation

__all__ = [
    "CohortParameters",
    "Heterogeneity",
    "NewFit",
    "Options",
    "PooledFit",
    "Rows",
    "compare_periods",
    "fit_new_tasks",
    "fit_pooled",
    "sample_rows",
    "serial_correlation",
]
