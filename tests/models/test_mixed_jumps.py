"""Simulated scores that jump for good in some patients, and noise that only looks like that."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score

from benchmarks.cohorts.scoring import differing, drifting
from mtsim_core.models.mixed import Rows
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.jumps import find_jumps
from mtsim_core.models.mixed.scales import Counts, normal_scale
from support.yearly_scores import PATIENTS, PLACES, YEARS, drawn, messages, study_of

AFTER = YEARS >= 2 + PLACES % 5
"""Each patient's visits from a time of their own"""


def jumps_in(scores):
    """With no trend taken out."""
    years = np.arange(scores.shape[1], dtype=float)
    tasks = [Rows(years[:, None], own, np.arange(len(years)), years) for own in scores]
    design = Design.of(tasks, Basis.of(years[:, None], [False], 1), normal_scale(0, 1))
    return find_jumps(design, np.zeros((len(scores), design.basis.size)))


def test_sixteen_equal_jumps_in_one_direction_are_four_standard_errors():
    found = jumps_in(0.1 * (-1) ** YEARS - 5 * (PLACES < 16) * (YEARS == 6))
    assert np.flatnonzero(found.tasks).tolist() == list(range(16))
    assert found.p == pytest.approx(6.334e-5, rel=1e-3)


def test_wild_last_visits_in_both_directions_are_no_jumps():
    assert jumps_in(drawn()[1] + 20 * (PLACES < 16) * (-1) ** PLACES * (YEARS == 6)) is None


def test_large_jumps_in_both_directions_are_found_one_by_one():
    found = jumps_in(drawn()[1] + 20 * (PLACES < 4) * (-1) ** PLACES * (YEARS > 3))
    assert np.flatnonzero(found.tasks).tolist() == [0, 1, 2, 3]


def test_a_threshold_for_entry_makes_no_jumps():
    noise = drawn()[1]
    assert jumps_in(np.where(YEARS > 0, noise, 10 * np.abs(noise))) is None


@pytest.mark.parametrize("carry", [0, 0.6, 1])
@pytest.mark.parametrize("shape", [lambda noise: noise, lambda noise: noise * np.exp(drawn(99)[0] / 2)])
def test_noise_seldom_jumps(shape, carry):
    weights = np.triu(carry ** np.abs(YEARS - YEARS[:, None]))
    assert sum(jumps_in(shape(drawn(seed)[1] @ weights)) is not None for seed in range(30)) <= 1


@pytest.mark.parametrize("shape", [np.exp, lambda noise: noise**3])
def test_skewed_or_heavy_tailed_noise_seldom_jumps(shape):
    assert sum(jumps_in(shape(drawn(seed)[1])) is not None for seed in range(30)) <= 1


def test_skewed_noise_that_grows_seldom_jumps():
    cohorts = ((1 + 0.3 * YEARS) * (np.exp(0.7 * drawn(seed, 300)[1]) - np.exp(0.245)) for seed in range(20))
    assert sum(jumps_in(scores) is not None for scores in cohorts) <= 1


def test_jumps_in_most_patients_are_found_though_the_mean_course_holds_them():
    scores = drawn()[1] - 10 * (PLACES < 85) * AFTER
    found = jumps_in(scores - scores.mean(axis=0)).tasks
    assert found[:85].all() and found[85:].mean() < 1 / 3  # a doubtful task has no say in the noise either


@pytest.mark.parametrize("patients", [100, 1000])
def test_flares_that_fade_seldom_jump(patients):
    def flares(seed):
        shocks = np.random.default_rng(seed).lognormal(0, 0.8, (patients, 30))
        return lfilter([1], [1, -0.6], shocks)[:, -len(YEARS) :]

    assert sum(jumps_in(flares(seed)) is not None for seed in range(20)) <= 1


def test_relapses_that_pass_after_some_visits_are_no_jumps():
    def relapses(seed):
        random = np.random.default_rng(seed)
        onsets = 6 * (random.random((150, 40)) < 0.06)
        return (lfilter([1, 1, 1, 0.6, 0.3], [1], onsets) + random.normal(size=onsets.shape))[:, -10:]

    assert sum(jumps_in(relapses(seed)) is not None for seed in range(20)) <= 1


