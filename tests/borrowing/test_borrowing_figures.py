"""The figures, sentences and tables of borrowing, on findings that are made up so that the answers are known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from plotly.io.json import to_json_plotly

import mtsim_core as mt
from mtsim_core import plots
from mtsim_core.analyses.distances.heatmap import order_tasks
from mtsim_core.api.study import get_comparison
from mtsim_core.borrowing.coefficient_charts import coefficient_matrix, learnt_matrix, shared_features, training_curves
from mtsim_core.borrowing.gain_charts import bound_chart, data_and_response, donors_chart
from mtsim_core.borrowing.result import Borrowing, BorrowingWeights
from mtsim_core.borrowing.summaries import borrowing_notes, borrowing_sentence, donors_sentence, gains_sentence
from mtsim_core.neural.model import Training
from mtsim_core.reporting import heatmap_cells as cells
from mtsim_core.reporting.registry import csv_tables
from mtsim_core.reporting.spreadsheets import workbook
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.comparison import Comparison
from support.awkward_study import ONLY_Z, awkward_study, sheets_of
from support.reports import body_of, figures_in, text_of

OWN = np.eye(6, dtype=bool)
KAPPAS = mt.Settings(kappa1=3, kappa2=1, divergence="wasserstein")


@pytest.fixture(scope="module")
def record():
    """Under the study's own kappas only the first task borrows: half its weight, from the third."""
    record, random = get_comparison(awkward_study()).data, np.random.default_rng(0)
    losses, h, far = np.where(OWN, 0.5, 2.0), *(np.triu(random.random((6, 6)), 1) for _ in range(2))
    losses[0, 2], h[0, 2], h[4, 5], far[4, 5] = 0.5, 0, np.nan, np.nan
    errors = np.array([[2, 4, 1], [1, 3, 1.5], [1, 2, 1.1], [0, 1, 0], [np.nan] * 3, [np.nan] * 3])
    evidence = np.array([3, -2.5, -1, 0, np.nan, np.nan])
    found = Borrowing(losses, h + h.T, far + far.T, (True,) * 5 + (False,), errors, evidence)
    places = random.random((6, 4, 2))
    places[0, 3] = np.nan
    training = Training(record.tasks, random.dirichlet(np.ones(6), 6), random.random((5, 3)), 2, places)
    return record.with_results(borrowing=found, training=training)


@pytest.fixture(scope="module")
def borrowing(record):
    return BorrowingWeights(record, record.settings)


def expected_under_kappas(record):
    return mt.Study(Comparison(record)).relations.coefficients(kappa1=3, kappa2=1, divergence="wasserstein")


def test_the_matrix_draws_loans_and_own_shares_on_scales_of_their_own(record):
    figure = plots.coefficients(mt.Study(Comparison(record)), kappa1=3, kappa2=1, divergence="wasserstein")
    tasks, (loans, own) = figure.layout.meta["tasks"], figure.data
    expected = expected_under_kappas(record).loc[tasks, tasks].to_numpy()
    np.testing.assert_allclose(loans.z, np.where(OWN, np.nan, expected), rtol=1e-6)
    np.testing.assert_allclose(own.z, np.where(OWN, expected, np.nan), rtol=1e-6)
    assert loans.zmax == pytest.approx(expected[~OWN].max())


def test_among_many_tasks_a_cell_is_the_mean_loan_of_a_block(borrowing, monkeypatch):
    monkeypatch.setattr(cells, "MOST_CELLS_A_SIDE", 2)
    (blocks,) = coefficient_matrix(borrowing, np.arange(6)).figure["data"]
    np.testing.assert_allclose(blocks["z"], [[0.5 / 6, 0], [0, 0]])


def test_donors_stand_beside_the_nearest(record, borrowing):
    study = mt.Study(Comparison(record))
    given, nearest = donors_chart(borrowing, Comparison(record), 0).figure["data"]
    assert given["x"] == pytest.approx([0.5, 0.5]) and given["text"][1].startswith(
        "<b>&lt;i&gt;case &lt;/script&gt; (mean"
    )
    np.testing.assert_allclose(nearest["x"], study.nearest("007").distance)


