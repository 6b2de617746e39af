"""The five simulated tasks of the ALE-Fréchet paper (Appendix A)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats

FEATURES = ("x1", "x2", "x3", "x4", "x5")


@dataclass(frozen=True)
class Design:
    """x4 and x5 each lie about -`mode` and `mode`. `signs` are those of x4², x5² and x4·x5 in the target."""

    mode: float
    signs: tuple[int, int, int]


DESIGNS = {
    1: Design(0.0, (1, 1, 1)),
    2: Design(0.0, (1, 1, -1)),
    3: Design(0.25, (1, -1, 1)),
    4: Design(0.0, (-1, 1, 1)),
    5: Design(0.25, (-1, -1, 1)),
}


def simulate_tasks(*, seed: int = 0, rows: int = 1000) -> pd.DataFrame:
    """`rows` for each task; the paper drew 10,000."""
    random = np.random.default_rng(seed)
    parts = [_task(random, design, rows).assign(task=task) for task, design in DESIGNS.items()]
    return pd.concat(parts, ignore_index=True)[["task", *FEATURES, "y"]].round(6)


def _task(random: np.random.Generator, design: Design, rows: int) -> pd.DataFrame:
    x1, x2 = random.multivariate_normal([0, 0], [[2, 1], [1, 2]], rows, method="cholesky").T
    x4, x5 = random.normal(random.choice([-design.mode, design.mode], (2, rows)), 0.1)
    rastrigin = x1**2 + x2**2 - 10 * (np.cos(2 * np.pi * x1) + np.cos(2 * np.pi * x2))
    quadratic = np.column_stack([x4**2, x5**2, x4 * x5]) @ design.signs
    y = _standardised(rastrigin) + _standardised(quadratic)
    return pd.DataFrame({"x1": x1, "x2": x2, "x3": random.uniform(size=rows), "x4": x4, "x5": x5, "y": y})


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()
