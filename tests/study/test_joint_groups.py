"""Groups in a study of several simulated scores."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.joint_groups import CORNERS, VISITS, simulate
from mtsim_core.analyses.heterogeneity.verdict import judge_features
from mtsim_core.analyses.rates.task import rate_sentence
from mtsim_core.api.study import get_comparison
from mtsim_core.study.comparison import Comparison

OLD, ALL = 80, 90


@pytest.fixture(scope="module")
def cohort():
    times, scores, groups = simulate(1.3 * CORNERS, ["normal"] * 2, 0.3, seed=0, patients=ALL)
    scores[1, [0, -1]] = np.nan
    patients = np.repeat([f"P{number:02}" for number in range(ALL)], VISITS)
    columns = {"years": times.ravel(), "motor": 10 * scores[0].ravel(), "memory": scores[1].ravel()}
    return pd.DataFrame({"patient": patients, **columns}), groups


@pytest.fixture(scope="module")
def study(cohort):
    return mt.analyze(cohort[0][: OLD * VISITS], task="patient", target=["motor", "memory"])


def test_groups_are_found_on_both_scores(cohort, study):
    assert adjusted_rand_score(cohort[1][:OLD], study.clusters()) > 0.9
    assert study.membership().idxmax(axis=1).tolist() == study.clusters().tolist()
    assert study.membership().loc["P00"].max() < 0.8
    assert study.support().min() == 1


def test_each_group_is_described_on_each_score_in_its_units(study):
    pattern = r"In group \d \(\d+ patients\), motor (\w+) by ([\d.]+) a year[^;]*; memory (\w+) by ([\d.]+) a year"
    sign = {"rises": 1, "falls": -1}
    told = [(sign[a] * float(x) / 10, sign[b] * float(y)) for a, x, b, y in re.findall(pattern, study.summary())]
    told = np.array(sorted(told, key=lambda rates: np.sign(rates).tolist()))
    assert told == pytest.approx(1.3 * 0.7 * CORNERS - 0.3, abs=0.2)


def test_a_short_record_is_said_to_have_its_groups_rate(cohort, study):
    short = cohort[0][OLD * VISITS :].dropna().head(2).assign(years=[0, 0.1])
    motor = get_comparison(study.place(short)).data.parts[0]
    assert rate_sentence(motor, OLD).endswith("The visits say little, so that is mostly the group's rate.")


def test_switching_a_score_off_joins_the_groups_that_it_parts(cohort, study):
    groups = study.weighted({"motor ~ years": 1}).clusters()
    assert adjusted_rand_score(cohort[1][:OLD] // 2, groups) > 0.9


def test_newcomers_get_their_groups_from_a_study_file(cohort, study, tmp_path):
    table, groups = cohort
    study.save(tmp_path / "study.mtsim")
    placed = mt.load(tmp_path / "study.mtsim").place(table[OLD * VISITS : -VISITS]).place(table[-VISITS:])
    numbers = study.clusters().groupby(groups[:OLD]).median()
    assert placed.clusters().iloc[OLD:-1].tolist() == numbers[groups[OLD:-1]].tolist()
    assert placed.membership().iloc[:OLD].equals(study.membership())
    # The last has no memory score, and so may be in either group of its motor course.
    either = placed.membership().iloc[-1][numbers[numbers.index // 2 == groups[-1] // 2].astype(int)]
    assert either.sum() > 0.95
    assert either.min() > 0.1


@pytest.mark.parametrize(("separating", "drifting"), [((True, True), [False, False]), ((True, False), [False, True])])
def test_a_drift_counts_as_lasting_only_in_a_score_that_sets_groups_apart_and_each_score_agrees(
    study, separating, drifting
):
    def doubted(data):
        return data.with_results(heterogeneity=replace(data.heterogeneity, p_lasting=np.ones(len(data.features))))

    data = get_comparison(study).data
    mixed = replace(data.mixed, separating=separating)
    whole = Comparison(replace(doubted(data), scores=tuple(map(doubted, data.scores)), mixed=mixed))
    assert judge_features(whole).drifting.tolist() == drifting
    assert [judge_features(whole.of_score(score)).drifting[0] for score in (0, 1)] == drifting


def test_a_noisy_score_is_not_drawn_toward_the_other_groups_rate(tmp_path):
    times, scores, groups = simulate(np.array([[-1.3, 0], [1.3, 0]]), ["normal"] * 2, 0, seed=0, patients=110)
    slopes = np.array([-0.4, 0.4])
    noisy = slopes[groups, None] * times + 3 * np.random.default_rng(0).normal(size=times.shape)
    columns = {"years": times.ravel(), "motor": scores[0].ravel(), "falls": noisy.ravel()}
    table = pd.DataFrame({"patient": np.arange(110).repeat(VISITS), **columns})
    mt.analyze(table[:1000], task="patient", target=["motor", "falls"]).save(tmp_path / "study.mtsim")
    placed = mt.load(tmp_path / "study.mtsim").place(table[1000:])
    rates = placed.rates(target="falls")["estimate"].to_numpy()

    own = np.array([np.polyfit(x, y, 1)[0] for x, y in zip(times[:100], noisy[:100], strict=True)])
    expected = [own[groups[:100] == group].mean() for group in (0, 1)]
    assert pd.Series(rates[:100]).groupby(groups[:100]).mean().tolist() == pytest.approx(expected, abs=0.06)
    assert pd.Series(rates[100:]).groupby(groups[100:]).mean().tolist() == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("target", ["motor", ["motor", "memory"]])
def test_a_dose_that_rises_with_the_time_takes_no_share_of_the_groups_difference(target):
    random, groups = np.random.default_rng(0), np.arange(80) % 2
    years = np.arange(8) + random.uniform(-0.2, 0.2, (80, 8))
    dose = years / 2 + random.normal(0, 0.5, years.shape)
    scores = (2 * groups[:, None] - 1) * years - dose / 2 + random.normal(size=(2, *years.shape))
    columns = {"years": years, "dose": dose, "motor": scores[0], "memory": scores[1]}
    table = pd.DataFrame({"patient": np.arange(80).repeat(8), **{name: own.ravel() for name, own in columns.items()}})
    study = mt.analyze(table, task="patient", target=target, features=["years", "dose"])
    assert adjusted_rand_score(groups, study.clusters()) == 1
    rates = study.rates("dose", target="motor")["estimate"]
    columns = [np.eye(80).repeat(8, axis=0), np.eye(2)[groups].repeat(8, axis=0) * years.reshape(-1, 1), dose.ravel()]
    least_squares = np.linalg.lstsq(np.column_stack(columns), scores[0].ravel())[0][-1]
    assert rates.groupby(groups).mean().tolist() == pytest.approx([least_squares] * 2, abs=0.06)
