"""The draws behind the mixed model's bands."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.cohorts.scoring import band_coverage
from benchmarks.cohorts.simulated import CONDITIONS, simulate
from models.mixed_cohorts import fitted, with_slopes
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.posterior import Prior
from mtsim_core.models.mixed.variance_draws import _missed_bends, _spread_quantiles


def test_the_drawn_spread_has_the_posterior_of_the_closed_form():
    """Of n values with noise 1, s has the likelihood (1 + s²)^(-n/2) exp(-SS / (2 + 2s²)). Flat on s² adds an s."""
    y, one = np.random.default_rng(0).normal(0, 1.3, 50), np.ones(50)
    prior = Prior(np.ones(1), np.zeros((1, 1)), np.full((1, 1), 0.2), 1.0)
    posterior = prior.posterior(Grams(one[:, None, None], y[:, None], y**2, one), one)
    grid, shares = np.linspace(0, 3, 3000), np.array([0.1, 0.5, 0.9])
    masses = (grid * (1 + grid**2) ** -25 * np.exp(-(y @ y) / (2 + 2 * grid**2))).cumsum()
    expected = np.interp(shares, masses / masses[-1], grid)
    assert _spread_quantiles(posterior, 0, shares) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("known_noise", [True, False])
@pytest.mark.parametrize("spread", [0, 0.35])
def test_a_shape_that_the_fit_lacks_is_given_its_true_covariance(spread, known_noise):
    random, shape = np.random.default_rng(0), np.array([0.6, 0, -0.8])
    z = np.sqrt(10) * np.linalg.qr(np.vander(np.arange(10), 4, increasing=True))[0]
    y = spread * random.normal(size=(2000, 1)) * (z[:, 1:] @ shape) + random.normal(size=(2000, 10))
    grams = Grams(np.tile(z.T @ z, (2000, 1, 1)), y @ z, (y**2).sum(axis=1), np.full(2000, 10.0))
    posterior = Prior(np.ones(1), np.zeros((1, 4)), np.diag([1e5, 0, 0, 0]), 1.0).posterior(grams, np.ones(2000))
    found = _missed_bends(posterior, np.arange(1, 4), known_noise=known_noise)
    assert found == pytest.approx(spread**2 * np.outer(shape, shape), abs=0.02)


def test_bands_cover_dips_that_are_too_slight_to_be_found():
    cohorts = [simulate(CONDITIONS["dip"], "degrees", seed) for seed in range(12)]
    assert 0.85 < np.mean([band_coverage(cohort, cohort.analyze()) for cohort in cohorts]) < 0.94


def test_draws_allow_for_a_spread_that_was_estimated_as_nothing():
    fit = fitted(with_slopes(np.ones(40), np.zeros(40)))
    covariance = fit.estimate.prior.covariance.copy()
    covariance[1:] = covariance[:, 1:] = 0
    covariance[1, 1] = 1e-9
    fit = replace(fit, estimate=replace(fit.estimate, prior=replace(fit.estimate.prior, covariance=covariance)))
    error = 1 / np.sqrt(fit.posterior.information[:, 1, 1].mean())
    assert 0.15 * error < fit.draws(30, seed=0)[:, :, 1].std(axis=1).mean() < error


def test_the_draws_of_a_patient_between_two_groups_lie_in_one_or_the_other():
    slopes = np.append(3.0 * (np.arange(60) % 2), 0)
    table = with_slopes(slopes, 0 * slopes)
    fit = fitted(
        table[(table.patient < 60) | (table.groupby("patient").cumcount() < 2)].assign(
            score=lambda rows: rows.score.where(rows.patient < 60, 0.0)
        )
    )
    low, high = np.sort(fit.cohort.prior.means[:, 1])
    places = (fit.draws(400, seed=0)[:, 60, 1] - low) / (high - low)
    assert 0.02 < fit.posterior.membership[60].min() < 0.4
    assert np.minimum(np.abs(places), np.abs(places - 1)).max() < 0.35
