"""Each task's rate of change, and the cohort's."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import mtsim_core as mt
from mtsim_core.analyses.forecasts.chart import course_chart
from mtsim_core.analyses.rates.chart import courses_chart
from mtsim_core.analyses.rates.cohort import cohort_rate
from mtsim_core.analyses.rates.courses import task_courses
from mtsim_core.analyses.rates.features import numeric_features
from mtsim_core.analyses.rates.sentences import course_words, rate_words
from mtsim_core.analyses.rates.slopes import curve_slopes, rates_table
from mtsim_core.analyses.rates.steps import usual_step
from mtsim_core.analyses.rates.task import rate_sentence
from mtsim_core.api.study import get_comparison
from support.builders import plane_table, planes, study_of
from support.command_line import mtsim
from support.reports import body_of, rows_under

EARLIER = Path(__file__).parents[1] / "released"


def data_of(study):
    return get_comparison(study).data


def visits(count=40, months=range(0, 25, 4)):
    return pd.DataFrame({"patient": np.arange(count).repeat(len(months)), "month": np.tile(months, count)})


def exact(table, **models):
    return mt.analyze(table, task="patient", models=models)


@pytest.fixture(scope="module")
def lines():
    random, table = np.random.default_rng(0), visits()
    levels, slopes = random.normal(50, 5, 40), random.normal(-0.5, 0.2, 40)
    return table.assign(score=levels[table.patient] + slopes[table.patient] * table.month + random.normal(0, 2, 280))


@pytest.fixture(scope="module")
def study(lines):
    once = pd.DataFrame({"patient": [40], "month": [4], "score": [50.0]})
    return mt.analyze(pd.concat([lines, once]), task="patient", target="score")


def test_straight_lines_agree_with_a_linear_mixed_model(study, lines):
    years = lines.assign(year=lines.month / 12 - 1)  # statsmodels converges only on such a scale
    fit = smf.mixedlm("score ~ year", years, groups="patient", re_formula="~year").fit()
    slopes = [(fit.params.year + own.year) / 12 for own in fit.random_effects.values()]
    assert study.rates().estimate[:40].to_numpy() == pytest.approx(slopes, abs=0.08)
    found = cohort_rate(data_of(study), 0)
    assert found.mean == pytest.approx(fit.params.year / 12, abs=0.01)
    assert (found.high - found.low) / 2 == pytest.approx(stats.t.ppf(0.95, 39) * fit.bse.year / 12, rel=0.15)
    assert found.deviation == pytest.approx(np.sqrt(fit.cov_re.year.year) / 12, rel=0.1)
    assert found.deviation > study.rates().estimate.std()


@pytest.mark.parametrize("model", ["pooled", "linear"])
def test_the_rate_over_time_is_the_whole_change_and_that_on_a_dose_is_at_one_time(model):
    """A dose that is raised with the months takes back half of the rise."""
    random, table = np.random.default_rng(0), visits(12, range(24))
    slopes, table["dose"] = random.normal(2, 0.3, 12), table.month + random.normal(0, 2, 288)
    table["score"] = slopes[table.patient] * table.month - table.dose + random.normal(0, 0.5, 288)
    both = mt.analyze(table, task="patient", target="score", settings=mt.Settings(model=model))
    both = both.place(table.query("patient == 3").assign(patient="twin"))
    assert both.rates().estimate.to_numpy() == pytest.approx([*slopes - 1, slopes[3] - 1], abs=0.15)
    assert both.rates("dose").estimate.mean() == pytest.approx(-1, abs=0.15)
    assert "allowing for" not in both.summary() and "no other feature held still" in both.summary()
    said = rate_sentence(data_of(both), 0) + course_chart(get_comparison(both), 0).guide
    assert "score rises by" in said and "allowing for" not in said and "held still" not in said


@pytest.mark.parametrize("spread", [0, 0.5])
def test_courses_that_differ_are_named_though_another_score_accounts_for_that(spread):
    random, table = np.random.default_rng(0), visits(40, range(6))
    table["other"] = random.normal(1, spread, 40)[table.patient] * table.month + random.normal(0, 0.5, 240)
    table["score"] = table.other + random.normal(0, 0.4, 240)
    study = mt.analyze(table, task="patient", target="score", features=["month", "other"])
    assert not data_of(study).heterogeneity.differing[0]
    assert ("The course of score over time differs between patients: eight in ten" in study.summary()) == bool(spread)
    assert ("no sign that patients differ in this" in body_of(get_comparison(study))) == (not spread)


def test_the_mean_rate_holds_where_those_who_start_worst_worsen_fastest_and_leave_soonest():
    random, table = np.random.default_rng(0), visits(200, range(10))
    levels = random.normal(size=200)
    slopes = 0.2 + 0.12 * levels + 0.09 * random.normal(size=200)
    table["score"] = levels[table.patient] + slopes[table.patient] * table.month + random.normal(0, 0.3, 2000)
    seen = table[table.month < np.clip(5.5 - 2.5 * levels, 2, 10)[table.patient]]
    found = cohort_rate(data_of(mt.analyze(seen, task="patient", target="score")), 0)
    assert found.mean == pytest.approx(slopes.mean(), abs=0.012)


def test_levels_that_dwarf_the_changes_leave_the_rates_as_sure(study, lines):
    table = lines.assign(score=lines.score + np.random.default_rng(1).normal(0, 5000, 40)[lines.patient])
    apart = mt.analyze(table, task="patient", target="score", settings=mt.Settings(scale="normal")).rates()
    assert apart.eval("high - low").mean() == pytest.approx(study.rates().eval("high - low").mean(), rel=0.2)


def test_one_visit_has_no_rate_and_the_others_rank_by_theirs(study):
    rates = study.rates()
    assert list(rates) == ["estimate", "low", "high", "percentile"]
    assert rates.loc["40"].isna().all()
    rates = rates.drop("40")
    assert ((rates.low < rates.estimate) & (rates.estimate < rates.high)).all()
    assert rates.percentile.to_numpy() == pytest.approx(100 * (rates.estimate.rank() - 0.5) / 40)


def test_a_placed_twin_has_its_twins_rate_and_moves_nobody(study, lines):
    placed = study.place(lines.query("patient == 3").assign(patient="twin")).rates()
    pd.testing.assert_frame_equal(placed.drop("twin"), study.rates())
    assert placed.loc["twin"][:3].to_numpy() == pytest.approx(placed.loc["3"][:3], abs=0.06)


def test_the_stored_curves_alone_give_nearly_the_same_rates_on_a_normal_scale(study, lines):
    """They lack only what a task's level says of its slope."""
    data = data_of(study)
    bare = replace(data, results={name: each for name, each in data.results.items() if name != "rates"})
    assert rates_table(bare).estimate.to_numpy() == pytest.approx(study.rates().estimate, abs=0.08, nan_ok=True)
    courses = task_courses(bare, 0)
    assert courses.seen[:40].mean(axis=1) == pytest.approx(lines.groupby("patient").score.mean(), abs=0.1)
    assert np.polyfit(courses.x, courses.seen[:40].T, 1)[0] == pytest.approx(rates_table(bare).estimate[:40], abs=0.005)


