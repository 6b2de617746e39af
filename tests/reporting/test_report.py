import re

import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from mtsim_core.analyses.distances.nearness import most_alike_cell
from mtsim_core.analyses.groups import summaries as groups
from mtsim_core.analyses.updates.analysis import Changes
from mtsim_core.api.study import get_comparison
from mtsim_core.reporting import heatmap_cells as cells
from mtsim_core.reporting import tables
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.comparison import Comparison
from support.awkward_study import ONLY_Z, X, Z, awkward_study, awkward_table
from support.builders import tasks_over
from support.reports import body_of, figures_in, rows_under, text_of


def test_it_follows_the_weights_the_cut_and_the_pair_that_were_chosen():
    """On Z alone the tasks form three pairs, with slopes of 2, 0 and -2 over a range of about 1."""
    data = get_comparison(awkward_study()).data
    body = body_of(Comparison(data, ONLY_Z), count=3, order="name", task=0, other=data.task_index("=1+1"))
    assert {row[1] for row in rows_under(body, "each group?")} == {
        "007, <r>&</r>",
        "=1+1, http://a.invalid",
        "<!--<b>t</b>, </script>",
    }
    nearest = {task: other for task, other, *_ in rows_under(body, "most like")[1:]}
    assert (nearest["007"], nearest["=1+1"], nearest["</script>"]) == ("<r>&</r>", "http://a.invalid", "<!--<b>t</b>")
    heatmap, *others = figures_in(body)
    assert heatmap["layout"]["meta"]["tasks"][0] == "007" and len(others) == 10
    text = text_of(body)
    rise, fall = re.search(
        r"007's predicted \S+ rises by (\S+), while \S+ =1\+1's falls by (\S+)\. Of their", text
    ).groups()
    assert (float(rise), float(fall)) == pytest.approx((2, 2), abs=0.35)
    assert "Of their distance, 100% comes from" in text
    assert "These weights are saved as <b>z</b> alone" in text
    assert [row[:2] for row in rows_under(body, "weighed")[1:]] == [[Z, "100%"], [X, "off"]]


def test_each_task_is_listed_with_whom_its_own_page_names():
    comparison = get_comparison(study := awkward_study())
    _, *rows = rows_under(body_of(comparison), "most like")
    assert [row[0] for row in rows] == list(study.tasks)
    for task, (name, alike, distance) in enumerate(rows):
        assert alike == most_alike_cell(comparison, task)
        assert distance == f"{study.nearest(name).distance.iloc[0]:.3g}"


def test_the_intervals_of_the_task_in_detail_are_those_of_its_resamples():
    comparison = get_comparison(study := awkward_study())
    _, *rows = rows_under(body_of(comparison), "How sure are the distances")
    expected = study.stability(study.tasks[StudyView(comparison).task])
    assert [row[0] for row in rows] == expected.index.tolist()
    for (_, _, interval, noise, among), each in zip(rows, expected.itertuples(), strict=True):
        assert (interval, noise) == (f"{each.low:.2g} to {each.high:.2g}", f"{each.noise:.2g}")
        assert among == f"{each.among_nearest:.0%} of repeats"


def test_checks_come_before_any_figure():
    study = awkward_study().weighted({X: 50}, mode="scale")
    opening = text_of(body_of(get_comparison(study)).partition("<figure>")[0])
    (check,) = study.checks
    assert f"1 check needs a look. Warning. {check.message} What to do: {check.remedy}".replace("'", "") in opening


def test_an_updated_study_says_what_changed():
    record = get_comparison(awkward_study()).data
    same = {"left": (), "groups_before": 2, "groups_after": 2, "moves": (), "swaps": (), "same_method": True}
    updated = record.with_results(changes=Changes(since="<b>May", joined=("007",), **same))
    text = text_of(body_of(Comparison(updated)))
    assert "What has changed? Since <b>May: 1 <i>case joined" in text and "Joined: 007." in text
    assert "What has changed?" not in body_of(Comparison(record))


def test_with_no_signal_it_says_so_over_each_finding_and_claims_no_stability():
    table = awkward_table().assign(noise=np.random.default_rng(1).normal(size=360))
    study = mt.analyze(
        table, task="id", target="noise", features=[X, Z], resamples=10, settings=mt.Settings(model="linear")
    )
    body = body_of(get_comparison(study))
    assert 'headline warning">' in body and "<dd>No reliable signal" in body
    assert body.count("what follows may be noise") == 5
    assert not re.search(r"% of resamples|% of repeats|every repeat", text_of(body))


def test_tasks_that_share_no_data_are_given_no_nearest():
    x = np.linspace(0, 1, 30)
    study = mt.analyze(tasks_over(a=x, b=x + 5), task="task", models=lambda X: X.x)
    body = body_of(get_comparison(study))
    assert {row[0]: row[1] for row in rows_under(body, "most like")[1:]} == dict.fromkeys(
        "ab", "too little shared data"
    )
    assert "How stable the findings are has not been measured." in body


@pytest.mark.parametrize(("most", "rows", "step"), [(6, 6, 1), (5, 2, 2)])
def test_a_large_study_is_cut_short_and_says_so(monkeypatch, most, rows, step):
    monkeypatch.setattr(tables, "MOST_ROWS_PRINTED", most)
    monkeypatch.setattr(groups, "MOST_ROWS_PRINTED", most)
    monkeypatch.setattr(tables, "ROWS_OF_A_LONGER_TABLE", 2)
    monkeypatch.setattr(cells, "MOST_CELLS_A_SIDE", most)
    body = body_of(get_comparison(awkward_study()), count=2)
    assert (rows_under(body, "each group?")[0][1] == "3 <i>cases, named in the workbook") == (most == 5)
    assert (len(rows_under(body, "most like")) - 1, figures_in(body)[0]["layout"]["meta"]["step"]) == (rows, step)
    assert ("first 2 of 6 rows" in body) == ("the mean over a block" in body) == (most == 5)


def test_only_long_tables_scroll():
    table = pd.DataFrame({"task": np.arange(21).repeat(6), "x": [0.0, 1, 2, 3, 4, 5] * 21})
    models = {str(task): lambda X, slope=task: slope * X.x for task in range(21)}
    body = body_of(get_comparison(mt.analyze(table, task="task", models=models)))
    tables = re.findall(r'(<div class="rows"[^>]*>\s*)?<table.*?<tbody>(.*?)</tbody>', body, re.S)
    assert {(bool(box), rows.count("<tr>") > 20) for box, rows in tables} == {(True, True), (False, False)}
