"""What must hold for any input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mtsim_core as mt
from support.builders import plane_table, study_of

seeds = st.integers(0, 2**32 - 1)
presets = st.sampled_from(["response", "published"])
units = st.sampled_from([1e-6, 1 / 365.25, 1.8, 1000.0, 1e7])
coordinates = st.floats(-1e3, 1e3)
curves = st.lists(st.tuples(coordinates, coordinates, st.floats(0.01, 1)), min_size=1, max_size=12).map(np.array)
aggregates = st.sampled_from(["sum", "max"])


def distance(a, b, aggregate):
    return mt.frechet(a[:, :2], b[:, :2], a[:, 2], b[:, 2], aggregate=aggregate)


def untidy_case(seed):
    """Tasks of unequal size, with ties, blanks, categories, and a feature that one task holds constant."""
    random = np.random.default_rng(seed)
    parts, models = [], {}
    for task in "abcd":
        rows, weights = random.integers(15, 50), random.normal(size=4)
        columns = {
            "u": random.normal(random.normal(), 1, rows),
            "count": random.poisson(3, rows) * float(task != "d"),
            "gappy": np.where(random.random(rows) < 0.2, np.nan, random.random(rows)),
            "ward": random.choice(["east", "north", "west"], rows),
        }
        models[task] = lambda X, w=weights: (
            w[0] * np.sin(X["u"])
            + w[1] * X["count"] * X["u"]
            + w[2] * X["gappy"].fillna(0)
            + w[3] * (X["ward"] == "east")
        )
        part = pd.DataFrame(columns)
        parts.append(part.assign(task=task, y=models[task](part) + random.normal(0, 0.1, rows)))
    return pd.concat(parts, ignore_index=True), models


@given(curves, aggregates)
def test_a_curve_is_at_no_distance_from_itself(curve, aggregate):
    assert distance(curve, curve, aggregate) == 0


@given(curves, curves, aggregates)
def test_curve_distances_are_symmetric(a, b, aggregate):
    assert distance(a, b, aggregate) == distance(b, a, aggregate)


@settings(max_examples=10)
@given(seeds, presets)
def test_feature_distances_are_symmetric_and_zero_for_a_copy(seed, preset):
    table, models = untidy_case(seed)
    table = pd.concat([table, table.query("task == 'a'").assign(task="copy")])
    study = study_of(table, models | {"copy": models["a"]}, preset=preset)
    for feature in study.features:
        assert_allclose(study.feature_distances(feature), study.feature_distances(feature).T, atol=1e-12)
    assert study.distances().loc["a", "copy"] == 0


@settings(max_examples=10)
@given(seeds, presets, st.floats(0.1, 10), st.sampled_from(["scale", "replace"]), st.booleans())
def test_contributions_sum_to_the_distance(seed, preset, weight, mode, adjust):
    study = study_of(*untidy_case(seed), preset=preset)
    study = study.weighted({"u": weight, "count": 1}, mode=mode, adjust_for_loss=adjust)
    sums = [[study.explain(task, other).contribution.sum() for other in study.tasks] for task in study.tasks]
    assert_allclose(sums, np.nan_to_num(study.distances()), atol=1e-12)


@settings(max_examples=10)
@given(seeds, st.sampled_from(["u", "count", "gappy"]), units, units, st.sampled_from([0, 32]))
def test_units_change_nothing_under_response(seed, feature, unit, target_unit, zero):
    table, models = untidy_case(seed)

    def converted(model):
        return lambda X: (model(X.assign(**{feature: X[feature] / unit - zero})) + zero) * target_unit

    other = table.assign(**{feature: (table[feature] + zero) * unit, "y": (table.y + zero) * target_unit})
    found = study_of(other, {task: converted(model) for task, model in models.items()})
    assert_frame_equal(found.distances(), study_of(table, models).distances(), rtol=1e-7)


@pytest.mark.parametrize("model", ["forest", "boosting", "linear"])
def test_units_and_order_change_nothing_for_fitted_models(model):
    table = plane_table(rows=30).query("task != 'b'")
    other = table.assign(u=table.u / 365.25, v=table.v * 1.8 + 32, y=table.y * 100 - 7)
    other = other.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert_frame_equal(study_of(other, model=model).distances(), study_of(table, model=model).distances(), rtol=1e-7)


@settings(max_examples=10)
@given(seeds, presets, st.permutations(range(6)), st.permutations("abcd"))
def test_order_changes_nothing_for_given_models(seed, preset, columns, names):
    table, models = untidy_case(seed)
    # Tasks are sorted by name, so only new names change their order.
    renamed = dict(zip("abcd", names, strict=True))
    shuffled = table.assign(task=table.task.map(renamed)).sample(frac=1, random_state=seed).iloc[:, columns]
    found = study_of(shuffled, {renamed[task]: models[task] for task in names}, preset=preset)
    expected = study_of(table, models, preset=preset)
    assert_allclose(found.distances().loc[names, names], expected.distances(), rtol=1e-9)
