"""A simulated telemonitoring cohort, in which the right answer is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats

FEATURES = ("day", "dose_mg", "sleep_hours", "exercise_minutes", "room_temperature")
TARGET = "symptom_score"
RECORDINGS_A_VISIT = 4
DAYS = 180
NOISE = 0.33
"""The noise's standard deviation, as a share of the response's."""
RANGE_SHIFT = 0.15
"""How far a patient's usual values lie from the cohort's, as a share of half the range."""

# Points of score at the top of the range of day, dose, sleep and exercise. Room temperature affects nobody.
RESPONSES = np.array(
    [
        [4.5, -4.5, -3.5, 0.0],  # worsens, and the drug helps
        [4.5, 0.0, -3.0, -4.5],  # worsens, and exercise helps where the drug does not
        [0.0, -4.0, -4.0, -4.0],  # stable, and everything helps
        [-4.5, -3.5, 0.0, -4.5],  # improves
    ]
)
OUTLIER_RESPONSE = np.array([-4.5, 4.0, -3.0, 0.0])
YEARS_SINCE_DIAGNOSIS = (5.0, 11.0, 2.0, 8.0)


@dataclass(frozen=True, eq=False)
class SimulatedCohort:
    """`groups` leads from each patient's name to the planted group, from 1; the `outlier` alone is in group 0."""

    table: pd.DataFrame
    groups: pd.Series
    outlier: str | None


def simulate_cohort(
    *, seed: int = 0, patients: int = 30, rows: int = 160, groups: int = 3, outlier: bool = True
) -> SimulatedCohort:
    """`rows` for each patient. With one group, patients differ only by chance.

    Of the patients' attributes, `years_since_diagnosis` follows the groups; `age`, `sex` and `clinic` do not.
    """
    if not 1 <= groups <= len(RESPONSES):
        raise ValueError(f"groups is {groups}; it must be from 1 to {len(RESPONSES)}.")
    random = np.random.default_rng(seed)
    planted = random.permutation(np.append(np.arange(patients - outlier) % groups + 1, np.zeros(int(outlier), int)))
    names = pd.Index([str(number + 1) for number in range(patients)], name="task")
    parts = [_patient(random, number + 1, group, rows) for number, group in enumerate(planted)]
    return SimulatedCohort(
        pd.concat(parts, ignore_index=True),
        pd.Series(planted, names, name="group"),
        names[planted.argmin()] if outlier else None,
    )


def _patient(random: np.random.Generator, number: int, group: int, rows: int) -> pd.DataFrame:
    visit = np.arange(rows) // RECORDINGS_A_VISIT
    visits = visit[-1] + 1
    day = np.round((np.arange(visits) + random.uniform(size=visits)) * DAYS / visits + random.integers(15))[visit]
    dose, sleep, exercise, temperature = random.uniform(-1, 1, (4, rows)) + random.normal(0, RANGE_SHIFT, (4, 1))
    response = _shapes(2 * day / DAYS - 1, dose, sleep, exercise) @ _strengths(random, group)
    years = random.normal(YEARS_SINCE_DIAGNOSIS[max(group - 1, 0)], 1.2)
    columns = {
        "patient": number,
        "age": random.integers(52, 84),
        "sex": random.choice(["female", "male"]),
        "clinic": random.choice(["North", "Central", "South"]),
        "years_since_diagnosis": round(max(years, 0.5), 1),
        "visit": visit + 1,
        "day": day.astype(int),
        "dose_mg": np.round(100 + 50 * dose).astype(int),
        "sleep_hours": np.round(6.5 + 2 * sleep, 1),
        "exercise_minutes": np.round(np.maximum(45 + 30 * exercise, 0)).astype(int),
        "room_temperature": np.round(21 + 3 * temperature, 1),
        TARGET: np.round(random.uniform(25, 45) + response + random.normal(0, NOISE * response.std(), rows), 1),
    }
    return pd.DataFrame(columns)


def _shapes(day: Floats, dose: Floats, sleep: Floats, exercise: Floats) -> Floats:
    """Each from about -1 to 1: a steady trend, a dose that saturates, a cost of short nights, a steady gain."""
    return np.column_stack([day, 0.8 * np.tanh(2 * dose), 0.6 + 1.7 * np.minimum(sleep - 0.2, 0), exercise])


def _strengths(random: np.random.Generator, group: int) -> Floats:
    typical = RESPONSES[group - 1] if group else OUTLIER_RESPONSE
    return typical * random.normal(1, 0.08, len(typical))