def test_a_count_stands_for_the_rates_that_round_to_it():
    assert np.exp(Counts(2.0).intervals(np.array([0.0, 3.0]))) * 2 == pytest.approx(np.array([[0, 2.5], [0.5, 3.5]]))


@pytest.mark.parametrize(("count", "size"), [(12, 10), (25, 6)])
def test_a_minority_who_fall_at_the_last_visit_are_a_group(count, size):
    levels, noise = drawn()
    study = study_of(50 + 3 * levels + noise - size * (count > PLACES) * (YEARS == 6))
    assert adjusted_rand_score(np.arange(PATIENTS) < count, study.clusters()) > 0.9


@pytest.mark.parametrize(("count", "size"), [(5, 10), (12, 10), (30, 10)])
def test_curves_follow_jumps_at_times_of_their_own(count, size):
    levels, noise = drawn()
    study = study_of(50 + 3 * levels + noise - size * (count > PLACES) * AFTER)
    assert differing(study) == {"year"} and not messages(study, "latent_scale")
    falls = np.array([-np.diff(study.curve(task, "year").effect).sum() for task in study.tasks])
    inside = AFTER[:count, 5] & ~AFTER[:count, 2]  # a few jumps at an end may be single wild visits
    assert falls[:count][inside].mean() == pytest.approx(size, rel=0.2) and abs(falls[count:].mean()) < 0.1 * size


@pytest.mark.parametrize(("count", "seed"), [(12, 0), (12, 2), (20, 2)])
def test_curves_that_follow_jumps_leave_the_noise_of_steady_patients_as_noise(count, seed):
    levels, noise = drawn(seed)
    rates = study_of(50 + 3 * levels + noise - 10 * (count > PLACES) * AFTER).rates().rename(int).sort_index()[count:]
    assert ((rates.low < 0) & (rates.high > 0)).mean() > 0.8


def test_jumps_of_five_standard_deviations_in_a_third_of_the_patients_are_mostly_found():
    cohorts = (50 + 3 * levels + noise - 5 * (PLACES < 30) * AFTER for levels, noise in map(drawn, range(8)))
    assert sum(bool(differing(study_of(scores))) for scores in cohorts) >= 6


@pytest.mark.parametrize("seed", range(2))
def test_where_most_patients_jump_the_steady_ones_are_not_given_their_rate(seed):
    levels, noise = drawn(seed)
    study = study_of(50 + 3 * levels + noise - 10 * (PLACES < 85) * AFTER)
    rates = study.rates().rename(int).sort_index().estimate
    assert differing(study) == {"year"} and abs(rates[85:].mean()) < 0.2 and rates[:85].max() < -0.4


@pytest.mark.parametrize("seed", range(3))
def test_flares_that_fade_slowly_make_no_lasting_difference_and_no_groups(seed):
    random = np.random.default_rng(seed)
    flares = lfilter([1], [1, -0.8], 5 * (random.random((150, 40)) < 0.08))[:, -10:]
    study = study_of(20 + 2 * random.normal(size=(150, 1)) + 0.5 * random.normal(size=flares.shape) + flares)
    assert differing(study) == drifting(study) and study.clusters().max() == 1


def test_one_who_jumps_is_an_outlier_and_says_nothing_of_the_cohort():
    levels, noise = drawn()
    study = study_of(50 + 3 * levels + noise - 12 * (PLACES < 1) * (YEARS > 3))
    assert not differing(study) and study.outliers().departure.dropna().index.tolist() == ["0"]


@pytest.mark.parametrize("noise_size", [1e-3, 1e-5])
def test_jumps_beside_hardly_any_noise_are_kept_apart_from_the_steady(noise_size):
    levels, noise = drawn()
    groups = study_of(50 + 10 * levels + noise_size * noise - 5 * (PLACES < 25) * AFTER).clusters().to_numpy()
    assert ((groups == groups[-1]) == (np.arange(PATIENTS) >= 25)).all()
