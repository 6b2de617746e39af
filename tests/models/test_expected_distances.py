"""With the mixed model everybody with two visits has a place, by a distance that allows for what is not known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mtsim_core as mt
from benchmarks.neighbours import simulate
from mtsim_core.analyses.distances.heatmap import heatmap_chart
from mtsim_core.analyses.distances.nearness import nearness
from mtsim_core.analyses.distances.sentences import task_sentence
from mtsim_core.analyses.distances.strips import _numbers, make_strips
from mtsim_core.api.study import get_comparison
from mtsim_core.measure.clustering import cut
from mtsim_core.measure.expected import expected_distances
from mtsim_core.models.mixed.stored import Certainty
from mtsim_core.study.closest_pairs import closest_pairs
from mtsim_core.study.grouping import group_tasks

LONG, TRUE = simulate(3, late=True, patients=80)
TABLE = pd.concat([LONG, LONG.iloc[[0]].assign(patient=80)])
ROLES = {"task": "patient", "target": "score", "features": ["year"]}
MIXED = mt.Settings(model="pooled")


@pytest.fixture(scope="module")
def study():
    """Patient 80 came once."""
    return mt.analyze(TABLE, **ROLES, settings=MIXED)


def test_the_closed_form_is_the_mean_gap_between_two_normals():
    one, other = np.random.default_rng(0).normal([[0], [0.7]], [[0.3], [0.8]], (2, 400_000))
    errors = np.sqrt(2 / np.pi) * np.array([[0.3], [0.8]])
    assert_allclose(expected_distances(np.array([0.7]), *errors), np.abs(one - other).mean(), rtol=0.005)


def test_a_distance_is_the_mean_over_posterior_draws():
    study = mt.analyze(LONG, **ROLES, settings=MIXED, resamples=200)
    data, pairs = get_comparison(study).data, np.triu_indices(80, 1)
    curves = data.curves
    drawn = [data.metric.distances(type(curves)(curves.edges, each, curves.share))[0] for each in data.resamples.effect]
    ratios = study.distances().to_numpy()[pairs] / np.mean(drawn, axis=0)[pairs]
    assert ratios.mean() == pytest.approx(1, abs=0.06) and ratios.std() < 0.08
    low, high = np.quantile(drawn, [0.05, 0.95], axis=0)[:, *pairs]
    assert ((low < data.distances[0][pairs]) & (data.distances[0][pairs] < high)).all()


def test_everybody_with_two_visits_is_in_the_tree_and_one_visit_is_in_no_group(study):
    comparison = get_comparison(study)
    assert group_tasks(comparison, "ward").leaves.tolist() == list(range(80))
    assert (study.clusters()[:80] > 0).all() and study.clusters()["80"] == 0
    assert not np.diag(study.distances()).any()
    assert study.explain("0", "5").contribution.sum() == pytest.approx(study.distances().loc["0", "5"])


def test_short_records_make_no_branch_and_are_no_twins(study):
    comparison = get_comparison(study)
    short, merges = comparison.data.too_few[:80], group_tasks(comparison, "ward").merges
    assert short.sum() > 10
    for count in range(2, 81 - short.sum()):
        assert set(cut(merges, count)[~short]) == set(range(1, count + 1))
    assert not short[comparison.neighbours[:80]].any()
    assert comparison.data.well_known[np.ravel(closest_pairs(comparison, 5))].all()


def test_two_are_called_alike_only_if_both_are_well_known(study):
    comparison = get_comparison(study)
    data = comparison.data
    said = [task for task in range(80) if " responds most like " in task_sentence(comparison, task)]
    assert all(data.well_known[[task, *nearness(comparison, task).named]].all() for task in said)
    assert not any(nearness(comparison, task).named for task in np.flatnonzero(data.little_known))
    strip = next(strip for strip in make_strips(data, study.clusters().to_numpy(), None) if "known" in strip.name)
    most = LONG.patient.value_counts()
    assert strip.reading(80) == "one visit" and strip.reading(most.idxmax()) == f"well known, from {most.max()} visits"


def test_the_heatmap_s_keys_explain_the_hatching_and_tell_their_ends_apart(study):
    notes = heatmap_chart(get_comparison(study)).figure["layout"]["annotations"]
    assert notes[-1]["text"].endswith("hatched: not compared")
    assert _numbers("y", [0, 0]).key == ("all 0",)
    assert _numbers("y", [36.6, 37.2]).key[0].startswith("36.6 ")


def test_a_survey_and_a_placed_patient_get_the_same_measure(study):
    assert_frame_equal(mt.survey(TABLE, **ROLES, settings=MIXED).nearest("7"), study.nearest("7"))
    short = int(get_comparison(study).data.too_few.argmax())
    placed = study.place(pd.concat([LONG[LONG.patient == short].assign(patient=90), LONG[:1].assign(patient=91)]))
    others = placed.distances().drop(columns=[str(short), "90", "91"])
    assert_allclose(others.loc["90"], others.loc[str(short)], rtol=0.1)
    assert placed.distances().loc["90", str(short)] > np.median(study.distances().where(lambda d: d > 0).min())
    neighbours = get_comparison(placed).neighbours
    assert 0 <= neighbours[81] < 80 and neighbours[82] == -1 and neighbours.max() < 80


def test_the_published_preset_keeps_the_distance_between_the_curves():
    study = mt.analyze(LONG[LONG.patient < 20], **ROLES, settings=mt.Settings(model="pooled", preset="published"))
    data = get_comparison(study).data
    assert_allclose(data.distances, data.metric.distances(data.curves))


def test_a_feature_that_lies_between_tasks_is_measured_from_each_ones_mean(tmp_path):
    random = np.random.default_rng(0)
    patient, step = np.repeat(np.arange(31), 8), np.tile(np.arange(8.0), 31)
    change, dose = random.uniform(-1, 1, (2, len(patient)))
    table = pd.DataFrame({"patient": patient, "age": 3 * patient + step, "weight": 50 + patient + change, "dose": dose})
    table["score"] = np.where(patient % 2, 2, -2) * change + random.normal(0, 0.2, len(patient))
    roles = ROLES | {"features": ["age", "weight", "dose"]}
    mt.analyze(table[patient < 30], **roles, settings=MIXED).save(tmp_path / "a.mtsim")
    study = mt.load(tmp_path / "a.mtsim").place(table[patient == 30].assign(weight=lambda rows: rows.weight + 500))
    assert [feature.title for feature in get_comparison(study).data.features] == [
        "age",
        "weight (from own mean)",
        "dose",
    ]
    for task, slope in (("1", 2), ("30", -2)):
        curve = study.curve(task, "weight")
        assert np.abs(curve.edges).max() < 2 and np.polyfit(curve.edges, curve.effect, 1)[0] == pytest.approx(
            slope, abs=0.4
        )
    published = mt.analyze(table[patient < 30], **roles, settings=mt.Settings(model="pooled", preset="published"))
    assert published.curve("1", "weight").edges.min() > 49


def test_a_record_is_short_only_beside_the_rest():
    def least(*shares):
        return Certainty((1, 2, 3, 4), np.array([0, *shares]), np.zeros((4, 1))).least_share

    assert least(0.1, 0.7, 0.9) == 0.2 and least(0.01, 0.06, 0.1) == 0.03
