import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from mtsim_core import plots
from support.awkward_study import X, awkward_study

SLOPES = {"a": 1.0, "b": 1.2, "c": -1.0, "far": 1.0}


@pytest.fixture(scope="module")
def study():
    x = np.linspace(0, 1, 30)
    parts = [pd.DataFrame({"id": task, "x": x + 5 * (task == "far"), "kind": ["u", "v", "w"] * 10}) for task in SLOPES]
    models = {task: lambda X, a=a: a * X.x + 0.1 * a * (X.kind == "v") for task, a in SLOPES.items()}
    return mt.analyze(pd.concat(parts), task="id", models=models)


def test_the_heatmap_leaves_pairs_with_too_little_shared_data_to_the_hatching(study):
    figure = plots.heatmap(study, order="name")
    expected = study.distances().to_numpy().copy()
    expected[3, :3] = expected[:3, 3] = np.nan
    np.testing.assert_allclose(figure.data[0].z, expected, rtol=1e-6)
    assert [trace.fillpattern.shape for trace in figure.data if trace.type == "scatter"] == ["/"]


def test_the_tree_joins_the_two_nearest_over_their_columns(study):
    figure = plots.heatmap(study, k=1)
    (tree,) = (trace for trace in figure.data if trace.yaxis == "y2")
    tasks = figure.layout.meta["tasks"]
    distances = study.distances()
    x, y = np.array(tree.x), np.array(tree.y)
    assert not np.nansum(abs(np.diff(x) * np.diff(y))) and np.isnan(x).sum() == 1  # one stroke, and none slanted
    lowest = y[y > 0].min()
    assert {tasks[int(place)] for place in (x[y == lowest].min(), x[y == lowest].max())} == {"a", "b"}
    assert lowest == pytest.approx((distances.loc["a", "b"] + distances.loc["b", "a"]) / 2)


def test_ranked_bars_stack_up_to_the_distances_of_comparable_tasks(study):
    stacked = sum(np.array(trace.x) for trace in plots.ranking(study, "a").data if trace.type == "bar")
    np.testing.assert_allclose(stacked, study.distances().loc["a", ["b", "c"]])


def test_the_breakdown_follows_the_weights(study):
    weighted = study.weighted({"x": 1, "kind": 3})
    expected = weighted.explain("a", "c").contribution.sort_values(ascending=False)
    np.testing.assert_allclose(plots.breakdown(weighted, "a", "c").data[0].x, expected)


def test_numbers_are_drawn_as_lines_and_levels_as_dots(study):
    drawn = {trace.mode: trace for trace in plots.curves(study, "a", "c").data if trace.name == "Task a"}
    np.testing.assert_allclose(drawn["lines"].x, study.curve("a", "x").edges)
    np.testing.assert_allclose(drawn["lines"].y, SLOPES["a"] * (drawn["lines"].x - np.float64(0.5)))
    levels = dict(zip(drawn["markers"].text, drawn["markers"].y, strict=True))
    assert levels == pytest.approx({"u": -0.1 / 3, "v": 0.2 / 3, "w": -0.1 / 3})


def test_a_curve_is_dotted_where_its_task_has_no_data(study):
    dotted = [
        trace for trace in plots.curves(study, "a", "far").data if trace.type == "scatter" and trace.line.dash == "dot"
    ]
    np.testing.assert_array_equal([trace.x for trace in dotted], [[0, 5, np.nan, 6, 6], [0, 0, np.nan, 1, 6]])


def test_the_map_and_the_group_curves_follow_the_groups():
    study = awkward_study().weighted({X: 1})
    groups = study.clusters(2)
    traces = plots.task_map(study, k=2).data
    assert [list(trace.customdata) for trace in traces] == [np.flatnonzero(groups == g).tolist() for g in (1, 2)]
    medians = [trace for trace in plots.group_curves(study, k=2).data if "median" in (trace.hovertemplate or "")]
    slopes = [np.polyfit(trace.x, trace.y, 1)[0] for trace in medians]
    assert slopes == pytest.approx([4.05, -4.2] if groups["007"] == 1 else [-4.2, 4.05], abs=0.3)


def test_model_errors_run_from_the_worst_to_the_best():
    np.testing.assert_allclose(plots.model_errors(awkward_study()).data[0].y, awkward_study().losses.r2.sort_values())


def test_a_written_figure_has_no_button_that_uploads_it(study):
    assert '"showSendToCloud": false' in plots.heatmap(study).to_html(include_plotlyjs=False)