def test_pairs_follow_the_weights_and_the_divergence_and_skip_the_unmeasured(record):
    comparison, pairs = Comparison(record, ONLY_Z), tuple(side[:-1] for side in np.triu_indices(6, 1))
    (dots,) = data_and_response(BorrowingWeights(record, KAPPAS), comparison).figure["data"]
    distances = mt.Study(comparison).distances().to_numpy()
    np.testing.assert_allclose(dots["x"], record.results["borrowing"].wasserstein[pairs])
    np.testing.assert_allclose(dots["y"], (distances + distances.T)[pairs] / 2)


def test_gains_are_ratios_to_learning_alone(record):
    drawn = {trace.name: list(trace.y) for trace in plots.gains(mt.Study(Comparison(record))).data}
    assert drawn == {
        "one model of everybody": [2, 2, 3],
        "borrowing: helps": [0.5],
        "borrowing: no clear difference": [1.1],
        "borrowing: harms": [1.5],
    }


def test_the_bounds_bars_stack_up_to_what_the_coefficients_minimise(borrowing):
    stacked = sum(trace["y"] for trace in bound_chart(borrowing).figure["data"])
    np.testing.assert_allclose(stacked, [0.5 + 0.5**0.5] + [1.5] * 5)


def test_those_who_take_no_part_are_neither_the_typical_borrower_nor_a_bar(record):
    alike = Borrowing(np.ones((2, 2)), *np.zeros((2, 2, 2)), (True, True), np.ones((2, 3)), np.zeros(2))
    borrowing = BorrowingWeights(record.with_results(borrowing=alike.among(6, np.array([1, 4]))), record.settings)
    assert "would borrow 50% of its" in borrowing_sentence(borrowing)
    assert len(bound_chart(borrowing).figure["data"][0]["y"]) == 2


def test_the_networks_figures_hold_its_history_coefficients_and_rows(record):
    training, curves = record.results["training"], training_curves(record).figure["data"]
    np.testing.assert_array_equal([line["y"] for line in curves[::2]], training.history.T)
    assert [dot["x"] for dot in curves[1::2]] == [[3]] * 3
    learnt = learnt_matrix(record, np.arange(6)[::-1]).table().set_index("task")
    assert learnt.loc[record.tasks[0], record.tasks[1]] == training.coefficients[0, 1] and learnt.index[-1] == "007"
    np.testing.assert_array_equal(shared_features(record, 0).figure["data"][0]["x"], training.map[0, :3, 0])


def test_the_sentences_say_when_it_does_not_help_and_what_was_not_held_out(record, borrowing):
    assert "to <i>case 007 from <i>case </script> (50%)" in borrowing_sentence(borrowing)
    assert "helps 1 of 4 <i>cases and harms 1." in borrowing_sentence(borrowing)
    assert "would borrow nothing" in donors_sentence(borrowing, Comparison(record), 1)
    assert gains_sentence(record).endswith(
        "10% higher with borrowing, and 2.0 times as large with one model of everybody."
    )
    useless = record.with_results(borrowing=replace(record.results["borrowing"], evidence=np.zeros(6)))
    assert gains_sentence(useless).endswith("no clear sign that borrowing helps here.")
    assert borrowing_notes(record)[0].startswith("For 'http://a.invalid', the model's own loss is from rows that")


def test_the_workbook_and_the_report_follow_the_kappas(record):
    comparison = Comparison(record)
    sheets = sheets_of(workbook(StudyView(comparison, kappas=KAPPAS)))
    assert sheets["Coefficients"][0] == ["task", *record.tasks]
    np.testing.assert_allclose([row[1:] for row in sheets["Coefficients"][1:]], expected_under_kappas(record))
    assert sheets["Gains"][1] == ["007", 2, 4, 1, "helps", 3]
    body = body_of(comparison, kappas=KAPPAS)
    matrix = coefficient_matrix(BorrowingWeights(record, KAPPAS), order_tasks(comparison))
    assert json.loads(to_json_plotly(matrix.for_browser())) in figures_in(body)
    assert "κ1 = 3, κ2 = 1 and Wasserstein-1" in text_of(body) and "<i>case" not in body


@pytest.mark.parametrize("name", ["coefficients", "gains"])
def test_a_table_says_how_to_get_what_was_not_measured(name):
    with pytest.raises(mt.MtsimError, match="--borrowing"):
        csv_tables()[name].build(StudyView(get_comparison(awkward_study())))
