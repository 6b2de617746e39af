"""Patients whose score never changes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.cohorts.simulated import simulate_mostly_zero
from models.mixed_cohorts import analyzed, fitted
from mtsim_core.models.mixed.departures import find_departures
from mtsim_core.models.mixed.stayers import has_stayers


def with_constant_patients(share, rise, seed, patients=100):
    """The first `share` of them never change, each at a level of its own. The others all rise alike."""
    random, months = np.random.default_rng(seed), np.linspace(0, 24, 6)
    moving = np.arange(patients) >= share * patients
    changes = moving[:, None] * (rise * months / 24 + random.normal(size=(patients, 6)))
    scores = random.normal(50, 10, (patients, 1)) + changes
    return moving, pd.DataFrame(
        {"patient": np.arange(patients).repeat(6), "month": np.tile(months, patients), "score": scores.ravel()}
    )


@pytest.mark.parametrize("share", [0.4, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_those_who_never_change_differ_from_those_who_all_rise_alike(share, seed):
    moving, table = with_constant_patients(share, 12, seed)
    fit = fitted(table)
    assert fit.heterogeneity.differs == (True,) and adjusted_rand_score(moving, fit.estimate.classes) == 1
    assert np.sqrt(fit.cohort.prior.noise * fit.cohort.noise.total) * fit.cohort.unit == pytest.approx(1, rel=0.4)


@pytest.mark.parametrize("share", [0.4, 0.9])
def test_those_who_never_change_do_not_differ_from_those_who_are_only_noisy(share):
    fits = [fitted(with_constant_patients(share, 0, seed)[1]) for seed in range(10)]
    assert sum(fit.heterogeneity.differs[0] for fit in fits) <= 1


@pytest.mark.parametrize("visits", [5, 6])
def test_a_majority_at_zero_does_not_turn_the_others_rise_into_noise(visits):
    cohort = simulate_mostly_zero(1, patients=300)
    fit = fitted(cohort.table.groupby("patient").head(visits))
    rising = fit.coefficients[cohort.groups == 1, 1].mean() * fit.cohort.unit
    assert rising == pytest.approx(14 / 6 * np.arange(visits).std(), rel=0.15)


def as_visits(scores):
    patients, visits = np.indices(scores.shape)
    return pd.DataFrame({"patient": patients.ravel(), "month": 6.0 * visits.ravel(), "score": scores.ravel()})


def jumps(random):
    """Everybody has the same small chance of a lasting jump at each visit."""
    return random.normal(50, 10, (100, 1)).round() + 5 * (random.random((100, 6)) < 0.05).cumsum(axis=1)


def rounded_trend(random):
    return (random.normal(50, 10, (200, 1)) + np.linspace(0, 0.4, 6) + random.normal(0, 0.15, (200, 6))).round()


@pytest.mark.parametrize("scores", [jumps, rounded_trend])
def test_those_who_are_constant_by_chance_are_no_stayers(scores):
    fits = [fitted(as_visits(scores(np.random.default_rng(seed)))) for seed in range(8)]
    assert all(fit.design.constant.mean() > 0.3 and not has_stayers(fit.design) for fit in fits)
    assert sum(fit.heterogeneity.differs[0] for fit in fits) <= 1


def test_a_score_that_is_constant_but_for_its_last_digits_is_constant():
    moving, table = with_constant_patients(0.5, 0, 0)
    table["score"] = table.score * (table.month + 3) / (table.month + 3)
    assert (table.groupby("patient").score.nunique()[~moving] > 1).any()
    assert fitted(table).design.constant.tolist() == (~moving).tolist()


def test_constant_patients_do_not_differ_on_a_feature_that_varies_within_a_visit():
    for random in map(np.random.default_rng, range(3)):
        patients, visits, _ = (each.ravel() for each in np.indices((60, 4, 4)))
        score = random.normal(50, 10, 60)[patients] + patients % 2 * random.normal(size=960)
        table = pd.DataFrame(
            {"patient": patients, "month": 6 * visits, "load": random.normal(size=960), "score": score}
        )
        assert analyzed(table).heterogeneity().p["load"] > 1e-4


def test_a_constant_patient_never_leaves_their_own_course():
    fit = fitted(with_constant_patients(0.999, 12, 0, patients=1000)[1])
    assert {each.task for each in find_departures(fit)} <= {999}


@pytest.mark.parametrize("seed", range(3))
def test_a_constant_majority_hides_no_rise_on_a_scale_with_a_floor(seed):
    _, table = with_constant_patients(0.85, 5, seed)
    fit = fitted(table.assign(score=(2 * table.score).clip(lower=75).round()))
    assert fit.design.scale.bounded and fit.heterogeneity.differs == (True,)
