"""Which model `auto` runs, and what the study says of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.model_choice import simulate_drift, simulate_rare_events
from mtsim_core.cohort.tasks import Feature
from mtsim_core.models import choice, trial
from mtsim_core.study.analysis import follow_ups
from mtsim_core.study.prepare_models import open_context
from mtsim_core.study.run import run_follow_up, run_study
from mtsim_core.study.spec import Inputs, StudyInputs
from support.builders import codes, message, plane_table, study_of

RANDOM = np.random.default_rng(0)
CROSSED = pd.DataFrame(RANDOM.uniform(-1, 1, (400, 2)), columns=["u", "v"]).assign(task=np.arange(400) % 4)
CROSSED["y"] = 4 * CROSSED.u * CROSSED.v + RANDOM.normal(0, 0.1, 400)


def chosen(table):
    with open_context(table, Inputs(task="task", target="y")) as context:
        return context.settings.model


@pytest.mark.parametrize(
    ("table", "preset", "model", "reason"),
    [
        (plane_table(29), "response", "pooled", "mixed model: most tasks have under 30 rows"),
        (plane_table(29), "published", "forest", "random forest: the preset 'published'"),
        (plane_table(60), "response", "pooled", "mixed model: on held-out rows of 3 tasks, its error was"),
        (CROSSED, "response", "forest", "% lower than the mixed model's."),
    ],
)
def test_the_study_is_that_of_the_better_model_and_says_why(table, preset, model, reason):
    study, named = (study_of(table, model=name, preset=preset) for name in ("auto", model))
    assert study.settings.model == model and reason in message(study, "model_chosen")
    assert "better_model" not in codes(study) and "model_chosen" not in codes(named)
    assert_frame_equal(study.distances(), named.distances())


def test_the_trials_forests_get_all_of_a_long_tasks_rows(monkeypatch):
    """With a part of them, forests tied on the bike stations, where their error is 5% lower."""
    sizes, fitted_on = [], trial.fitted_on
    monkeypatch.setattr(trial, "fitted_on", lambda rows, *rest: sizes.append(len(rows)) or fitted_on(rows, *rest))
    chosen(plane_table(7000).drop(columns=["v", "idle"]))
    assert sizes == [5600] * 3


def test_the_bike_stations_get_forests(shared):
    """The mixed model's error is over 5% higher there."""
    table = pd.read_parquet(shared / "bikes/bicimad_2019h2_hourly.parquet")
    table = table.drop(columns=["free_bases", "total_bases", "no_available", "time"])
    assert chosen(table.rename(columns={"station": "task", "dock_bikes": "y"})) == "forest"


def test_long_records_get_forests_where_the_mixed_model_would_not_fit_in_memory(monkeypatch):
    monkeypatch.setenv("MTSIM_MAX_MEMORY_MB", "1000")
    features = [Feature(str(place)) for place in range(16)]
    few, many = (choice.candidates(mt.Settings(), [40] * n, features, given_models=False)[0] for n in (2000, 3000))
    assert (few, many) == (("pooled", "forest"), ("forest",))


def test_who_chose_the_worse_model_is_offered_the_other():
    for table, worse, better in [(CROSSED, "pooled", "forest"), (plane_table(), "forest", "pooled")]:
        offers = [check.remedy for check in study_of(table, model=worse).checks if check.code == "better_model"]
        assert offers == [f"Run the study again with the model '{better}'."]
    assert "better_model" not in codes(study_of(CROSSED, model="forest"))


def test_a_short_task_is_set_aside_only_if_forests_win():
    forests, mixed = (
        study_of(pd.concat([table, table.head(3).assign(task="short", v=[0.1, 0.5, -0.3])]), model="auto")
        for table in (CROSSED, plane_table())
    )
    assert "short" not in forests.tasks and "'short'" in message(forests, "task_set_aside")
    assert "random forest: on held-out rows of 4 tasks" in message(forests, "model_chosen")
    assert "short" in mixed.tasks


def test_forests_do_not_win_by_interpolating_noise_that_carries_over():
    assert [chosen(simulate_drift(seed, 0.95, slope=1, visits=150)) for seed in range(2)] == ["pooled"] * 2


@pytest.mark.parametrize(("shared", "model"), [(0, "pooled"), (1, "forest")])
def test_tasks_on_the_same_rows_get_forests_only_if_they_share_the_noise(shared, model):
    random, rows = np.random.default_rng(0), CROSSED.head(60)
    common = rows.u + shared * random.normal(size=60)
    assert chosen(pd.concat(rows.assign(task=task, y=common + random.normal(size=60)) for task in "abcd")) == model


def test_a_follow_up_takes_the_model_that_ran_with_no_trial(monkeypatch):
    inputs = StudyInputs(task="task", target="y")
    data = run_study(CROSSED, inputs).data
    monkeypatch.delattr(choice, "run_trial")
    later = run_follow_up(replace(follow_ups()["resamples"], usual=10), CROSSED, inputs, data).applied(data)
    at_once = run_study(
        CROSSED, replace(inputs, settings=mt.Settings(model="forest"), follow_ups={"resamples": 10})
    ).data
    np.testing.assert_array_equal(later.resamples.effect, at_once.resamples.effect)


def test_both_groups_are_found_from_rare_events():
    study = study_of(simulate_rare_events(0, tasks=16).drop(columns=["x4", "x5", "x6", "x7", "x8"]), model="auto")
    assert study.settings.model == "pooled"
    assert adjusted_rand_score(np.arange(16) % 2, study.clusters()[list(map(str, range(16)))]) == 1
