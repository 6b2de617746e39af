"""Simulated patients whose scores or levels decide when they are seen."""

import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from mtsim_core.api.study import get_comparison
from mtsim_core.models.mixed import Options, Rows, fit_mixed
from support.yearly_scores import YEARS, drawn, messages, study_of, table_of


def until_the_first_under(threshold, scores):
    return np.where((scores < threshold).cumsum(axis=1) > (scores < threshold), np.nan, scores)


def mean_change(study, feature):
    curves = (study.curve(task, feature) for task in study.tasks)
    return np.mean([(each.effect[-1] - each.effect[0]) / np.ptp(each.edges) for each in curves])


@pytest.mark.parametrize("seed", range(3))
def test_records_that_end_on_a_chance_low_give_no_mean_fall(seed):
    levels, noise = drawn(seed, 400)
    study = study_of(until_the_first_under(46, 50 + 3 * levels + 4 * noise))
    assert mean_change(study, "year") == pytest.approx(0, abs=0.15)
    assert get_comparison(study).data.heterogeneity.acts == (False,)


@pytest.mark.parametrize("correlation", [-0.6, 0.6])
def test_the_mean_course_is_right_where_levels_go_with_slopes(correlation):
    levels, noise = drawn(0, 1000)
    slopes = 0.6 * (correlation * levels + 0.8 * drawn(1, 1000)[0])
    scores = until_the_first_under(47, 50 + 3 * levels + slopes * YEARS + 2 * noise)
    seen = [YEARS[~np.isnan(own)] for own in scores]
    tasks = [Rows(x[:, None], y[: len(x)], np.arange(len(x)), x) for x, y in zip(seen, scores, strict=True)]
    cohort = fit_mixed(tasks, [False], Options(classes=False)).cohort
    first, last = cohort.predict(cohort.prior.means[0], YEARS[[0, -1], None])
    assert (last - first) / 6 == pytest.approx(slopes.mean(), abs=0.08)


def test_a_dose_that_is_higher_in_the_sicker_gains_no_effect():
    (levels, noise), doses = drawn(0, 400), drawn(1, 400)[1]
    table = table_of(until_the_first_under(46, 50 + 3 * levels + 4 * noise))
    table["dose"] = (doses - levels)[table.patient, table.year]
    study = mt.analyze(table, task="patient", target="score")
    assert mean_change(study, "dose") == pytest.approx(0, abs=0.2)
    assert get_comparison(study).data.heterogeneity.acts == (False, False)


@pytest.mark.parametrize("seed", range(2))
def test_healthy_controls_who_are_seen_only_twice_give_no_mean_fall(seed):
    (levels, noise), controls = drawn(seed, 400), np.arange(400)[:, None] < 200
    study = study_of(np.where(controls & (YEARS >= 2), np.nan, 50 + 6 * controls + 2 * levels + 3 * noise))
    assert mean_change(study, "year") == pytest.approx(0, abs=0.1)
    assert study.rates().estimate.mean() == pytest.approx(0, abs=0.1)


def ages(seed, patients):
    return np.random.default_rng([seed, 1]).uniform(60, 85, (patients, 1)) + YEARS


@pytest.mark.parametrize("threshold", [-np.inf, 46])
def test_an_older_generation_that_has_always_scored_lower_is_no_decline(threshold):
    (levels, noise), age = drawn(0, 300), ages(0, 300)
    table = table_of(until_the_first_under(threshold, 50 - 0.4 * (age[:, :1] - 72) + 2 * levels + 2 * noise))
    table["age"] = age[table.patient, table.pop("year")]
    study = mt.analyze(table, task="patient", target="score")
    assert study.rates().estimate.mean() == pytest.approx(0, abs=0.06)
    assert get_comparison(study).data.heterogeneity.acts == (False,)


def test_an_age_beside_the_time_does_not_give_away_when_a_record_ends():
    levels, noise = drawn(0, 120)
    table = table_of(until_the_first_under(46, 50 + 3 * levels + 3 * noise))
    table["age"] = ages(0, 120)[table.patient, table.year]
    study = mt.analyze(table, task="patient", target="score")
    assert np.ptp(study.curve(study.tasks[0], "year").effect) < 1.5
    assert study.importances.mean().to_dict() == {"year": 1, "age": 0}
    assert messages(study, "second_time").startswith("The mixed model leaves out 'age', which within each task")


