"""How far each task's curves may lie from their posterior means."""

from collections.abc import Callable, Sequence

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed.posterior import Posterior


def curve_deviations(posterior: Posterior, columns: Sequence[Ints], effects: Callable[[Floats], Floats]) -> Floats:
    """(tasks, features, points): each curve's posterior standard deviation, given the cohort's curves.

    The doubt about those moves all tasks alike, and so leaves their distances as they are. The curves are taken one
    deviation to either side along each axis of a feature's coefficients. Draws would add their noise to every ranking.
    """
    middle = posterior.coefficients
    root = np.zeros((*middle.shape, posterior.root.shape[2]))
    root[:, posterior.varying] = posterior.root
    by_class = posterior.prior.means + posterior.deviations - middle[:, None]
    root = np.concatenate([root, (by_class * np.sqrt(posterior.membership)[..., None]).mT], axis=2)
    doubtful = [own[np.abs(root[:, own]).max(axis=(0, 2), initial=0) > 1e-9] for own in columns]
    steps = np.zeros((max(1, *map(len, doubtful)), *middle.shape))
    for own in filter(len, doubtful):
        variances, axes = np.linalg.eigh(root[:, own] @ root[:, own].mT)
        steps[: len(own), :, own] = (axes * np.sqrt(variances.clip(0))[:, None]).transpose(2, 0, 1)[::-1]
    # One axis at a time, since each takes several copies of all curves.
    gaps = (np.subtract(*effects(np.stack([middle + step, middle - step]))) for step in steps)
    return np.sqrt(sum(gap**2 for gap in gaps)) / 2
