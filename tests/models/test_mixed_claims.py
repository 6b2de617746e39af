"""What default studies say of simulated clinical situations that a normal model with one noise would misread."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.cohorts.scoring import differing, drifting
from mtsim_core.analyses.groups.summaries import no_gap_sentence
from mtsim_core.api.study import get_comparison
from mtsim_core.sample_data.clinic import RELAPSING, simulate_clinic
from support.yearly_scores import HALF, PATIENTS, PLACES, YEARS, drawn, messages, study_of, table_of


@pytest.mark.parametrize(("since", "level_spread"), [(1, 3), (1, 10), (6, 3)])
def test_half_who_respond_at_once_are_a_group_and_no_noisy_visit(since, level_spread):
    levels, noise = drawn()
    study = study_of(50 + level_spread * levels - 6 * HALF * (since <= YEARS) + noise)
    assert adjusted_rand_score(HALF.ravel(), study.clusters()) > 0.9


def test_a_first_response_that_differs_by_degrees_is_no_noisy_visit():
    levels, noise = drawn()
    study = study_of(50 + 3 * levels - (3 + 3 * drawn(1)[0]) * (YEARS > 0) + noise)
    assert differing(study) == {"year"} and study.clusters().max() == 1


def test_a_noisy_baseline_with_a_threshold_for_entry_is_no_response():
    levels, noise = drawn(patients=300)
    scores = 2 * levels + noise * np.where(YEARS > 0, 1, 3)
    assert not differing(study_of(scores[scores[:, 0] > 0]))


def test_a_noisy_baseline_that_is_spread_evenly_is_no_response():
    found = []
    for seed in range(5):
        levels, noise = drawn(seed)
        noise[:, 0] = np.random.default_rng(seed).uniform(-12, 12, PATIENTS)
        found.append(differing(study_of(50 + 3 * levels + noise)))
    assert not any(found)


def test_responders_are_found_among_levels_that_span_decades():
    levels, noise = drawn(1)
    study = study_of(np.exp(8 + 1.5 * levels + 0.3 * noise - (PLACES < 25) * (1.5 + 0.5 * YEARS)))
    assert adjusted_rand_score((PLACES < 25).ravel(), study.clusters()) > 0.9


def test_the_baseline_of_a_change_from_baseline_is_no_ceiling():
    noise = drawn()[1]
    study = study_of(np.where(HALF, -2, -5) * YEARS + noise - noise[:, :1])
    assert "ceiling" not in messages(study, "latent_scale")
    assert study.rates().estimate.mean() == pytest.approx(-3.5, abs=0.1)


def test_those_who_fall_to_the_limit_of_detection_at_once_are_a_group():
    levels, noise = drawn()
    study = study_of(np.maximum(4.5 + 0.45 * levels + 0.22 * noise - 5 * HALF * YEARS, 1.3))
    groups = study.clusters().to_numpy()
    assert groups.max() == 2 and np.mean((groups == groups[0]) == HALF.ravel()) > 0.9


@pytest.mark.parametrize(("slope_spread", "noise_size"), [(0.5, 0.5), (0, 0.5), (0, 2)])
def test_one_steep_decliner_is_like_no_other_and_not_noisy(slope_spread, noise_size):
    levels, noise = drawn()
    slopes = np.where(PLACES == 0, -6, slope_spread * drawn(1)[0])
    study = study_of(50 + 5 * levels + slopes * YEARS + noise_size * noise)
    assert "Patient 0 is like no other" in study.summary() and not messages(study, "too_few_visits")
    assert np.ptp(study.curve("0", "year").effect) == pytest.approx(36, rel=0.25)
    assert "it is by degrees" not in no_gap_sentence(get_comparison(study).data)


def test_a_steep_decliner_who_is_placed_keeps_the_decline():
    levels, noise = drawn()
    study = study_of(50 + 5 * levels + 0.3 * drawn(1)[0] * YEARS + noise)
    placed = study.place(table_of(60 - 6 * YEARS + noise[:1]).assign(patient="new"))
    assert np.ptp(placed.curve("new", "year").effect) > 20


@pytest.mark.parametrize("sign", [1, -1])
def test_a_second_laboratory_s_limit_makes_nobody_differ(sign):
    levels, noise = drawn()
    study = study_of(sign * np.maximum(3 + levels - 0.3 * YEARS + 0.3 * noise, np.where(HALF, 1.3, 2.3)))
    named = "a floor at 1.3 and a floor at 2.3" if sign > 0 else "a ceiling at -2.3 and a ceiling at -1.3"
    assert named in messages(study, "latent_scale") and not differing(study)


def test_a_limit_that_holds_until_a_better_assay_is_a_floor():
    levels, noise = drawn()
    study = study_of(np.maximum(3 + levels + 0.3 * noise, np.where(YEARS < 3, 2.5, 1)))
    assert "a floor at 2.5" in messages(study, "latent_scale") and not differing(study)


def test_a_round_number_that_raters_prefer_is_no_floor():
    levels, noise = drawn()
    scores = 50 + 3 * levels - YEARS + 2 * noise
    assert not messages(study_of(np.where(np.abs(scores - 47) < 1, 47, scores)), "latent_scale")


def test_scores_that_were_carried_forward_give_the_study_of_the_visits_that_took_place():
    levels, noise = drawn()
    scores, last = 50 + 5 * levels - 2 * YEARS + noise, PLACES % 14
    carried = study_of(np.take_along_axis(scores, np.minimum(YEARS, last).astype(int), axis=1))
    assert messages(carried, "carried_forward").startswith(f"{(last < YEARS).sum()} rows at the end of a record")
    pd.testing.assert_frame_equal(carried.rates(), study_of(np.where(last >= YEARS, scores, np.nan)).rates())
    assert not differing(carried)


@pytest.mark.parametrize(
    "score",
    [
        lambda levels, noise: (170 + 8 * levels - 4 * (4 + levels - YEARS).clip(0) + 0.2 * noise).round(),
        lambda levels, noise: (5 * levels + 10 - 3 * YEARS + noise).clip(0),
        lambda levels, noise: np.where(HALF, 10 * levels, 10 * levels + YEARS + noise),
        lambda levels, noise: np.maximum(np.exp(6 + noise / 2 - HALF * 1.3 * YEARS).round(), 10 + 5 * (PLACES % 8)),
    ],
    ids=["a height that levels off", "a floor", "patients who never change", "eight limits of detection"],
)
def test_other_runs_are_not_taken_as_carried_forward(score):
    assert not messages(study_of(score(*drawn())), "carried_forward")


def test_a_count_of_events_so_far_differs_for_good_only_if_the_rates_do():
    def study(rates):
        return study_of(np.random.default_rng(0).poisson(rates, (PATIENTS, len(YEARS))).cumsum(axis=1))

    alike, apart = study(0.2), study(np.where(HALF, 0.05, 0.8))
    assert differing(alike) == drifting(alike) and alike.outliers().departure.isna().all()
    assert differing(apart) == {"year"} and not drifting(apart)


def test_one_slope_in_the_score_s_own_units_is_no_difference_though_the_noise_grows_with_the_level():
    found = []
    for seed in range(5):
        levels, noise = drawn(seed)
        found.append(differing(study_of(np.where(levels > 0, 100 + 3 * noise, 50 + noise) + 3 * levels - YEARS)))
    assert not any(found)


def test_leaving_after_a_chance_low_makes_nobody_differ():
    found = []
    for seed in range(3):
        levels, noise = drawn(seed, 1000)
        scores = 50 + 3 * levels + 4 * noise
        found.append(differing(study_of(np.where((scores < 46).cumsum(axis=1) > (scores < 46), np.nan, scores))))
    assert not any(found)


def test_the_two_who_relapse_in_the_simulated_clinic_are_a_group_beside_its_three_courses():
    visits, courses = simulate_clinic()
    groups = mt.analyze(visits, task="patient", target="symptom_score").clusters()
    assert tuple(groups.index[groups == 4]) == RELAPSING
    assert adjusted_rand_score(courses[groups.index], groups) > 0.8
