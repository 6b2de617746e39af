"""A fit again, in classes that another fit has found: on other features, or on several scores together.

Without them, every task is drawn toward the whole cohort, and the classes seem far more alike than they are.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core.models.mixed.estimation import FIRST_VARIANCE
from mtsim_core.models.mixed.propagation import converge
from mtsim_core.models.mixed.results import MixedFit


def with_classes(fit: MixedFit, membership: Floats, time: int | None) -> MixedFit:
    """`membership` is (tasks, classes). Each class gets its own curves, as far as the rows show any.

    Beside a `time`, that holds only of the features on which tasks differ, or a dose that rises with the time could
    take a share of the classes' difference by chance.
    """
    parted = fit.heterogeneity.differing | fit.separating
    parted[slice(None) if time is None else time] = True
    by_class = np.concatenate(list(compress(fit.cohort.basis.columns, parted)))
    structure = replace(fit.structure, by_class=by_class)
    variances = fit.estimate.mean_variances.clip(FIRST_VARIANCE)  # one that has come near 0 would stay there
    start = replace(fit.estimate, membership=membership, mean_variances=variances, log_likelihood=-np.inf)
    start = start if start.prior.widths is None else start.with_widths(structure)
    return fit.with_estimate(structure, *converge(replace(fit.design, membership=membership), structure, start))
