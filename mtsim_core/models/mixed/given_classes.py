"""A fit again, in classes that another fit has found: on other features, or on several scores together.

Without them, every task is drawn toward the whole cohort, and the classes seem far more alike than they are.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core.models.mixed.estimation import FIRST_VARIANCE
from mtsim_core.models.mixed.propagation import converge
from mtsim_core.models.mixed.results import MixedFit


def with_classes(fit: MixedFit, membership: Floats, features: Sequence[int]) -> MixedFit:
    """`membership` is (tasks, classes). Each class has curves of its own for these `features`, if the rows show any."""
    structure = replace(fit.structure, by_class=np.concatenate([fit.cohort.basis.columns[each] for each in features]))
    variances = fit.estimate.mean_variances.clip(FIRST_VARIANCE)  # one that has come near 0 would stay there
    start = replace(fit.estimate, membership=membership, mean_variances=variances, log_likelihood=-np.inf)
    return fit.with_estimate(structure, *converge(replace(fit.design, membership=membership), structure, start))
