"""What was made quick for large studies, against the plain way."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import mtsim_core as mt
from mtsim_core.analyses.distances.heatmap import heatmap_chart
from mtsim_core.api.study import get_comparison
from mtsim_core.measure import weighting
from mtsim_core.measure.clustering import LINKAGES, cut, plane_coordinates, tree
from mtsim_core.measure.weighting import weighted_mean
from mtsim_core.reporting import heatmap_cells as cells
from mtsim_core.study.closest_pairs import closest_pairs

POINTS = np.random.default_rng(0).normal(size=(150, 2)) * [3, 1]


@pytest.fixture(scope="module")
def comparison():
    """Task 10 shares no data with the others."""
    x = np.linspace(0, 1, 30)
    table = pd.concat([pd.DataFrame({"id": task, "x": x + 5 * (task == 10)}) for task in range(11)])
    models = {str(task): lambda X, a=a: a * X.x for task, a in enumerate(POINTS[:11, 0])}
    return get_comparison(mt.analyze(table, task="id", models=models))


def test_a_short_last_block_and_pairs_without_shared_data(comparison, monkeypatch):
    monkeypatch.setattr(cells, "MOST_CELLS_A_SIDE", 3)
    whole = heatmap_chart(comparison, order="name").figure
    assert whole["data"][0]["z"][0, 2] == pytest.approx(comparison.distances[:4, 8:10].mean())
    assert whole["layout"]["xaxis"]["labelalias"]["9.5"] == "8 … 10 (3 tasks)"
    row = heatmap_chart(comparison, order="name", zoom=(range(10, 11), range(11))).figure
    np.testing.assert_array_equal(row["data"][0]["z"], [[np.nan, np.nan, 0]])


def test_percentages_and_closest_pairs(comparison):
    pairs = comparison.distances[comparison.comparable]
    expected = [100 * (pairs > distance).sum() // len(pairs) for distance in [0, *pairs]]
    assert comparison.percent_farther(np.append(0, pairs)).tolist() == expected
    every = sorted(((a, b) for b in range(10) for a in range(b)), key=lambda pair: comparison.symmetric[pair])
    assert [closest_pairs(comparison, count) for count in (3, 20, 99)] == [every[:3], every[:20], every]


def test_while_a_slider_moves_half_as_many_cells_are_drawn(comparison, monkeypatch):
    count = len(comparison.data.tasks)
    monkeypatch.setattr(cells, "MOST_CELLS_A_SIDE", count + count % 2)
    sides = [len(heatmap_chart(comparison, quick=quick).figure["data"][0]["z"]) for quick in (False, True)]
    assert sides == [count, (count + 1) // 2]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_cuts_are_scipys(linkage):
    merges = tree(squareform(pdist(POINTS)), linkage)
    for count in (1, 2, 7, 149, 150):
        ours, theirs = cut(merges, count), hierarchy.fcluster(merges, count, "maxclust")
        np.testing.assert_array_equal(ours == ours[:, None], theirs == theirs[:, None])


def test_the_map_of_many_points_on_a_plane_is_exact():
    places, shown = plane_coordinates(squareform(pdist(POINTS)))
    np.testing.assert_allclose(pdist(places), pdist(POINTS), atol=1e-9)
    assert shown == pytest.approx(1) and places[:, 0].std() > places[:, 1].std()
    assert not plane_coordinates(np.zeros((150, 150)))[0].any()


def test_gaps_are_left_out_of_the_weighted_mean(monkeypatch):
    monkeypatch.setattr(weighting, "CELLS_AT_ONCE", 50)
    random = np.random.default_rng(0)
    layers, weights = np.ma.masked_less(random.random((3, 9, 8)), 0.3), random.random((9, 3)) * [1, 0, 1]
    expected = np.ma.average(layers, axis=0, weights=np.broadcast_to(weights.T[..., None], layers.shape))
    np.testing.assert_allclose(weighted_mean(layers.filled(np.nan), weights), expected.filled(np.nan))
