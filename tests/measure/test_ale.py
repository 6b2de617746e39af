"""Partitions and accumulated local effects."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import mtsim_core as mt


def curve_over(x, model=lambda X: X["x"], **options):
    return mt.ale(model, pd.DataFrame({"x": x}), "x", **options)


@pytest.mark.parametrize(
    ("x", "partition", "edges", "rows"),
    [
        ([0, 1, 1, 50], "width", [0, 1, 50], [3, 1]),
        ([1, 2, 3, 4, 5, 6, 7, 100], "quantile", [1, 2, 4, 6, 100], [2, 2, 2, 2]),
        ([0] * 10 + [1, 2, 3, 4, 5, 6], "quantile", [0, 2, 6], [12, 4]),
        ([0, 1, 2, 3, 4, 5, 6, 7, 8, 9], "width", [0, 2, 4, 7, 9], [3, 2, 3, 2]),
        ([0, 0.5, 1, 1.5, 7.5, 8], "width", [0, 2, 8], [4, 2]),
    ],
    ids=["few values", "quantiles", "tied quantiles", "whole numbers", "empty bins"],
)
def test_partitions(x, partition, edges, rows):
    curve = curve_over(x, bins=4, partition=partition)
    assert curve.edges.tolist() == edges
    assert_allclose(curve.share * len(x), rows)


def test_a_step_inside_an_empty_bin_is_kept():
    curve = curve_over([0, 0.5, 1, 1.5, 7.5, 8], lambda X: 3.0 * (X["x"] > 5), bins=4, partition="width")
    assert_allclose(curve.effect, [-1, -1, 2])


def test_a_correlated_feature_lends_no_effect():
    x = np.random.default_rng(0).normal(size=200)
    X = pd.DataFrame({"x": x, "near": x + np.random.default_rng(1).normal(0, 0.1, 200)})
    curve = mt.ale(lambda X: X["x"] ** 2 + 50 * X["near"], X, "x")
    assert_allclose(curve.effect, curve.edges**2 - curve.edges[1:] ** 2 @ curve.share, atol=1e-9)


def test_an_interaction_is_averaged_over_each_bins_own_rows():
    X = pd.DataFrame({"x": [0, 1, 2, 2], "z": [1, 3, 10, 20]})
    assert_allclose(np.diff(mt.ale(lambda X: X["x"] * X["z"], X, "x").effect), [2, 15])


def test_batches_change_nothing(monkeypatch):
    whole = curve_over(np.arange(50.0), np.sin)
    monkeypatch.setattr("mtsim_core.measure.ale.BATCH_CELLS", 14)
    assert_allclose(curve_over(np.arange(50.0), np.sin).effect, whole.effect)


def test_blank_rows_are_left_out():
    assert_allclose(curve_over([*range(10), None], lambda X: X["x"].fillna(99)).effect, curve_over(range(10)).effect)


@pytest.mark.parametrize("x", [[3.0] * 20, [np.nan] * 20, [*range(9), np.nan]], ids=["constant", "blank", "nine left"])
def test_not_estimable(x):
    assert not curve_over(x, lambda X: X["x"].fillna(0)).estimable


def test_a_category_has_one_effect_for_each_level():
    curve = curve_over(["a", "a", "b", "c"], lambda X: X["x"].map({"a": 0, "b": 4, "c": 8}))
    assert dict(zip(curve.levels, curve.effect, strict=True)) == {"a": -3, "b": 1, "c": 5}
    assert dict(zip(curve.levels, curve.share, strict=True)) == {"a": 0.5, "b": 0.25, "c": 0.25}


def test_levels_with_alike_rows_stand_together():
    X = pd.DataFrame({"size": np.repeat(["small", "usual", "large"], 10), "kg": np.arange(30) + np.tile([0, 12], 15)})
    assert mt.ale(lambda X: X["kg"], X, "size").levels == ("large", "usual", "small")


@pytest.mark.parametrize(("target_class", "column"), [("ill", 0), ("well", 1), (None, 1)])
def test_a_classifier_is_explained_on_one_class(target_class, column):
    X = pd.DataFrame({"x": np.arange(10.0)})
    model = LogisticRegression().fit(X, ["ill"] * 4 + ["well"] * 6)
    curve = mt.ale(model, X, "x", target_class=target_class)
    assert_allclose(np.diff(curve.effect), np.diff(model.predict_proba(X)[:, column]))
