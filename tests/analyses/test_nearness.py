"""Whom a task is called most like, and what is drawn and said beyond its own values."""

import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from mtsim_core.analyses.distances.breakdown import ranking_chart
from mtsim_core.analyses.distances.curves import neighbourhood_chart, pair_curves_chart
from mtsim_core.analyses.distances.nearness import Nobody, nearness
from mtsim_core.analyses.distances.sentences import closest_sentence, pair_sentence, task_sentence
from mtsim_core.analyses.distances.tables import nearest_table
from mtsim_core.analyses.forecasts.chart import course_chart
from mtsim_core.analyses.forecasts.fan import forecast_sentence, has_fan
from mtsim_core.analyses.rates.task import rate_sentence
from mtsim_core.api.study import get_comparison
from mtsim_core.study.closest_pairs import closest_pairs
from support.builders import tasks_over

X = np.linspace(0, 1, 30)


def given(slopes, **values):
    models = {task: lambda rows, slope=slope: slope * rows.x for task, slope in slopes.items()}
    return get_comparison(mt.analyze(tasks_over(**dict.fromkeys(slopes, X) | values), task="task", models=models))


def fitted(slopes, noise, seed=0):
    table = tasks_over(**{str(task): X for task in range(len(slopes))})
    table["y"] = np.repeat(slopes, len(X)) * table.x + np.random.default_rng(seed).normal(0, noise, len(table))
    return get_comparison(mt.analyze(table, task="task", target="y", settings=mt.Settings(model="pooled")))


def headings(chart):
    return [note["text"].removeprefix("<b>").removesuffix("</b>") for note in chart.figure["layout"]["annotations"]]


def test_a_tie_is_named_as_a_set_in_sentence_chart_and_table():
    comparison = given({"a": 5, "b": 4, "c": 6.05, "d": 20, "e": 20.1, "f": 40, "g": 60})
    assert task_sentence(comparison, 0) == "Task a responds most like task b and task c, about equally."
    assert nearest_table(comparison).most_alike.tolist()[:4] == ["b or c", "a", "a", "e"]
    chart = ranking_chart(comparison, 0)
    assert headings(chart) == ["Most alike", "Next", "Least alike"]
    assert chart.table().query("about_equally_near").task.tolist() == ["b", "c"]
    assert closest_sentence(comparison) == "Task d and task e are most alike."


def test_among_many_of_one_kind_nobody_stands_out():
    comparison = fitted([1] * 12 + [-4] * 12, noise=0.3)
    for task in range(24):
        found = nearness(comparison, task)
        assert not found.named and set(found.tasks // 12) == {task // 12}
        assert task_sentence(comparison, task).startswith(f"No task stands out as most like task {task}:")
    assert set(nearest_table(comparison).most_alike) == {"none stands out"} and not closest_sentence(comparison)
    assert headings(ranking_chart(comparison, 0))[0] == "Among the nearest"
    assert not any("Most alike" in trace.get("name", "") for trace in neighbourhood_chart(comparison, 0).figure["data"])


def test_where_tasks_do_not_differ_nobody_is_near():
    comparison = fitted([1] * 8, noise=0.3)
    assert {nearness(comparison, task).nobody for task in range(8)} == {Nobody.NO_DIFFERENCES}
    assert "maybe by chance" in headings(ranking_chart(comparison, 0))[0]


def test_those_who_are_named_mostly_hold_the_true_nearest():
    held = []
    for seed in range(3):
        slopes = np.random.default_rng(seed).normal(0, 4, 20)
        comparison = fitted(slopes, noise=0.3, seed=seed)
        true = (np.abs(slopes - slopes[:, None]) + np.diag(np.full(20, np.inf))).argmin(axis=1)
        held += [true[task] in named for task in range(20) if (named := nearness(comparison, task).named)]
    assert len(held) >= 45 and np.mean(held) >= 0.8


def test_twins_who_are_not_placed_are_not_among_the_most_alike():
    comparison = given({"a": 1, "b": 2, "c": 4, "d": 8, "e": 16, "y": 3, "z": 3.01}, y=X + 5, z=X + 5)
    assert closest_pairs(comparison, 2) == [(0, 1), (1, 2)]


def test_the_two_of_a_pair_never_share_a_colour():
    comparison = given({str(task): task + 1 for task in range(13)})
    for other in range(1, 13):
        legend = pair_curves_chart(comparison, 0, other).figure["data"][:2]
        assert [trace["line"]["color"] for trace in legend] == ["#0072b2", "#d55e00"]


@pytest.fixture(scope="module")
def pbc(shared):
    table = pd.read_csv(shared / "clinical" / "pbc.csv")[["id", "day", "log_bili", "died", "futime"]]
    return get_comparison(mt.analyze(table, task="id", target="log_bili", outcome="died", outcome_time="futime"))


def test_nothing_is_said_or_drawn_of_a_patient_after_death(pbc):
    """Patient 15 was last seen on day 3,537 and died on day 3,584. Patient 32 was seen until day 5,152."""
    dead, living = map(pbc.data.task_index, (15, 32))
    last = pair_sentence(pbc, dead, living).split("Over day 0 to ")[1].split(", ")[0]
    assert 3250 < float(last.replace(",", "")) <= 3537
    traces = pair_curves_chart(pbc, dead, living).figure["data"][2:]
    own = [each for each in traces if each.get("name", "").endswith(" 15") or "0,114,178" in each.get("fillcolor", "")]
    assert len(own) == 2 and all(3250 < max(trace["x"]) <= 3537 for trace in own)
    assert course_chart(pbc, dead).table().x.max() <= 3537
    assert "ends with a death" in forecast_sentence(pbc.data, dead) and has_fan(pbc.data, living)


def test_the_axes_of_two_short_records_keep_to_them(pbc):
    chart = pair_curves_chart(pbc, *map(pbc.data.task_index, (3, 5)))  # last seen on days 743 and 1,455
    traces, (low, high) = chart.figure["data"][2:], chart.figure["layout"]["yaxis"]["range"]
    assert max(np.nanmax(trace["x"]) for trace in traces) <= 1455
    bands = np.concatenate([trace["y"] for trace in traces if "fillcolor" in trace])
    assert high - low < 1.2 * np.ptp(np.append(bands, 0))


def test_a_rate_has_a_direction_only_where_its_interval_has(pbc):
    rates = mt.Study(pbc).rates()
    for task, rate in enumerate(rates.itertuples()):
        words = rate_sentence(pbc.data, task)
        assert ("rises by" in words, "falls by" in words) == (rate.low > 0, rate.high < 0)
        assert bool(words) != np.isnan(rate.estimate)
