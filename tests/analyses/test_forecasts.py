"""Forecasts of the next visit, and the test of them on hidden visits."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mtsim_core as mt
from benchmarks.cohorts.simulated import simulate_mostly_zero
from benchmarks.forecasts import cut, forecast, rmse
from mtsim_app.cli import main
from mtsim_core.analyses.forecasts import backtest
from mtsim_core.analyses.forecasts.fan import fan, forecast_sentence, has_fan
from mtsim_core.analyses.forecasts.result import Forecaster
from mtsim_core.analyses.forecasts.states import covariance_within, find_states, forecast_latent
from mtsim_core.api.study import get_comparison
from mtsim_core.io.reshaping.visit_time import with_new_labels
from mtsim_core.models.mixed import Options, Rows, fit_mixed
from mtsim_core.models.mixed.posterior import Prior
from mtsim_core.models.mixed.scales import Counts

FEW_TO_TEST_ON = pytest.mark.filterwarnings("ignore:On hidden visits")


def simulated(patients=60, visits=7, seed=0):
    """Own levels and slopes, a dose, and noise that carries over."""
    random = np.random.default_rng(seed)
    years, noise = random.uniform(0.6, 1.4, (patients, visits)).cumsum(axis=1), random.normal(size=(patients, visits))
    for visit in range(1, visits):
        noise[:, visit] = 0.6 * noise[:, visit - 1] + 0.8 * noise[:, visit]
    dose = random.normal(size=years.shape)
    score = random.normal(20, 3, (patients, 1)) + random.normal(1.5, 1, (patients, 1)) * years + dose + noise
    columns = {"year": years, "dose": dose, "score": score}
    return pd.DataFrame({"id": np.arange(patients).repeat(visits), **{k: v.ravel() for k, v in columns.items()}})


def analysed(table, **keywords):
    return mt.analyze(table, task="id", target="score", **keywords)


def fitted(table):
    own = (rows for _, rows in table.groupby("id"))
    tasks = [Rows(g[["year"]].to_numpy(), g.score.to_numpy(), np.arange(len(g)), g.year.to_numpy()) for g in own]
    return fit_mixed(tasks, [False], Options(classes=False, scale="normal"))


@pytest.fixture(scope="module")
def cohort():
    table = simulated(200)
    later = table.groupby("id").tail(1)
    seen = table.drop(later.index)
    return analysed(seen), seen, later


def test_a_stored_state_gives_the_forecast_of_a_gaussian_process_on_the_rows():
    table = simulated().eval("score = score - dose")
    fit, own = fitted(table), table.query("id == 3")
    cohort, noise = fit.cohort, fit.cohort.noise
    assert noise.serial > 0
    times = np.append(own.year, own.year.max() + 0.4)
    assert times[-1] < table.year.max()
    z, gaps = cohort.basis(times[:, None]), np.abs(times - times[:, None])
    joint = noise.serial * np.exp(-gaps / noise.range) + (noise.total - noise.serial) * np.eye(len(times))
    joint, prior = fit.estimate.noises[3] * joint + z @ cohort.prior.covariance @ z.T, z @ cohort.prior.means[0]
    weights = np.linalg.solve(joint[:-1, :-1], joint[:-1, -1])

    states = find_states(cohort, fit.design, fit.posterior, 0).take(np.array([3]))
    found = forecast_latent(cohort, states, covariance_within(fit.design), times[-1:, None], 0, 0)
    assert found.mean[0] == pytest.approx(prior[-1] + weights @ (cohort.scale.guess(own.score) - prior[:-1]), abs=1e-5)
    assert found.variance[0] == pytest.approx(joint[-1, -1] - weights @ joint[:-1, -1], rel=1e-4)


def test_visits_that_the_study_never_saw_are_forecast_as_the_backtest_says(cohort):
    study, _, later = cohort
    found, tested = study.predict(later), study.backtest()
    assert list(tested.index) == ["mtsim", "last value", "cohort"]
    assert tested.rmse.is_monotonic_increasing
    assert np.sqrt(((found.estimate - later.score) ** 2).mean()) == pytest.approx(tested.rmse["mtsim"], rel=0.2)
    assert 0.84 < later.score.between(found.low, found.high).mean() < 0.96
    assert (found.rmse == tested.rmse["mtsim"]).all()


def test_the_last_value_is_that_of_the_visit_before(cohort):
    study, seen, _ = cohort
    steps = seen.groupby("id").score.diff()[seen.groupby("id").tail(1).index]
    assert study.backtest().rmse["last value"] == pytest.approx(np.sqrt((steps**2).mean()))


def test_a_hidden_visit_shapes_neither_its_own_forecast_nor_its_interval(monkeypatch):
    fit, found = fitted(simulated()), []
    monkeypatch.setattr(backtest.Accuracy, "of", lambda y, forecasts: found.append(forecasts))
    backtest.run_backtest([fit], 0)
    y = fit.design.rows.y.copy()
    y[6] += 30
    sites = replace(fit.design.sites, values=fit.cohort.scale.guess(y))
    design = replace(fit.design, rows=replace(fit.design.rows, y=y), sites=sites)
    backtest.run_backtest([replace(fit, design=design)], 0)
    np.testing.assert_allclose(found[0][:, 0], found[3][:, 0], atol=1e-4)
    assert np.abs(found[0][:, 1] - found[3][:, 1]).max() > 1e-3


def test_nothing_is_corrected_where_all_hidden_visits_lie_beyond_the_others():
    table = simulated(30)
    test = backtest.run_backtest([fitted(table.assign(year=table.index % 7 * 1.0))], 0)
    assert not test.calibrations[0].correction.any()


@pytest.mark.parametrize("seed", range(3))
def test_the_course_goes_on_straight_where_only_hidden_visits_lie_between_the_last_knots(seed):
    """An early bend leaves the cohort's curve hardly smoothed, as a registry's many patients do."""
    random = np.random.default_rng(seed)
    year = (np.arange(3) * 3 + random.uniform(0, 3, (100, 3))).ravel()
    score = random.normal(20, 3, 100).repeat(3) + year + np.sin(3 * year) * (year < 3) + random.normal(0, 0.1, 300)
    test = backtest.run_backtest([fitted(pd.DataFrame({"id": np.arange(300) // 3, "year": year, "score": score}))], 0)
    assert test.mtsim.rmse < test.last_value.rmse / 2


def test_a_correction_from_shortened_records_does_not_spoil_the_next_visit(shared):
    """Without their last visits, PBC's first three years hardly show that slopes differ. With them they do."""
    columns = "id", "day", "log_bili"
    found = forecast(*cut(pd.read_csv(shared / "clinical" / "pbc.csv"), *columns[:2], 0.6), *columns)
    assert rmse(found.mtsim) < 1.05 * rmse(found["last value"])
    assert found.held.mean() > 0.86


