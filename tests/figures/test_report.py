import json
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from plotly.io.json import to_json_plotly

import mtsim_core as mt
from core.builders import tasks_over
from figures.awkward import ONLY_Z, X, Z, awkward_study, awkward_table
from mtsim_core.api.study import get_comparison
from mtsim_core.presentation import charts
from mtsim_core.presentation.charts import heatmap_cells as cells
from mtsim_core.presentation.report.page import report_html
from mtsim_core.presentation.sections import groups
from mtsim_core.presentation.tables import display
from mtsim_core.presentation.text.sentences import overview_sentence, pair_sentence, trust_sentence
from mtsim_core.presentation.view import StudyView
from mtsim_core.results.changes import Changes
from mtsim_core.results.comparison import Comparison


def body_of(comparison, count=None, task=None, other=None, **choices):
    view = StudyView(comparison, chosen_count=count, chosen_task=task, chosen_other=other, **choices)
    return report_html(view).partition("<main")[2].partition("</main>")[0]


def figures_in(body):
    return [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', body)]


def text_of(markup):
    return " ".join(unescape(re.sub(r"<script.*?</script>|<[^>]*>", " ", markup)).split())


def rows_under(body, heading):
    section = next(part for part in body.split("<h2>")[1:] if heading in text_of(part.partition("</h2>")[0]))
    return [list(map(text_of, re.findall(r"<t[hd].*?</t[hd]>", row))) for row in re.findall("<tr>(.*)</tr>", section)]


def test_it_holds_the_dashboards_own_figures_and_sentences():
    comparison = Comparison(get_comparison(awkward_study()).data, ONLY_Z)
    body = body_of(comparison, count=4, linkage="average", order="name", task=2, other=5)
    expected = [
        charts.matrix(comparison, count=4, linkage="average", order="name"),
        charts.task_map(comparison, 4, "average"),
        charts.group_curves(comparison, 4, "average"),
        charts.ranking(comparison, 2),
        charts.neighbourhood(comparison, 2),
        charts.contributions(comparison, 2, 5),
        charts.pair_curves(comparison, 2, 5),
        charts.model_errors(comparison.data),
    ]
    assert figures_in(body) == [json.loads(to_json_plotly(chart.for_browser())) for chart in expected]
    text = text_of(body)
    assert overview_sentence(comparison, 4, "average") in text
    assert f"{pair_sentence(comparison, 2, 5)} {trust_sentence(comparison, 2, 5)}" in text
    assert "These weights are saved as '<b>z</b> alone'." in text
    assert [row[:2] for row in rows_under(body, "weighed")[1:]] == [[Z, "100%"], [X, "off"]]


def test_each_nearest_comes_with_what_resampling_says():
    study = awkward_study()
    _, *rows = rows_under(body_of(get_comparison(study)), "nearest")
    assert [row[0] for row in rows] == list(study.tasks)
    for task, nearest, distance, _, interval, among, distinguishable in rows:
        expected = study.stability(task).iloc[0]
        assert (nearest, distance) == (expected.name, f"{expected.distance:.3g}")
        assert interval == f"{expected.low:.2g} to {expected.high:.2g}"
        assert among == f"{expected.among_nearest:.0%} of resamples"
        assert distinguishable == ("yes" if expected.distance > expected.noise else "no")


def test_checks_come_before_any_figure():
    study = awkward_study().weighted({X: 50}, mode="scale")
    opening = text_of(body_of(get_comparison(study)).partition("<figure>")[0])
    (check,) = study.checks
    assert f"1 check needs a look. Warning. {check.message} What to do: {check.remedy}" in opening


def test_an_updated_study_says_what_changed():
    record = get_comparison(awkward_study()).data
    same = {"left": (), "groups_before": 2, "groups_after": 2, "moves": (), "swaps": (), "same_method": True}
    updated = replace(record, changes=Changes(since="<b>May", joined=("007",), **same))
    text = text_of(body_of(Comparison(updated)))
    assert "What has changed? Since '<b>May': 1 <i>case joined" in text and "Joined: '007'." in text
    assert "What has changed?" not in body_of(Comparison(record))


def test_with_no_signal_it_says_so_over_each_finding_and_claims_no_stability():
    table = awkward_table().assign(noise=np.random.default_rng(1).normal(size=360))
    study = mt.analyze(
        table, task="id", target="noise", features=[X, Z], resamples=10, settings=mt.Settings(model="linear")
    )
    body = body_of(get_comparison(study))
    assert 'headline warning">The data show no sign that tasks differ in how they respond. No reliable signal' in body
    assert body.count("what follows may be noise") == 5
    assert not re.search(r"% of resamples|every resample", text_of(body))


def test_tasks_that_share_no_data_are_given_no_nearest():
    x = np.linspace(0, 1, 30)
    study = mt.analyze(tasks_over(a=x, b=x + 5), task="task", models=lambda X: X.x)
    body = body_of(get_comparison(study))
    assert [row[:2] for row in rows_under(body, "nearest")[1:]] == [["a", "none"], ["b", "none"]]
    assert "The study was not resampled" in body


@pytest.mark.parametrize(("most", "rows", "step"), [(6, 6, 1), (5, 2, 2)])
def test_a_large_study_is_cut_short_and_says_so(monkeypatch, most, rows, step):
    monkeypatch.setattr(display, "MOST_ROWS_PRINTED", most)
    monkeypatch.setattr(groups, "MOST_ROWS_PRINTED", most)
    monkeypatch.setattr(display, "ROWS_OF_A_LONGER_TABLE", 2)
    monkeypatch.setattr(cells, "MOST_CELLS_A_SIDE", most)
    body = body_of(get_comparison(awkward_study()), count=2)
    assert (rows_under(body, "groups")[1][1] == "3 <i>cases, named in the workbook") == (most == 5)
    assert (len(rows_under(body, "nearest")) - 1, figures_in(body)[0]["layout"]["meta"]["step"]) == (rows, step)
    assert ("first 2 of 6 rows" in body) == ("the mean over a block" in body) == (most == 5)