@pytest.mark.parametrize("time", ["year", "age"])
def test_a_visits_number_takes_no_share_of_the_time(time):
    (levels, noise), slopes = drawn(), 0.5 * drawn(1)[0]
    table = table_of(50 + 3 * levels + slopes * YEARS + noise).rename(columns={"year": "visit"})
    times = ages(0, 100) if time == "age" else YEARS + 0.05 * drawn(2)[1] * (YEARS > 0)
    table[time] = times[table.patient, table.visit]
    study = mt.analyze(table, task="patient", target="score")
    own = np.array([np.polyfit(each.edges, each.effect, 1)[0] for each in (study.curve(t, time) for t in study.tasks)])
    assert own.std() == pytest.approx(slopes.std(), rel=0.2)
    assert {check.code for check in study.checks} == {"model_chosen", "second_time"}
    with pytest.raises(mt.MtsimError, match="'visit' does not vary within any patient except with the time"):
        study.rates("visit")


def test_levels_that_have_spread_since_a_common_onset_sharpen_the_rates():
    (levels, noise), slopes = drawn(0, 200), -1 + 0.4 * drawn(1, 200)[0]
    years = (0.6 * (ages(0, 200)[:, :1] - 60) + YEARS)[:, :5]
    table = table_of(60 + levels + slopes * years + 1.5 * noise[:, :5])
    table["year"] = years[table.patient, table.year]
    rates = mt.analyze(table, task="patient", target="score").rates().rename(int).sort_index()
    from_changes_alone = (0.4**-2 + 10 / 1.5**2) ** -0.5
    assert (rates.estimate - slopes[:, 0]).std() < 0.75 * from_changes_alone
    assert 0.84 < ((rates.low < slopes[:, 0]) & (slopes[:, 0] < rates.high)).mean() < 0.96


def test_a_typical_follow_up_has_its_true_length_where_patients_enter_at_any_time():
    levels, noise = drawn()
    table = table_of(50 + 3 * levels - YEARS + noise)
    table["time"] = 2 * ages(0, 100)[table.patient, table.pop("year")]
    assert "A typical follow-up lasts 12 units of time." in mt.analyze(table, task="patient", target="score").summary()


@pytest.mark.parametrize("seed", range(2))
def test_an_arm_that_only_scores_higher_does_not_change_otherwise_for_leaving_later(seed):
    (levels, noise), arm = drawn(seed, 1000), np.arange(1000) % 2
    table = table_of(until_the_first_under(46, 47 + 6 * arm[:, None] + 2 * levels + 3 * noise))
    study = mt.analyze(table.assign(arm=np.array(["a", "b"])[arm[table.patient]]), task="patient", target="score")
    effects = study.attribute_effects().set_index("feature")
    assert effects.estimate.to_dict() == {"year": pytest.approx(0, abs=0.12), "(level)": pytest.approx(6, abs=0.5)}
    assert effects.p_adjusted["year"] > 0.05 and not messages(study, "latent_scale")


def test_a_placed_copy_gets_the_rate_of_its_original_where_patients_enter_at_any_age(tmp_path):
    (levels, noise), age, slopes = drawn(0, 100), ages(0, 100), drawn(1, 100)[0]
    table = table_of(50 - 0.4 * age[:, :1] + 2 * levels + (0.3 * levels + 0.4 * slopes) * YEARS + noise)
    table["age"] = age[table.patient, table.pop("year")]
    mt.analyze(table, task="patient", target="score").save(tmp_path / "a.mtsim")
    copies = table[table.patient < 5].assign(patient=lambda rows: rows.patient + 100)
    rates = mt.load(tmp_path / "a.mtsim").place(copies).rates().estimate.rename(int).sort_index().to_numpy()
    assert rates[100:] == pytest.approx(rates[:5], abs=0.02)


def test_the_parkinson_cohorts_rate_is_that_within_patients_whenever_their_illness_began(shared):
    table = pd.read_csv(shared / "cohorts" / "parkinson_simulated.csv.gz")
    time, score = (table[name] - table.groupby("ID")[name].transform("mean") for name in ("TIME", "MDS3_off_total"))
    study = mt.analyze(table, task="ID", target="MDS3_off_total", features=["TIME"])
    assert study.rates().estimate.mean() == pytest.approx(time @ score / (time @ time), rel=0.1)
