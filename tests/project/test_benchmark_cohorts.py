"""The cohorts of the error-rate benchmark are what they are said to be."""

import numpy as np
import pytest

from benchmarks.cohorts.simulated import CONDITIONS, SCALES, Condition, simulate


@pytest.mark.parametrize("carry", [0, 0.3, 0.6])
def test_noise_carries_over_as_far_as_asked(carry):
    table = simulate(Condition(carry=carry), "same", 0, patients=4000).table
    scores = table.pivot(index="patient", columns="month", values="score").to_numpy() / 5
    for gap in (1, 2):
        assert 1 - np.var(scores[:, gap] - scores[:, 0]) / 2 == pytest.approx(carry**gap, abs=0.06)


# The mean of a very skewed sample has no usable standard error.
@pytest.mark.parametrize("scale", [scale for scale in SCALES if scale != "very skewed"])
def test_the_one_true_curve_is_the_mean_score(scale):
    cohort = simulate(Condition(scale), "same", 0, patients=600)
    scores = cohort.table.pivot(index="patient", columns="month", values="score").dropna(axis=1)
    curves = cohort.true_curves(scores.columns.to_numpy())
    assert np.ptp(curves, axis=0) == pytest.approx(0, abs=1e-9)
    assert (np.abs(scores.mean() - curves[0]) < 3 * scores.sem()).all()


def test_only_drop_out_by_score_takes_those_who_score_high():
    gaps = {}
    for name in ("drop-out at random", "drop-out by score"):
        scores = simulate(CONDITIONS[name], "same", 0, patients=4000).table.groupby("patient").score
        gaps[name] = scores.first()[scores.size() < 4].mean() - scores.first().mean()
    assert abs(gaps["drop-out at random"]) < 0.7
    assert gaps["drop-out by score"] > 3