def test_a_fall_at_the_hidden_visit_that_the_whole_fit_has_learnt_is_not_added_again(shared):
    """Paquid's IST falls steeply into the third visit, and then flattens."""
    table = pd.read_csv(shared / "cohorts" / "paquid.csv").dropna(subset="IST")
    found = forecast(*cut(table, "ID", "age", 0.55), "ID", "age", "IST")
    assert rmse(found.mtsim) < rmse(found["last value"])


def test_a_score_that_changes_in_nobody_is_forecast_to_stay():
    test = backtest.run_backtest([fitted(simulated(20).eval("score = id / 7"))], 0)
    assert test.mtsim.rmse < 1e-3


def test_where_most_stay_at_zero_the_others_intervals_fit_their_own_errors():
    cohort = simulate_mostly_zero(0, patients=300)
    later = cohort.table.groupby("patient").tail(1)
    study = mt.analyze(cohort.table.drop(later.index), task="patient", target="score")
    rising = later[cohort.groups == 1]
    found = study.predict(rising[["patient", "month"]])
    assert rising.score.between(found.low, found.high).mean() >= 0.8
    assert (found.high - found.low).mean() < 1.5 * 2 * 1.645 * rmse(found.estimate - rising.score)
    assert study.predict(later.loc[cohort.groups == 0, ["patient", "month"]]).high.max() < 2


def test_the_few_who_first_move_at_the_hidden_visit_do_not_widen_everybody_s_interval():
    random, months = np.random.default_rng(0), np.arange(7.0)
    onsets = np.where(np.arange(200) < 30, np.arange(200) % 6, 9)[:, None]
    scores = (4 * (months - onsets) + random.normal(size=(200, 7))).round().clip(0) * (months > onsets)
    study = analysed(
        pd.DataFrame({"id": np.arange(200).repeat(7), "month": np.tile(months, 200), "score": scores.ravel()})
    )
    assert study.predict(pd.DataFrame({"id": range(30, 200), "month": 7})).high.mean() < 6  # one in 35 rose, to about 4
    assert study.backtest().coverage["mtsim"] >= 0.9