def test_the_draws_of_another_course_s_slopes_spread_as_that_course_does(study):
    """A turn of the whole change is tested against that, and the stored curves may hardly differ."""
    data, added = data_of(study), np.linspace(-5, 5, 41)
    curves = data.curves[:, 0]
    own, whole = curve_slopes(data, 0), curve_slopes(data, 0, scores=curves.effect + added[:, None] * curves.edges)
    assert (whole.draws - own.draws).mean(axis=0)[:40] == pytest.approx(added[:40])


def test_rates_reach_the_report_the_file_and_the_command_line(study, tmp_path):
    rates, rows = study.rates(), rows_under(body_of(get_comparison(study)), "Who changes fastest?")
    assert rows[1][:2] == [rates.estimate.idxmin(), f"{12 * rates.estimate.min():.1f}"]
    study.save(path := tmp_path / "lines.mtsim")
    pd.testing.assert_frame_equal(mt.load(path).rates(), rates)
    printed = pd.read_csv(io.StringIO(mtsim("export", str(path), "rates").stdout))
    assert printed.estimate.to_numpy() == pytest.approx(rates.estimate, rel=1e-4, nan_ok=True)


def test_the_picture_is_at_real_scores(study, lines):
    drawn = courses_chart(data_of(study), 0).table().query("task != '40'")
    assert drawn.groupby("value").average.first()[[0, 24]].to_numpy() == pytest.approx(
        lines.groupby("month").score.mean()[[0, 24]], abs=0.7
    )
    assert drawn.groupby("task").score.mean()["7"] == pytest.approx(lines.query("patient == 7").score.mean(), abs=0.3)


def test_counts_that_all_double_rise_fastest_where_they_are_highest():
    table, levels = visits(30), np.geomspace(5, 200, 30)
    table["score"] = np.random.default_rng(0).poisson(levels[table.patient] * 2 ** (table.month / 24))
    counts = mt.analyze(table, task="patient", target="score", settings=mt.Settings(scale="counts"))
    assert counts.rates().estimate.to_numpy() == pytest.approx(levels / 24, rel=0.3)
    assert np.ptp(np.log(curve_slopes(data_of(counts), 0).estimate)) < 0.5


def test_a_percentile_compares_over_the_same_range():
    """All speed up alike, so the one who is seen only late is steepest, and still below those who rise more."""
    table = visits(4, range(21)).query("patient > 0 or month >= 14").astype({"patient": str})
    models = {str(task): lambda X, more=more: X.month**2 + more * X.month for task, more in enumerate([0, 3, 4, 5])}
    rates = exact(table, **models).rates()
    assert rates.estimate.to_numpy() == pytest.approx([34, 23, 24, 25], rel=0.01)
    assert rates.percentile["0"] == 12.5


