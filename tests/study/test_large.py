"""A study that stores no pairs, beside the same study with them. The limit is lowered, so that both can be made."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.registry import simulate_registry
from mtsim_core.analyses.distances.heatmap import heatmap_chart
from mtsim_core.analyses.groups.charts import task_map_chart
from mtsim_core.analyses.groups.members import profile_groups
from mtsim_core.analyses.updates.analysis import Changes
from mtsim_core.analyses.updates.snapshots import following
from mtsim_core.api.study import get_comparison
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.distances import pairs_from, sampled_tasks
from support.builders import codes, message, plane_table, planes
from support.given_models import awkward

ROWS, PLANTED = simulate_registry(80)
ROWS = ROWS.drop(index=range(1, 6))  # the first patient has one visit
ROLES = {"task": "patient", "target": "score", "outcome": "admitted"}


def without_pairs(table, most=10, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MTSIM_MAX_PAIRED_TASKS", str(most))
        return mt.analyze(table, **options)


def sample_of(study):
    return [study.tasks[task] for task in sampled_tasks(get_comparison(study).data)]


def assert_same_distances(large, small, tasks):
    for task in tasks:
        assert_series_equal(large.nearest(task).distance, small.nearest(task).distance, check_exact=True)


@pytest.fixture(scope="module")
def small():
    return mt.analyze(ROWS, **ROLES, resamples=10)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    without_pairs(ROWS, **ROLES).save(path := tmp_path_factory.mktemp("large") / "large.mtsim")
    return mt.load(path)


def test_distances_on_demand_are_the_stored_ones(large, small):
    assert get_comparison(large).data.distances.size == 0
    assert_same_distances(large, small, large.tasks[:6])
    pair, columns = large.tasks[3:5], ["distance", "weight", "contribution"]
    assert_frame_equal(large.explain(*pair)[columns], small.explain(*pair)[columns], check_exact=True)
    assert_frame_equal(large.stability(pair[0]), small.stability(pair[0]), check_exact=True)
    weighted = (each.weighted({"month": 1, "dose_mg": 3}, adjust_for_loss=True) for each in (large, small))
    assert_same_distances(*weighted, pair)
    sample = sample_of(large)
    assert_array_equal(get_comparison(large).sample.distances, small.distances().loc[sample, sample])


@pytest.mark.parametrize("preset", ["response", "published"])
def test_so_are_those_of_given_models_and_the_same_pairs_count(preset):
    small, large = mt.analyze(**awkward(preset)), without_pairs(most=2, **awkward(preset))
    assert_same_distances(large, small, small.tasks)
    stored, estimated = get_comparison(small), get_comparison(large)
    for task in range(len(small.tasks)):
        assert_array_equal(estimated.row(task).comparable, stored.row(task).comparable)
        assert_allclose(estimated.weigh(pairs_from(estimated.data, task)).coverage[0], stored.coverage[task], atol=0.05)
    assert large.nearest("a").coverage.isna().all() and large.explain("a", "d").overlap.isna().all()


def test_so_are_those_of_several_scores():
    rows = ROWS[6:180].assign(other=lambda rows: (rows.score / 3 + np.sin(rows.index)).mask(rows.patient == "R00004"))
    roles = {"task": "patient", "target": ["score", "other"], "features": ["month"]}
    large = without_pairs(rows, **roles)
    assert_same_distances(large, mt.analyze(rows, **roles), ["R00003", "R00004"])


def test_a_score_that_few_have_is_part_of_a_large_study_like_the_rest(tmp_path):
    rows = ROWS[6:180].assign(other=lambda rows: (rows.score / 3 + np.sin(rows.index)).mask(rows.index > 90))
    large = without_pairs(rows, most=20, task="patient", target=["score", "other"], features=["month"])
    large.save(tmp_path / "large.mtsim")
    assert [len(part.resamples) for part in get_comparison(mt.load(tmp_path / "large.mtsim")).data.parts] == [10, 10]


def test_periods_are_tested_on_the_features_over_which_their_rows_overlap():
    random, day = np.random.default_rng(0), np.tile(np.arange(40.0), 16)
    table = pd.DataFrame({"id": np.arange(16).repeat(40), "day": day, "dose": random.uniform(0, 10, 640)})
    table["dose"] += (day >= 20) * (table.id % 4) * 3
    table["y"] = (table.id % 2 - 0.5) * day / 3 + 0.3 * table.dose + random.normal(size=640)
    options = {"task": "id", "target": "y", "periods": {"day": [20]}, "settings": mt.Settings(model="pooled")}
    studies = without_pairs(table, **options), mt.analyze(table, **options)
    large, small = (each.weighted({"dose": 1}, adjust_for_loss=True) for each in studies)
    assert_frame_equal(large.period_changes(), small.period_changes())
    pairs = [(f"{patient} (period 1)", f"{patient} (period 2)") for patient in range(16)]
    shared = [small.explain(*pair).overlap["dose"] >= 0.5 for pair in pairs]
    assert large.period_changes().p.notna().tolist() == shared and 0 < sum(shared) < 16
    both_ways = (small.distances() + small.distances().T.to_numpy()) / 2
    assert_allclose(large.period_changes().distance, [both_ways.loc[pair] for pair in pairs])


def test_so_are_those_between_periods():
    options = {"task": "task", "target": "y", "periods": {"idle": [0]}, "settings": mt.Settings(model="linear")}
    large = without_pairs(plane_table(), most=2, **options)
    assert_frame_equal(large.period_changes(), mt.analyze(plane_table(), **options).period_changes(), check_exact=True)


def test_what_needs_no_pairs_is_of_everybody(large, small):
    assert_series_equal(large.clusters(), small.clusters())
    assert large.clusters().value_counts().size == 4 and large.clusters().iloc[0] == 0
    for name in ("membership", "outcomes", "attribute_effects", "heterogeneity", "backtest"):
        assert_frame_equal(getattr(large, name)(), getattr(small, name)())
    assert_frame_equal(large.rates().drop(columns="percentile"), small.rates().drop(columns="percentile"))
    assert set(large.outliers().index) == set(small.outliers().index)


def test_everybody_joins_the_groups_of_the_samples_tree_and_a_stranger_outside_it_is_found():
    slopes = pd.Series(np.arange(60) % 3 + np.linspace(0, 0.05, 60), [f"t{number}" for number in range(60)])
    table = pd.DataFrame({"task": slopes.index.repeat(12), "x": np.tile(np.arange(12.0), 60)})

    def study(table, slopes):
        return without_pairs(table, task="task", models={t: lambda X, b=b: b * X.x for t, b in slopes.items()})

    plain = study(table, slopes)
    assert adjusted_rand_score(slopes.round(), plain.clusters()[slopes.index]) == 1
    strange, apart = (task for task in slopes.index.difference(sample_of(plain))[:2])
    moved = table.assign(x=table.x + 100 * (table.task == apart))
    odd = study(moved, slopes.mask(slopes.index == strange, 9))
    assert odd.outliers().index[0] == strange
    assert odd.clusters().index[odd.clusters() == 0].tolist() == [apart]


def test_a_class_that_the_sample_missed_is_described_all_the_same(large):
    data = get_comparison(large).data
    rare = np.setdiff1d(np.flatnonzero(PLANTED == 1), [0, *sampled_tasks(data)])[:3]
    chances = np.eye(3)[np.where(np.isin(np.arange(80), rare), 2, PLANTED // 2)]
    profile = profile_groups(Comparison(replace(data, mixed=replace(data.mixed, probabilities=chances))), 3, "ward")[2]
    assert profile.members.tolist() == rare.tolist() and profile.features[data.feature_index("month")] > 0.9


def test_the_sample_hangs_on_the_seed_and_not_on_the_order_of_the_rows():
    table = pd.DataFrame({"task": np.arange(40).repeat(9), "x": np.tile(np.arange(9.0), 40)})

    def sample(table, seed):
        return set(sample_of(without_pairs(table, task="task", models=lambda X: X.x, settings=mt.Settings(seed=seed))))

    assert sample(table, 0) == sample(table[::-1], 0) != sample(table, 1)
    assert len(sample(table, 0)) == 20


def test_what_is_of_the_sample_says_so(large):
    comparison, words = get_comparison(large), "a random sample of 40 of the 80 patients"
    heatmap = heatmap_chart(comparison, order="mean")
    assert words in heatmap.question and words in task_map_chart(comparison).question
    assert sorted(heatmap.table().task) == sample_of(large)
    assert "a random 40" in message(large, "sampled")


def test_every_table_on_offer_is_made_and_the_rest_is_refused(large, small, tmp_path):
    of_all_pairs = {"distances", "coverage", "neighbours", "features", "nearest"}
    assert set(small.tables) - set(large.tables) == of_all_pairs and "sampled" not in codes(small)
    assert all(len(large.table(name)) for name in large.tables)
    large.report(tmp_path / "report.html")
    assert "a random sample of 40" in (tmp_path / "report.html").read_text()
    for name in of_all_pairs:
        with pytest.raises(mt.MtsimError, match="every pair of the 80 patients"):
            large.table(name)
    for refused in (large.distances, lambda: large.feature_distances("month")):
        with pytest.raises(mt.MtsimError, match="every pair of the 80 patients"):
            refused()


@pytest.mark.parametrize(
    ("options", "what"), [({"borrowing": True}, "Borrowing"), ({"settings": mt.Settings(match="best")}, "Best match")]
)
def test_what_takes_every_pair_is_refused_before_any_fit(options, what):
    stages = []
    with pytest.raises(mt.MtsimError, match=f"{what} takes every pair.*MTSIM_MAX_PAIRED_TASKS"):
        without_pairs(ROWS, **ROLES, **options, progress=lambda stage, *_: stages.append(stage))
    assert stages == ["Splitting the table"]


def test_a_newcomer_is_placed_among_everybody(large, small):
    rows = ROWS[ROWS.patient == "R00007"].assign(patient="new")
    placed, expected = large.place(rows), small.place(rows)
    assert_same_distances(placed, expected, ["new"])
    assert placed.clusters()["new"] == placed.clusters()["R00007"] and sample_of(placed) == sample_of(large)
    assert placed.clusters(2)["new"] == placed.clusters(2)["R00007"]
    assert placed.nearest("R00007").index[0] != "new"


def test_a_newcomers_short_record_is_compared_with_long_ones(monkeypatch):
    monkeypatch.setattr("mtsim_core.study.distances.NEW_AT_ONCE", 1)
    table = pd.DataFrame({"task": np.arange(24).repeat(40), "x": np.tile(np.arange(40.0), 24)})
    table["y"] = (table.task % 2 - 0.5 + table.task / 200) * table.x + np.sin(table.index) / 10
    large = without_pairs(table, task="task", target="y", settings=mt.Settings(model="linear"))
    placed = large.place(table.query("task < 2 and x < 15").eval("task = task + 100"))
    assert get_comparison(placed).row(24).comparable[:24].all()
    assert placed.clusters()[["100", "101"]].tolist() == large.clusters()[["0", "1"]].tolist() != [1, 1]


def test_an_update_says_nothing_of_neighbours_that_it_did_not_seek(large, small):
    changes = following(get_comparison(small).data, get_comparison(large).data).require(Changes)
    assert changes.swaps is None and "0 changed group" in changes.summary("patient")
    assert "neighbour" not in changes.summary("patient")


def test_a_surveys_group_may_be_large_too(monkeypatch):
    options = {"task": "task", "target": "y", "models": planes()}
    small = mt.analyze(plane_table(), **options)
    monkeypatch.setenv("MTSIM_MAX_PAIRED_TASKS", "2")
    survey = mt.survey(plane_table(), **options)
    assert_same_distances(whole := survey.study(survey.tasks), small, small.tasks)
    assert "sampled" in codes(whole)
