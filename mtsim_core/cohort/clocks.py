"""Which columns tell the time."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.io.column_names import names_times

NEARLY_ALWAYS = 0.9


def tells_time(name: str, values: Floats, owner: Ints) -> bool:
    """By its name, or by rising from each row of a task to the next."""
    order = np.argsort(owner, kind="stable")
    steps = np.diff(values[order])[np.diff(owner[order]) == 0]
    steps = steps[np.abs(steps) > 0]
    return names_times(name) or bool(len(steps) >= 10 and (steps > 0).mean() >= NEARLY_ALWAYS)
