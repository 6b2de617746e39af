"""One mixed model for a whole cohort, in which each task has curves of its own: numpy in, numpy out.

docs/pooled-model.md gives the model and the evidence for it.
"""

from mtsim_core.pooled.design import Rows, sample_rows
from mtsim_core.pooled.heterogeneity import Heterogeneity
from mtsim_core.pooled.model import Options, fit_pooled
from mtsim_core.pooled.results import CohortParameters, PooledFit

__all__ = ["CohortParameters", "Heterogeneity", "Options", "PooledFit", "Rows", "fit_pooled", "sample_rows"]
