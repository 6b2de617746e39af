"""How often any test could find the two groups of a 0/1 condition: `python -m benchmarks.cohorts.power_bound`.

A test of groups must seldom claim them for any spread of slopes with one mode. So it can do no better than the test
against the nearest such spread that knows every parameter, which is their likelihood ratio (Neyman and Pearson).
"""

from itertools import product

import numpy as np
from scipy import stats

from benchmarks.cohorts.simulated import CONDITIONS, LEVEL_DEVIATION, SLOPE_DEVIATIONS, YES_FROM, common_curve
from mtsim_core._utils.arrays import Floats

CONDITION = CONDITIONS["0/1"]
SLOPES = np.linspace(-20, 20, 161)
COHORTS, STEPS = 100_000, 1500


def record_chances() -> Floats:
    """(slopes, records): the chance of every possible record of 0s and 1s, of each planned length."""
    levels, weights = np.polynomial.hermite_e.hermegauss(41)
    parts = []
    for visits in range(CONDITION.visits - 2, CONDITION.visits + 1):
        x, records = np.arange(visits) / (CONDITION.visits - 1), np.array(list(product((0, 1), repeat=visits))).T
        means = LEVEL_DEVIATION * levels[:, None] + common_curve(2 * x - 1) + SLOPES[:, None, None] * (x - 0.5)
        yes, no = stats.norm.logcdf(means - YES_FROM), stats.norm.logcdf(YES_FROM - means)
        parts.append(np.average(np.exp(yes @ records + no @ (1 - records)), axis=1, weights=weights))
    return np.hstack(parts) / len(parts)


def nearest_with_one_mode(truth: Floats, chances: Floats) -> Floats:
    """Such a spread is a mixture of uniform ones that reach its mode (Khinchine), whose weights EM finds."""
    found = []
    for mode in range(0, len(SLOPES), 4):
        parts = np.array([chances[min(end, mode) : max(end, mode) + 1].mean(axis=0) for end in range(len(SLOPES))])
        weights = np.full(len(parts), 1 / len(parts))
        for _ in range(STEPS):
            weights *= parts @ (truth / (weights @ parts))
        found.append(weights @ parts)
    return max(found, key=lambda each: truth @ np.log(each))


if __name__ == "__main__":
    chances, random = record_chances(), np.random.default_rng(0)
    spreads = stats.norm.pdf(SLOPES, [[-CONDITION.apart], [CONDITION.apart]], SLOPE_DEVIATIONS["groups"])
    groups = spreads / spreads.sum(axis=1, keepdims=True) @ chances
    truth, rand = groups.mean(axis=0), (1 - groups.min(axis=0).sum()) ** 2
    one_mode = nearest_with_one_mode(truth, chances)
    print("| Patients | Groups found, with 5% false | Adjusted Rand index, at best |\n|---|---|---|")
    for patients in (60, 100):
        false, true = (
            np.log(truth / one_mode)[random.choice(len(own), (COHORTS, patients), p=own)].sum(axis=1)
            for own in (one_mode, truth)
        )
        power = np.mean(true > np.quantile(false, 0.95))
        print(f"| {patients} | {power:.0%} | {power * rand:.2f} |")
