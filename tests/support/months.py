"""Two months of a simulated cohort, with known changes between them."""

import numpy as np
import pandas as pd

MAY = {"a1": 2.0, "a2": 2.02, "a3": 2.1, "a4": 2.13, "b1": -2.0, "b2": -2.02, "b3": -2.1, "b4": -2.13}
JUNE = {name: slope for name, slope in MAY.items() if name != "b4"} | {"a1": -2.11, "c1": 2.03}
"""b4 leaves, c1 joins beside a2, and a1 crosses over to stand beside b3."""


def month(slopes, rows=30):
    dose, sleep = np.linspace(0, 1, rows), np.random.default_rng(0).uniform(0, 1, rows)
    visits = pd.DataFrame({"date": pd.date_range("2024-01-01 08:00", periods=rows), "dose": dose, "sleep": sleep})
    return pd.concat(
        [visits.assign(patient=name, score=slope * dose + sleep / 4) for name, slope in slopes.items()],
        ignore_index=True,
    )
