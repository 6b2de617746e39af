"""Stretches of visits, where noise carries over."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from benchmarks.model_choice import coverage, simulate_drift
from benchmarks.nuisances import simulate_nuisance
from mtsim_core.models.autocorrelation import _cut, with_stretches
from mtsim_core.models.bootstrap import drawn_rows
from mtsim_core.models.cross_validation import assign_folds
from mtsim_core.study.prepare_cohort import prepare_cohort
from mtsim_core.study.spec import Inputs
from support.builders import codes, message, study_of


def tasks_of(table):
    return with_stretches(prepare_cohort(table, Inputs(task="task", target="y")), 0)[0].tasks


@pytest.mark.parametrize(("correlation", "length"), [(0.3, 3 * 1.3 / 0.7), (0.7, 3 * 1.7 / 0.3)])
@pytest.mark.parametrize("timed", [True, False])
def test_a_stretch_is_three_correlation_times_of_consecutive_rows(correlation, length, timed):
    table = simulate_drift(0, correlation, slope=1, visits=200)
    task = tasks_of(table.sample(frac=1, random_state=0) if timed else table.drop(columns="day"))[0]
    task = task.take(task.times.argsort())
    assert set(np.diff(task.stretches)) == {0, 1}
    assert np.bincount(task.stretches).mean() == pytest.approx(length, rel=0.2)
    for each in (assign_folds(task, np.arange(200), 0), drawn_rows(task, np.random.default_rng(0))):
        assert np.diff(each).any() and not np.diff(each)[np.diff(task.stretches) == 0].any()


def test_the_mean_of_a_resample_varies_as_the_true_mean_does():
    random, tasks = np.random.default_rng(0), tasks_of(simulate_drift(0, 0.6, visits=400))
    variances = [np.var([np.average(task.y, 0, drawn_rows(task, random)) for _ in range(100)]) for task in tasks]
    assert 0.7 < np.mean(variances) / (1.6 / 0.4 / 400) < 1.2


def test_stretches_are_correlated_only_where_the_record_is_too_short_for_longer_ones():
    """Of five stretches, two pairs in five are neighbours."""
    task = tasks_of(simulate_drift(0, 0.8, visits=300))[0]
    assert _cut(task.take(np.arange(30)), 27, 0.8).stretch_correlation == pytest.approx(2 / 5 * 0.8**6)
    assert _cut(task, 27, 0.8).stretch_correlation == pytest.approx(2 / 12 * 0.8**25)


@pytest.mark.parametrize("keys", [[], ["y"], ["u"], ["level", "u"], ["level", "y"]])
def test_a_sorted_table_has_no_autocorrelation(keys):
    """Though the regression misses all of the response. In falling order, since a lone rising column is the time."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"task": np.arange(1200) % 6, "u": random.random(1200), "level": random.integers(3, size=1200)}
    )
    table["y"] = np.sign(np.sin(40 * table.u + table.task)) + random.normal(0, 0.3, 1200)
    assert all(task.stretches is None for task in tasks_of(table.sort_values(keys, ascending=False)))


def test_a_table_sorted_by_a_rising_feature_has_none_either():
    table = simulate_nuisance("by degrees", 0, grouped=True)[0].sort_values("x0")
    assert all(task.has_time and task.stretches is None for task in tasks_of(table))


def test_independent_noise_gives_one_result_in_any_order():
    table = simulate_drift(0, 0, slope=1, tasks=3).drop(columns="day").assign(u=np.random.default_rng(0).random(180))
    assert_frame_equal(study_of(table).losses, study_of(table.sort_values(["task", "y"])).losses)


def test_unnamed_repeats_stay_together():
    task = tasks_of(simulate_nuisance("unnamed repeats", 0, grouped=True)[0])[0]
    assert task.stretches.max() >= 4 and not np.ptp(task.stretches.reshape(20, 3), axis=1).any()


def test_forests_of_pure_drift_predict_nothing():
    study = study_of(simulate_drift(0, 0.8, tasks=6))
    assert "with a correlation of about 0.8" in message(study, "noise_carries_over")
    assert study.losses.r2.median() < 0 and "no_signal" in codes(study)


def test_a_forests_band_along_time_covers_noise_that_carries_over():
    assert 0.84 <= coverage(0, 0.6, 0)["band of day, slope 0"] <= 0.98
