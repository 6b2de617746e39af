"""The second paper: from whom should each task borrow data? docs/borrowing.md defines the terms."""

from mtsim_core.relations.coefficients import coefficients
from mtsim_core.relations.cross import ROUNDING, Tried, try_on_all
from mtsim_core.relations.divergences import Cloud, h_divergence, wasserstein
from mtsim_core.relations.findings import Borrowing, Training
from mtsim_core.relations.gains import Folded, alone_and_borrowing, evidence, in_common_folds, pooled

__all__ = [
    "ROUNDING",
    "Borrowing",
    "Cloud",
    "Folded",
    "Training",
    "Tried",
    "alone_and_borrowing",
    "coefficients",
    "evidence",
    "h_divergence",
    "in_common_folds",
    "pooled",
    "try_on_all",
    "wasserstein",
]
