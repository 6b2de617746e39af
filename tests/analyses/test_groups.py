"""Groups where there are some, none where there are not, and the words for them."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from mtsim_core.analyses.distances.sentences import pair_sentence
from mtsim_core.analyses.groups.members import profile_groups
from mtsim_core.analyses.groups.summaries import member_rows
from mtsim_core.api.study import get_comparison
from mtsim_core.measure.clustering import plane_coordinates, separations
from mtsim_core.reporting.registry import headline
from mtsim_core.sample_data.cohort import FEATURES, TARGET, simulate_cohort
from mtsim_core.study.grouping import Grouping
from support.builders import study_of, tasks_over

FORESTS = mt.Settings(model="forest")


def cohort_study(cohort, **options):
    return mt.analyze(cohort.table, task="patient", target=TARGET, features=FEATURES, settings=FORESTS, **options)


def test_planted_groups_are_found_with_high_support_and_described():
    cohort = simulate_cohort(patients=19, rows=120)
    study = cohort_study(cohort, resamples=20)
    groups, comparison = study.clusters(), get_comparison(study)
    assert adjusted_rand_score(cohort.groups, groups) >= 0.95
    assert study.support().min() >= 0.9
    assert "Patients differ in how symptom_score changes over time and with dose_mg" in study.summary()
    assert "There are four groups, of {}, {}, {} and {} patients.".format(*np.bincount(groups)[1:]) in study.summary()
    scores = study.outliers().score
    assert scores.idxmax() == cohort.outlier and scores.max() > 2 * scores.drop(cohort.outlier).max()
    assert f"Patient {cohort.outlier} is " in headline(comparison)
    # The second planted group alone does not respond to the dose, and has been ill the longest.
    number = groups[cohort.groups == 2].iloc[0]
    profile = profile_groups(comparison, 4, "ward")[number - 1]
    assert profile.features[FEATURES.index("room_temperature")] < 0.01
    assert list(profile.attributes) == ["years_since_diagnosis"]
    assert member_rows(comparison, 4, "ward").rows[number - 1][1] == ", ".join(groups.index[groups == number])


@pytest.mark.usefixtures("no_rival")
def test_with_no_planted_groups_there_are_no_clear_groups():
    cohorts = (simulate_cohort(seed=seed, groups=1, outlier=False, patients=16, rows=80) for seed in range(10))
    headlines = [headline(get_comparison(cohort_study(cohort))) for cohort in cohorts]
    assert sum("no clear groups." in said for said in headlines) >= 9


@pytest.mark.parametrize("count", [12, 42, 200])
def test_an_even_spread_is_not_cut_and_a_gap_is(count):
    random = np.random.default_rng(0)

    def suggested(points):
        return Grouping(squareform(pdist(points)), np.ones(count, bool), "ward", most=10).suggested

    assert sum(suggested(random.uniform(size=(count, 1))) > 1 for _ in range(30)) <= 2
    assert suggested(random.normal(size=(count, 2)) + np.arange(count)[:, None] % 3 * [20, 0]) == 3


@pytest.mark.parametrize("classes", [False, True])
def test_with_one_group_more_only_those_who_split_off_get_another_number(classes):
    points = np.random.default_rng(0).normal(size=(60, 2)) + np.arange(60)[:, None] % 3 * [20, 0]
    given = np.arange(60) % 3 + 1 if classes else None
    grouping = Grouping(squareform(pdist(points)), np.ones(60, bool), "ward", 10, given)
    for count in range(3, 12):
        before, after = grouping.groups(count), grouping.groups(count + 1)
        moved = before != after
        assert set(after[moved]) == {count + 1} and len(set(before[moved])) == 1
        assert 2 * moved.sum() <= (before == before[moved][0]).sum()
    assert (grouping.groups(2) == grouping.groups(3)).sum() >= 20


def test_separation_is_the_gap_over_the_pooled_deviation_along_the_line_of_centres():
    points = np.array([[-1, 5], [1, 5], [-1, -5], [1, -5], [9, 0], [11, 0]])
    found = separations(squareform(pdist(points)), np.array([1, 1, 1, 1, 2, 2]))
    assert found[0, 1] == found[1, 0] == pytest.approx(10 / np.sqrt(6 / 4))


def test_points_on_a_plane_are_mapped_exactly():
    distances = pdist(np.random.default_rng(0).normal(size=(9, 2)))
    places, shown = plane_coordinates(squareform(distances))
    np.testing.assert_allclose(pdist(places), distances)
    assert shown == pytest.approx(1)


def test_a_categorical_attribute_is_named_with_its_shares():
    slopes = {f"t{number}": 1 - 2 * (number % 2) + number / 1000 for number in range(20)}
    table = tasks_over(**dict.fromkeys(slopes, np.arange(30)))
    table["ward"] = np.where(table["task"].map(slopes) > 0, "east", "west")
    study = study_of(table, {task: lambda X, slope=slope: slope * X["x"] for task, slope in slopes.items()})
    profile = profile_groups(get_comparison(study), 2, "ward")[study.clusters()["t0"] - 1]
    assert profile.attributes == {"ward": "ward is east for 100%, against 0%"}


def test_a_pair_is_told_in_the_targets_units_over_the_range_that_both_have():
    table = tasks_over(a=np.arange(0, 171), b=np.arange(10, 181)).rename(columns={"x": "day"}).assign(y=0.0)
    table["y"] = table["day"]
    study = mt.analyze(
        table, task="task", target="y", models={"a": lambda X: 0.075 * X["day"], "b": lambda X: -3 / 160 * X["day"]}
    )
    assert pair_sentence(get_comparison(study), 0, 1).endswith(
        "Over day 10 to 170, task a's predicted y rises by 12, while task b's falls by 3. "
        "Of their distance, 100% comes from the change over time."
    )


def test_categories_and_dates_are_told_as_people_know_them():
    arms = tasks_over(a=["drug", "placebo"] * 20, b=["drug", "placebo"] * 20)
    study = study_of(arms, {"a": lambda X: 4.0 * (X["x"] == "placebo"), "b": lambda X: np.zeros(len(X))})
    told = "From x drug to placebo, task a's prediction rises by 4, while task b's hardly changes."
    assert told in pair_sentence(get_comparison(study), 0, 1)
    days = pd.date_range("2024-01-01", periods=11)
    study = study_of(tasks_over(a=days, b=days), {"a": lambda X: X["x"].dt.day, "b": lambda X: -abs(X["x"].dt.day - 5)})
    told = "2024-01-01 to 2024-01-11, task a's prediction rises by 10, while task b's rises by 4 and then falls by 6."
    assert told in pair_sentence(get_comparison(study), 0, 1)


def test_a_stray_task_does_not_hide_two_small_groups():
    slopes = dict(zip("abcdefgh", [1, 1.01, 1.02, 1.04, 0.3, -1, -1.01, -1.03], strict=True))
    table = tasks_over(**dict.fromkeys(slopes, np.arange(30)))
    study = study_of(table, {task: lambda X, slope=slope: slope * X["x"] for task, slope in slopes.items()})
    assert adjusted_rand_score([1, 1, 1, 1, 2, 2, 2], study.clusters().drop("e")) == 1


def test_a_task_far_from_all_others_is_like_no_other():
    random = np.random.default_rng(0)
    slopes = np.append(random.normal(1, 0.05, 11), -2).repeat(60)
    table = pd.DataFrame({"task": np.arange(720) // 60, "x": random.uniform(size=720)})
    table["y"] = slopes * table.x + random.normal(0, 0.1, 720)
    study = mt.analyze(table, task="task", target="y", resamples=10, settings=mt.Settings(model="linear"))
    assert "Task 11 is like no other." in headline(get_comparison(study))
