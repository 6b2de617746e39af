"""The course that is drawn through a patient's visits, and the words and the number beside it."""

import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from mtsim_app.views.study.address import make_state, read_address
from mtsim_app.views.study.task_list import columns
from mtsim_core.analyses.distances.sentences import pair_sentence
from mtsim_core.analyses.forecasts.chart import course_chart
from mtsim_core.analyses.rates.cohort import cohort_rate
from mtsim_core.analyses.rates.own_levels import OwnLevels
from mtsim_core.analyses.rates.sentences import target_words
from mtsim_core.analyses.rates.slopes import task_rates
from mtsim_core.analyses.rates.task import rate_sentence, visits_sentence
from mtsim_core.analyses.rates.total import placed_under
from mtsim_core.analyses.rates.visits import fitted_visits
from mtsim_core.api.study import get_comparison
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.completion import complete
from mtsim_core.study.run import run_study
from mtsim_core.study.spec import Inputs
from mtsim_core.study.visits import Visits

MONTHS = np.arange(0, 24, 2.0)


def simulated_visits():
    """Noise that carries over for half a year, and a dose that is raised with the months."""
    random, count = np.random.default_rng(0), 50
    lasting = np.exp(-np.abs(MONTHS - MONTHS[:, None]) / 6)
    noise = random.multivariate_normal(0 * MONTHS, 4 * lasting + 0.25 * np.eye(len(MONTHS)), count)
    dose = MONTHS + random.normal(0, 2, noise.shape)
    score = random.normal(50, 5, (count, 1)) + random.normal(0.8, 0.5, (count, 1)) * MONTHS - 0.3 * dose + noise
    table = pd.DataFrame({"patient": np.arange(count).repeat(len(MONTHS)), "month": np.tile(MONTHS, count)})
    return table.assign(dose=dose.ravel(), score=score.ravel()).query("patient >= 5 or month < 4")


def run_on(table):
    inputs = Inputs(task="patient", target="score", settings=mt.Settings(model="pooled", scale="normal"))
    return run_study(complete(table, inputs)[0], inputs)


@pytest.fixture(scope="module")
def run():
    return run_on(simulated_visits())


def test_the_line_is_the_trend_on_time_alone_with_the_noise_that_carries_over(run):
    cohort, visits = run.data.result(OwnLevels).total, fitted_visits(run)
    noise, fit = cohort.noise, placed_under(cohort, run.data, run.cohort.tasks, 0)
    assert noise.serial > noise.independent
    for task in (0, 7, 49):
        x, y, fitted = visits.of(task).T
        trend = cohort.predict(fit.posterior.coefficients[task], np.c_[x, x + np.nan])
        serial = noise.serial * np.exp(-np.abs(x - x[:, None]) / noise.range)
        lasting = serial @ np.linalg.solve(serial + (noise.total - noise.serial) * np.eye(len(x)), y - trend)
        assert fitted == pytest.approx(trend + lasting, abs=1e-6)


@pytest.mark.parametrize("with_rows", [True, False])
def test_the_line_runs_into_the_forecast_with_no_step(run, with_rows):
    visits, comparison = fitted_visits(run) if with_rows else None, Comparison(run.data)
    for task in range(5, 25):
        chart = course_chart(comparison, task, visits=visits)
        line, ahead = (
            next(trace for trace in chart.figure["data"] if trace.get("name") == name)
            for name in ("Fitted course", "Forecast")
        )
        assert (line["x"][-1], line["y"][-1]) == pytest.approx((ahead["x"][0], ahead["y"][0]))
        if with_rows:  # joining the two hardly moves the line
            assert chart.table().fitted.dropna().to_numpy() == pytest.approx(visits.of(task)[:, 2], abs=0.3)


def test_without_rows_the_line_has_the_patient_s_mean_beside_it_on_an_axis_that_is_not_tight(run):
    figure = course_chart(Comparison(run.data), 0).figure
    mean = next(trace["y"] for trace in figure["data"] if trace.get("name") == "Own mean")
    assert mean == pytest.approx(simulated_visits().query("patient == 0").score.mean())
    assert np.ptp(figure["layout"]["yaxis"]["autorangeoptions"]["include"]) == pytest.approx(run.data.scale)


def test_the_list_gives_a_number_only_where_the_sentence_gives_that_number(run):
    data, kinds = run.data, set()
    cell = columns(make_state(data, read_address("view=task", data)))["rate1"].cell
    for task in range(len(data.tasks)):
        shown = cell(task)
        words = {"+": f"rises by {shown[1:]} a", "-": f"falls by {shown[1:]} a", "n": "no clear rise or fall"}
        assert words.get(shown[0], f"{shown[:5]} from") in rate_sentence(data, task)
        kinds.add(shown[0])
    assert {"+", "n"} <= kinds


def test_visits_that_say_otherwise_than_the_rate_are_owned_up_to(run):
    rate = task_rates(run.data, 0).estimate[7]
    agreeing, against = (Visits(0, np.c_[7 + 0 * MONTHS, MONTHS, slope * MONTHS, MONTHS]) for slope in (rate, -3))
    assert visits_sentence(run.data, 7, agreeing) == ""
    assert "the visits alone falls by 36.0 a year, but" in visits_sentence(run.data, 7, against)


def test_a_mistyped_score_is_drawn_but_neither_followed_nor_given_a_slope():
    table = simulated_visits()
    run = run_on(table.assign(score=table.score.mask((table.patient == 7) & (table.month == 16), 5800)))
    visits = fitted_visits(run)
    _, measured, fitted = visits.of(7).T
    assert measured.max() == 5800 and fitted.max() <= table.score.max()
    assert visits_sentence(run.data, 7, visits) == ""


def test_a_mistyped_time_gives_no_rate_and_leaves_the_cohort_s():
    table = simulated_visits()
    data = run_on(table.assign(month=table.month.mask((table.patient == 7) & (table.month == 16), 1600))).data
    assert np.flatnonzero(np.isnan(task_rates(data, 0).estimate)).tolist() == [7] and rate_sentence(data, 7) == ""
    assert cohort_rate(data, 0).mean == pytest.approx(0.8 - 0.3, abs=0.2)


def test_a_pair_is_said_to_hold_still_what_the_rates_do_not(run):
    assert "with the other features held still (so not the whole change)" in pair_sentence(Comparison(run.data), 7, 8)


def test_a_course_that_goes_up_and_down_is_not_given_one_rate():
    table = pd.DataFrame({"patient": np.repeat(["a", "b"], 21), "day": [*range(21)] * 2})
    models = {"a": lambda X: 20 - abs(X.day - 10), "b": lambda X: 3.0 * X.day}
    falls = np.append(20 - abs(np.arange(21) - 10), 3 * np.arange(21))
    data = get_comparison(mt.analyze(table.assign(falls=falls), task="patient", target="falls", models=models)).data
    assert target_words(data) == "the number of falls"
    assert rate_sentence(data, 0).endswith("rises from 10.0 to 20.0 at day 10, and then falls to 10.0 at day 20.")
    assert "rises by 21.0 a week" in rate_sentence(data, 1)