def test_the_cohort_s_mean_count_allows_for_levels_that_go_with_slopes():
    cohort, covariance = fitted(simulated(20)).cohort, np.zeros((7, 7))
    covariance[:2, :2] = [[1, 0.4], [0.4, 0.25]]
    prior = Prior(np.ones(1), np.zeros((1, 7)), covariance, 0.0)
    cohort, year = replace(cohort, scale=Counts(2.0), prior=prior, intercepts=None), np.array([[6.0]])
    line = cohort.basis(year)[0, 1]
    expected = 2 * np.exp((1 + 0.8 * line + 0.25 * line**2) / 2)
    assert backtest._cohort_scores(cohort, year, 0)[0] == pytest.approx(expected, rel=1e-3)


def test_a_score_that_moves_with_the_target_does_not_flatten_a_forecast_from_the_time_alone():
    table = simulated(40).eval("other = score + 2 * dose").drop(columns="dose")
    rows = table.groupby("id").tail(1)[["id", "year"]].eval("year = year + 1")
    beside, alone = (analysed(table, features=names).predict(rows) for names in (["year", "other"], ["year"]))
    pd.testing.assert_frame_equal(beside, alone)


def test_a_feature_that_is_left_out_widens_the_interval(cohort):
    study, _, later = cohort
    known, unknown = study.predict(later.assign(dose=0.0)), study.predict(later[["id", "year"]])
    assert (unknown.high - unknown.low > known.high - known.low).all()
    assert (unknown.rmse == study.backtest(time_alone=True).rmse["mtsim"]).all()
    assert (study.predict(later.assign(dose=1.0)).estimate - known.estimate).mean() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("scale", "score", "bounds"),
    [
        ("bounded", lambda y: y.round().clip(upper=30), (-np.inf, 30)),
        ("normal", lambda y: (50 - y).clip(lower=0), (0, np.inf)),
        ("grades", lambda y: np.digitize(y, [20, 25, 30]), (0, 3)),
        ("counts", lambda y: np.random.default_rng(0).poisson(np.exp(y / 8 - 3)), (0, np.inf)),
    ],
)
def test_forecasts_keep_to_the_scale(scale, score, bounds):
    table = simulated(50).pipe(lambda rows: rows.assign(score=score(rows.score)))
    study = analysed(table, settings=mt.Settings(scale=scale))
    data = get_comparison(study).data
    estimate, low, high = np.hstack([fan(data, task)[1] for task in range(50)])
    assert ((bounds[0] <= low) & (low <= estimate) & (estimate <= high) & (high <= bounds[1])).all()
    assert study.backtest().coverage["mtsim"] >= 0.84


def test_a_placed_twin_has_the_same_forecast_from_a_file_and_the_command_line(cohort, tmp_path):
    study, seen, later = cohort
    study.save(tmp_path / "study.mtsim")
    placed = mt.load(tmp_path / "study.mtsim").place(seen.query("id == 7").assign(id=900))
    placed.save(tmp_path / "placed.mtsim")
    pd.concat([later.query("id == 7")] * 2).assign(id=[7, 900]).to_csv(tmp_path / "next.csv", index=False)
    ran = CliRunner().invoke(main, ["predict", str(tmp_path / "placed.mtsim"), str(tmp_path / "next.csv")])
    old, new = pd.read_csv(io.StringIO(ran.stdout))[["estimate", "low", "high"]].to_numpy()
    np.testing.assert_allclose(old, study.predict(later.query("id == 7"))[["estimate", "low", "high"]].iloc[0], 1e-5)
    np.testing.assert_allclose(new, old, atol=0.1)
    assert "the last visit of 200 patients was hidden" in ran.stderr


def test_no_time_of_a_visit_is_stored(cohort):
    study, seen, _ = cohort
    origins = Forecaster.of(get_comparison(study).data).states.origins
    later_by = origins - seen.groupby("id").year.max()
    assert later_by.between(0, 0.05, "neither").all()