def test_given_models_have_exact_rates_and_no_intervals():
    given = study_of(plane_table(), planes())
    assert given.rates("v").estimate.to_numpy() == pytest.approx([2, 2, 0.5])
    assert given.rates("v")[["low", "high"]].isna().all(axis=None)
    assert given.rates("idle").percentile.tolist() == [50, 50, 50]
    with pytest.raises(mt.MtsimError, match=r"known to be the time\. Name one of 'u', 'v' and 'idle'"):
        given.rates()


def test_resamples_give_the_interval_of_least_squares():
    table = plane_table(rows=200, noise=0.5).drop(columns="idle").assign(side=["left", "right"] * 300)
    linear = mt.analyze(table, task="task", target="y", settings=mt.Settings(model="linear"), resamples=60)
    low, high = smf.ols("y ~ u + v + side", table.query("task == 'a'")).fit().conf_int(0.1).loc["u"]
    assert linear.rates("u").loc["a", ["low", "high"]].tolist() == pytest.approx([low, high], abs=0.03)
    with pytest.raises(mt.MtsimError, match="'side' is a category"):
        linear.rates("side")


def test_each_period_has_its_rate_and_a_patient_counts_once():
    random, table = np.random.default_rng(0), visits(20, range(12))
    slopes = random.normal(2, 1, 20)
    table["score"] = slopes[table.patient] * table.month + random.normal(0, 0.3, 240)
    periods = mt.analyze(table, task="patient", target="score", periods={"month": [6]})
    assert periods.rates().estimate.to_numpy() == pytest.approx(slopes.repeat(2), abs=0.25)
    found = cohort_rate(data_of(periods), 0)
    assert (found.low, found.high) == pytest.approx(
        stats.t.interval(0.9, 19, slopes.mean(), stats.sem(slopes)), abs=0.04
    )


def test_a_course_that_turns_gets_no_single_rate():
    table = visits(6, range(11)).astype({"patient": str})
    models = {str(task): lambda X, size=size: size * (5 - abs(X.month - 5)) for task, size in enumerate([1.8, 2.2] * 3)}
    data = data_of(exact(table, **models))
    assert course_words(data, cohort_rate(data, 0)).endswith(" at month 5, and then falls to 0 at month 10")
    assert cohort_rate(data, 0, [0, 2, 4]).turn.scores == pytest.approx((0, 9, 0), abs=1e-9)


def test_noise_has_no_direction_and_no_range():
    table = visits().assign(score=np.random.default_rng(0).normal(size=280))
    sentence = mt.analyze(table, task="patient", target="score").summary()
    assert "no clear rise or fall over time" in sentence
    assert "in ten" not in sentence


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("day", range(10), "1.0 a day"),
        ("day", range(0, 2000, 200), "365 a year"),
        ("week", range(10), "4.3 a month"),
        ("date", pd.date_range("2020", periods=10, freq="180D"), "365 a year"),
        ("age", range(60, 70), "1.0 a year"),
        ("age", range(10), "9.0 over a typical follow-up"),
        ("dose", range(10), "1.0 when dose is 1 higher"),
        ("Time", range(150, 300, 15), "140 over a typical follow-up"),
    ],
)
def test_a_rate_is_worded_in_a_unit_that_people_use(name, values, words):
    table = pd.DataFrame({"patient": ["a"] * 10 + ["b"] * 10, name: [*values] * 2, "y": np.arange(20.0)})
    data = data_of(mt.analyze(table, task="patient", target="y", settings=mt.Settings(model="linear")))
    assert rate_words(data, 0, -1) == f"falls by {words}"


@pytest.mark.parametrize(
    "path", [*sorted(EARLIER.glob("studies-2/*.mtsim")), EARLIER / "study-1.mtsim"], ids=lambda path: path.stem
)
def test_an_earlier_study_has_rates_within_the_slopes_of_its_curves(path):
    data = data_of(earlier := mt.load(path))
    for feature in numeric_features(data):
        curves, rates = data.curves[:, feature], earlier.rates(data.feature_names[feature]).estimate.to_numpy()
        slopes, told = np.diff(curves.effect) / np.diff(curves.edges), ~np.isnan(rates)
        assert told.any() and usual_step(data, feature).size > 0
        assert (np.fmin.reduce(slopes, axis=1) - 1e-9 <= rates)[told].all()
        assert (rates <= np.fmax.reduce(slopes, axis=1) + 1e-9)[told].all()


def test_the_sleep_study_and_theophylline(shared):
    sleep = mt.analyze(shared / "clinical" / "sleep.csv", task="Subject", target="Reaction")
    found = cohort_rate(data_of(sleep), 0)
    assert found.low < 10.47 < found.high
    assert found.mean == pytest.approx(10.47, rel=0.1)
    drug = data_of(mt.analyze(shared / "clinical" / "theophylline.csv", task="Subject", target="conc"))
    turn = cohort_rate(drug, drug.feature_index("Time")).turn
    assert turn.peak and 1 < turn.x[1] < 3
