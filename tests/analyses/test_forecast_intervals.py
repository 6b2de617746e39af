"""How far a forecast's interval reaches to either side."""

import numpy as np
import pytest
from scipy.special import expit

from mtsim_core.analyses.forecasts.calibration import Calibration, Shape
from mtsim_core.analyses.forecasts.states import Latent
from mtsim_core.models.mixed import Rows, drop_out
from mtsim_core.models.mixed.rows import OrderedRows
from mtsim_core.models.mixed.scales import Counts, Transformed, normal_scale


def test_lucky_hidden_visits_do_not_narrow_the_model_s_interval():
    latent, y = Latent(np.zeros(50), np.ones(50), np.zeros((50, 4)), np.zeros((50, 2))), np.linspace(-0.1, 0.1, 50)
    reach = [Calibration.of(normal_scale(0, 1), latent, size * y, y < 1, y < 1, None, 0).deviations for size in (1, 30)]
    assert reach == pytest.approx([1.645, 2.75], abs=0.03)


def test_drop_out_is_found_with_its_side_and_size_and_is_not_invented():
    random = np.random.default_rng(0)
    scores = random.normal(size=(2000, 8))

    def found(log_odds):
        stops = random.random(scores.shape) < expit(-1.5 + log_odds * scores)
        kept = stops.cumsum(axis=1) - stops == 0
        tasks = [
            Rows(y[k, None], y[k], np.arange(k.sum()), np.arange(k.sum())) for y, k in zip(scores, kept, strict=True)
        ]
        rows = OrderedRows.of(tasks)
        return drop_out.drop_out(rows, 5 * rows.y, rows.owner >= 0)

    assert [found(0.5), found(-0.3)] == pytest.approx([0.5, -0.3], abs=0.08)
    assert found(0) == 0


def calibrated(sizes, drop_out):
    """Levels, errors whose size `sizes` gives for each level, and their intervals' ends."""
    random = np.random.default_rng(0)
    state = random.normal(size=(4000, 2))
    latent = Latent(np.zeros(4000), np.ones(4000), np.zeros((4000, 4)), state)
    y, scale = sizes(state[:, 0]) * random.normal(size=4000), normal_scale(0, 1)
    return (
        state[:, 0],
        y,
        *Calibration.of(scale, latent, y, y * 0 > 0, sizes(state[:, 0]) > 0.01, None, drop_out).scores(scale, latent)[
            1:
        ],
    )


def test_intervals_hold_as_often_at_levels_where_errors_are_large_as_where_they_are_small():
    level, y, low, high = calibrated(lambda level: 1.1 * np.exp(0.3 * level), 0)
    held = (low <= y) & (y <= high)
    assert [held[level < -0.7].mean(), held[level > 0.7].mean()] == pytest.approx([0.9, 0.9], abs=0.03)


def test_those_whose_score_never_moves_do_not_widen_the_intervals_of_the_others():
    level, y, low, high = calibrated(lambda level: np.where(level > 0.4, 1, 0.002), 0)
    assert np.mean((high - low)[level > 0.4]) < 1.3 * 2 * 1.645
    assert ((low <= y) & (y <= high))[level > 0.4].mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("side", [1, -1])
def test_fewer_misses_are_left_to_the_side_on_which_records_stop(side):
    level, y, low, high = calibrated(np.ones_like, 0.5 * side)
    worse, better = (high, -low)[::side]
    np.testing.assert_allclose(worse / better, 1 + expit(0.5 * side * level.clip(-2.5, 2.5)), atol=0.02)
    assert (side * y > worse).mean() < 0.03 and ((low <= y) & (y <= high)).mean() == pytest.approx(0.9, abs=0.015)


def test_an_interval_reaches_the_ceiling_that_its_end_rounds_to():
    scale = Transformed(np.array([0.0, 30]), np.array([0.0, 30]), 1.0, 0.0, 30.0)
    latent = Latent(np.array([28.0, 27.5, 2.0]), np.ones(3), np.zeros((3, 4)), np.zeros((3, 2)))
    calibration = Calibration(np.zeros(4), Shape(np.zeros(2), np.ones(2), np.zeros(2), 0.0), 1.6, None)
    np.testing.assert_allclose(calibration.scores(scale, latent)[1:], [[26.4, 25.9, 0], [30, 29.1, 3.6]])


@pytest.mark.parametrize("variance", [1e-6, 0.1])
def test_a_count_s_interval_has_the_quantiles_of_a_poisson_count_with_an_uncertain_rate(variance):
    means, random = np.log([0.3, 1.1, 4, 30]), np.random.default_rng(0)
    latent = Latent(means, np.full(4, variance), np.zeros((4, 4)), np.zeros((4, 2)))
    calibration = Calibration(np.zeros(4), Shape(np.zeros(2), np.ones(2), np.zeros(2), 0.0), 1.645, 0.0)
    counts = random.poisson(np.exp(random.normal(means, np.sqrt(variance), (100_000, 4))))
    expected = np.quantile(counts, [0.05, 0.95], axis=0, method="inverted_cdf")
    np.testing.assert_allclose(calibration.scores(Counts(1.0), latent)[1:], expected, rtol=0.07)


def test_counts_that_vary_more_than_the_model_says_widen_its_intervals():
    y, scale = np.random.default_rng(0).negative_binomial(3, 3 / 13, 2000).astype(float), Counts(10.0)
    latent = Latent(np.zeros(2000), np.full(2000, 0.01), np.zeros((2000, 4)), np.zeros((2000, 2)))
    low, high = Calibration.of(scale, latent, y, y < 0, y >= 0, 0.0, 0).scores(scale, latent)[1:]
    assert 0.9 <= ((low <= y) & (y <= high)).mean() < 0.95
