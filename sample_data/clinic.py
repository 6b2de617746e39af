"""Simulated clinic visits: few and irregular, with drop-out, an arm and an outcome."""

import numpy as np
import pandas as pd

FEATURES = ("month", "dose_mg", "sleep_hours")
TARGET = "symptom_score"
PATIENTS, MONTHS = 120, 24
STABLE, WORSENING, IMPROVING = range(3)
SHARES_BY_ARM = {"usual care": (0.45, 0.45, 0.1), "new treatment": (0.3, 0.15, 0.55)}
POINTS_FOR_A_DOSE = (-2.5, 0.0, -2.5)
MONTHS_TO_ADMISSION = (110, 30, 160)
RELAPSING, RELAPSE_MONTH, RELAPSE = ("P010", "P025"), 11, 1.3
"""Two patients worsen by this many more points a month from that month on."""


def simulate_clinic(seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """The table, and each patient's planted course. Follow-up ends at admission to hospital, which is the outcome."""
    random, parts, courses = np.random.default_rng(seed), [], {}
    for number in range(1, PATIENTS + 1):
        name, arm = f"P{number:03}", str(random.choice(list(SHARES_BY_ARM)))
        courses[name] = int(random.choice(3, p=SHARES_BY_ARM[arm]))
        parts.append(_patient(random, name, arm, courses[name]))
    return pd.concat(parts, ignore_index=True), pd.Series(courses, name="course").rename_axis("task")


def _patient(random: np.random.Generator, name: str, arm: str, course: int) -> pd.DataFrame:
    planned = random.integers(6, 13)
    month = np.append(0, (np.arange(1, planned) + random.uniform(-0.4, 0.4, planned - 1)) * MONTHS / (planned - 0.5))
    admission, leaving = month[2] + random.exponential([MONTHS_TO_ADMISSION[course], 80])
    end = min(admission, leaving, MONTHS)
    month = month[month <= end].round(1)
    dose, sleep = random.choice([25, 50, 75, 100, 125, 150], len(month)), random.normal(6.8, 1, len(month)).round(1)
    courses = 0.03 * month, 0.55 * month, -10 * (1 - np.exp(-month / 7))
    score = (
        random.normal(42, 7)
        + courses[course]
        + RELAPSE * np.maximum(month - RELAPSE_MONTH, 0) * (name in RELAPSING)
        + random.normal(0, 0.04) * month
        + (POINTS_FOR_A_DOSE[course] + random.normal(0, 0.3)) * np.tanh((dose - 85) / 45)
        - 0.9 * (sleep - 6.8)
        + random.normal(0, 1.5, len(month))
    )
    about = {"patient": name, "arm": arm, "age": random.integers(45, 85), "sex": random.choice(["female", "male"])}
    outcome = {"admitted": int(admission == end), "months_followed": np.ceil(10 * end) / 10}
    return pd.DataFrame(
        about | outcome | {"month": month, "dose_mg": dose, "sleep_hours": sleep, TARGET: score.round(1)}
    )
