"""One mixed model for a whole cohort, in which each task has curves of its own: numpy in, numpy out.

docs/mixed-model.md gives the model and the evidence for it.
"""

from mtsim_core.models.mixed.change_test import compare_periods, serial_correlation
from mtsim_core.models.mixed.fit import Options, fit_mixed
from mtsim_core.models.mixed.heterogeneity import Heterogeneity
from mtsim_core.models.mixed.new_tasks import NewFit, fit_new_tasks
from mtsim_core.models.mixed.parameters import CohortParameters
from mtsim_core.models.mixed.results import MixedFit
from mtsim_core.models.mixed.rows import Rows, sample_rows

__all__ = [
    "CohortParameters",
    "Heterogeneity",
    "MixedFit",
    "NewFit",
    "Options",
    "Rows",
    "compare_periods",
    "fit_mixed",
    "fit_new_tasks",
    "sample_rows",
    "serial_correlation",
]