def test_a_visit_sooner_than_any_that_was_tested_is_hardly_surer(cohort):
    study, seen, _ = cohort
    last = seen.groupby("id").tail(1)
    soon, tested = (study.predict(last.assign(year=last.year + gap)).eval("high - low") for gap in (0.05, 0.6))
    assert (soon > 0.85 * tested).all()


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ({"id": ["nobody"], "year": 7}, "no patient 'nobody'"),
        ({"id": [3], "year": 30}, "'year' is 30 for patient 3, which is too far"),
        ({"id": [3], "year": -30}, "'year' is -30 for patient 3, which is too far"),
        ({"id": [3], "dose": 1}, "needs its 'year'"),
        ({"year": [7], "dose": 1}, "needs its 'id'"),
        ({"id": [3], "year": 7, "dose": 500}, "'dose' is 500, far outside"),
    ],
)
def test_rows_that_cannot_be_forecast_are_refused_by_name(cohort, rows, words):
    with pytest.raises(mt.MtsimError, match=words):
        cohort[0].predict(pd.DataFrame(rows))


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"settings": mt.Settings(model="linear")}, "need the mixed model"),
        ({"features": ["dose"]}, "a time column that is also a feature"),
        ({}, "needs 12 patients with 3 visits"),
    ],
)
def test_other_studies_say_what_they_would_need(keywords, words):
    with pytest.raises(mt.MtsimError, match=words):
        analysed(simulated(4, 25), **keywords).backtest()


def test_there_is_no_fan_where_the_last_value_does_better():
    table = simulated(20).assign(year=lambda rows: rows.index % 7)
    table.loc[table.year == 6, "score"] = table.score[table.year == 5].to_numpy() + 0.01
    study = analysed(table)
    data = get_comparison(study).data
    assert not has_fan(data, 0)
    assert "no better than the last value" in forecast_sentence(data, 0)
    with pytest.warns(UserWarning, match="no better than each patient's last value"):
        study.predict(pd.DataFrame({"id": [0], "year": 7}))


@FEW_TO_TEST_ON
def test_dates_are_not_counted_from_the_row_to_forecast():
    table = simulated(15)
    dates = pd.Timestamp("2010-01-01") + pd.to_timedelta((365 * table.year + 200 * table.id).round(), unit="D")
    study = analysed(table.drop(columns="year").assign(date=dates))
    row = pd.DataFrame({"id": [0], "date": dates[6] + pd.Timedelta(days=300)})
    with pytest.raises(mt.MtsimError, match="a column 'days since first visit'"):
        study.predict(row)
    found = study.predict(row.assign(**{"days since first visit": 2400}))
    assert found["days since first visit"].tolist() == [2400]


@FEW_TO_TEST_ON
@pytest.mark.parametrize(("label", "weeks"), [("Month 6", 6 * 365.25 / 12 / 7), ("Day 182", 26), ("Week 20", 20)])
def test_a_new_visit_label_is_read_in_the_study_s_unit(label, weeks):
    labels = ["Baseline", *(f"Week {week}" for week in range(4, 25, 4))]
    study = analysed(simulated(15).drop(columns="year").assign(visit=labels * 15))
    assert study.predict(pd.DataFrame({"id": [0], "visit": label}))["visit time"][0] == pytest.approx(weeks)


def test_a_new_visit_label_is_refused_where_the_study_s_times_do_not_follow_from_its_labels():
    with pytest.raises(mt.MtsimError, match="no visit 'V4'"):
        with_new_labels({"V1": 0, "V2": 3, "V3": 12}, ["V3", "V4"])


def test_a_probability_is_not_given_the_interval_of_its_class():
    table = simulated(30).pipe(lambda rows: rows.assign(score=np.where(rows.score > 26, "yes", "no")))
    words = forecast_sentence(get_comparison(analysed(table, settings=mt.Settings(model="pooled"))).data, 0)
    assert "If there is a visit " in words and "is expected at about" in words
    assert "probably from" not in words


def test_no_forecast_is_made_from_a_winsorised_score():
    table = simulated()
    table.loc[[26, 27], "score"] += 300
    study = analysed(table)
    data = get_comparison(study).data
    assert ["is expected at" in forecast_sentence(data, task) for task in (2, 3)] == [True, False]
    with pytest.raises(mt.MtsimError, match="'score' for '3' lies far from nearly all others"):
        study.predict(pd.DataFrame({"id": [2, 3], "year": 8}))


@pytest.mark.parametrize("slip", [10, 100])
def test_one_mistyped_last_time_does_not_spoil_a_small_cohort_s_forecasts(slip):
    table = simulated(15, 8).eval("score = score - dose + 2 * year").drop(columns="dose")
    later = table.groupby("id").tail(1)
    study = analysed(table.assign(year=table.year + slip * (table.index == 6)).drop(later.index))
    data = get_comparison(study).data
    assert study.backtest().tasks["mtsim"] == 14 and Forecaster.of(data).backtest.ahead < 1.4
    assert [has_fan(data, task) for task in range(15)] == [slip < 100] + [True] * 14
    assert rmse(study.predict(later[1:]).estimate - later.score[1:]) < 1.5  # the noise that is new at a visit is 0.8
