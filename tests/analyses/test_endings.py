"""Who gets no forecast, because the table shows that there is no next visit."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from mtsim_core.analyses.forecasts.endings import find_endings, find_unread_code
from mtsim_core.analyses.forecasts.fan import forecast_sentence, has_fan
from mtsim_core.analyses.forecasts.records import Records
from mtsim_core.api.study import get_comparison
from mtsim_core.options import Columns, ReadOptions

PATIENTS = 40
PATIENT = np.arange(PATIENTS)
FIRST, SECOND, NOBODY = PATIENT % 4 == 0, PATIENT % 4 == 1, PATIENT < 0
LAST_YEAR = 2 + PATIENT % 7


def visits(**of_patients):
    """Yearly, with a value for each patient in each further column."""
    who, year = PATIENT.repeat(LAST_YEAR + 1), np.concatenate([np.arange(last + 1.0) for last in LAST_YEAR])
    score = who / 4 + (1 + who % 3) * year + np.random.default_rng(0).normal(0, 0.3, len(who))
    further = {name: np.asarray(values)[who] for name, values in of_patients.items()}
    return pd.DataFrame({"id": who, "year": year, "score": score, **further})


def records(table, exclude=()):
    names = tuple(map(str, PATIENT))
    data = SimpleNamespace(
        tasks=names,
        places=dict(zip(names, PATIENT, strict=True)),
        columns=Columns(task="id", targets=("score",), exclude=exclude),
        reading=ReadOptions(),
        time="year",
        feature_names=("year",),
        outcome=None,
    )
    return Records.of(data, table)


def ended(table, exclude=(), known=()):
    return np.array(find_endings(records(table, exclude), known)) != ""


def marked(first, second, rest):
    return np.select([FIRST, SECOND], [np.array(first, object), np.array(second, object)], rest).tolist()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"died": 1 * FIRST}, FIRST),
        ({"is_alive": ~FIRST}, FIRST),
        ({"death_free": marked("no", "yes", "yes")}, FIRST),
        ({"DTHFL": marked("Y", None, None)}, FIRST),
        ({"vital_status": marked("D", "U", "A")}, FIRST),
        ({"vital_status": marked("D", "LTFU", "A")}, FIRST),
        ({"death": marked(1, 2, 0)}, FIRST | SECOND),
        ({"cause_of_death": marked("Stroke", "N.A.", "N.A.")}, FIRST),
        ({"death_date": marked("2020-01-01", "-99", "-99")}, FIRST),
        ({"reason": marked("Died of small cell cancer", "Withdrew", "Not dead")}, FIRST),
        ({"date_of_death": pd.to_datetime(marked("2020-01-01", None, None))}, FIRST),
        ({"age_at_death": marked(80, np.nan, np.nan)}, FIRST),
        ({"state": marked("dead", "alive with disease", "alive")}, FIRST),
        ({"status": marked("dead", "transplant", "alive")}, FIRST | SECOND),
        ({"status": marked(2, 1, 0), "futime": LAST_YEAR + 0.5}, FIRST | SECOND),
        ({"CNSR": marked(0, 2, 1), "futime": LAST_YEAR + 0.5}, FIRST),
        ({"died": 1 * FIRST, "transplant": 1 * SECOND}, FIRST | SECOND),
        # Visits go on after the event.
        ({"event": 1 * FIRST, "event_year": LAST_YEAR - 1.5 * FIRST}, NOBODY),
        # The record starts with the transplant.
        ({"died": 1 * FIRST, "transplant": 1 * (PATIENT < 20), "futime": LAST_YEAR + 0.5}, FIRST),
        ({"mother_died": 1 * FIRST, "marital": marked("spouse deceased", "single", "married")}, NOBODY),
        ({"living_alone": 1 * FIRST, "treated": 1 * SECOND, "futime": LAST_YEAR + 0.5}, NOBODY),
        ({"status": marked("smoker", "former", "never"), "futime": LAST_YEAR + 0.5}, NOBODY),
        # Nothing says which code is the event, or whether this time is of a death.
        ({"status": marked(2, 1, 1), "days_to_death": 365 * LAST_YEAR}, NOBODY),
        ({"dead": marked(2, 1, 1)}, NOBODY),
        ({"alive_or_dead": 1 * FIRST}, NOBODY),
        ({"vital_status": 1 * ~FIRST, "futime": LAST_YEAR + 0.5}, NOBODY),
        # Names and values that only speak of death.
        ({"death_anxiety": PATIENT % 5, "better_off_dead": 1 * FIRST, "mortality_score": PATIENT % 3}, NOBODY),
        ({"cancer_survivor": 1 * FIRST, "husband_alive": 1 * FIRST, "days_alive": PATIENT % 8}, NOBODY),
        ({"graft": marked("Deceased", "Living", "Living"), "insurance_status": marked("Expired", "Paid", "")}, NOBODY),
        ({"DOD": pd.to_datetime(PATIENT, unit="D")}, NOBODY),
        ({"status": marked("smoker", "non-smoker", "non-smoker"), "futime": LAST_YEAR + 0.5}, NOBODY),
        ({"status": marked("Active", "Withdrawn", "Completed"), "futime": LAST_YEAR + 0.5}, NOBODY),
        ({"event": 1 * FIRST, "event_year": LAST_YEAR - 1.5 * FIRST, "futime": LAST_YEAR + 0.5}, NOBODY),
        # What stands for unknown, or for none.
        ({"died": marked(1, 9, 0)}, FIRST),
        ({"death_date": marked("2020-01-01", "9999-12-31", "1900-01-01")}, FIRST),
        ({"cause_of_death": marked("Stroke", "-", "n/a")}, FIRST),
        ({"death_dt": pd.to_datetime(marked("2020-01-01", None, None))}, FIRST),
        ({"liver_death": 1 * FIRST, "alive_at_5y": 1 * ~SECOND}, FIRST | SECOND),
        ({"hospital_death": 1 * FIRST, "dod": pd.to_datetime(marked("2020-01", "2021-01", None))}, FIRST | SECOND),
        ({"OS_STATUS": marked("1:DECEASED", "0:LIVING", "0:LIVING")}, FIRST),
        ({"discharge_location": marked("Expired", "Home", "Home")}, FIRST),
    ],
)
def test_records_end_where_the_table_says_so(columns, expected):
    np.testing.assert_array_equal(ended(visits(**columns)), expected)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"dead": marked(2, 1, 1)}, "dead"),
        ({"alive_or_dead": 1 * FIRST}, "alive_or_dead"),
        ({"vital_status": 1 * ~FIRST}, "vital_status"),
        ({"status": marked(2, 1, 1), "futime": LAST_YEAR + 0.5}, "status"),
        ({"Status": marked("D", "CL", "C"), "futime": LAST_YEAR + 0.5}, "Status"),
        ({"death_5y": 1 + FIRST}, "death_5y"),
        ({"died": -1 * FIRST}, "died"),
        ({"died": marked("X", None, None)}, "died"),
        ({"status": 1 + FIRST, "futime": LAST_YEAR + 0.5, "dementia_year": LAST_YEAR - 1.5 * SECOND}, "status"),
        ({"vital_status": marked("Unknown", "Lost to follow-up", "Alive")}, ""),
        ({"dead": 1 + FIRST, "event": 1 * SECOND, "futime": LAST_YEAR + 0.5}, "dead"),
        ({"died": 1 * FIRST, "vital_status": 1 + FIRST}, ""),
        ({"died": marked(9, 0, 0), "vital_status": marked("U", "A", "A")}, ""),
        ({"status": marked(2, 1, 1)}, ""),
        ({"status": marked("smoker", "former", "never"), "futime": LAST_YEAR + 0.5}, ""),
        ({"event": 1 + FIRST, "event_year": LAST_YEAR - 1.5 * FIRST}, ""),
        ({"dead": 0 * FIRST, "sex": 1 + FIRST, "vital_signs": 1 + FIRST, "survival": PATIENT / 7}, ""),
    ],
)
def test_codes_that_may_stand_for_a_death_are_noticed(columns, expected):
    own = records(visits(**columns))
    assert find_unread_code(own, find_endings(own)) == expected


def test_the_labels_of_visits_are_no_such_code():
    table = visits(futime=LAST_YEAR + 0.5)
    assert find_unread_code(records(table.assign(event="V" + table.year.astype(int).astype(str))), ("",)) == ""


def test_a_death_may_stand_in_the_last_row_alone_or_in_one_of_its_own():
    table = visits(died=FIRST)
    last = table.year == LAST_YEAR[table.id]
    np.testing.assert_array_equal(ended(table.assign(died=table.died & last)[::-1]), FIRST)
    closing = pd.DataFrame({"id": PATIENT[FIRST], "visit": "Death"})
    np.testing.assert_array_equal(ended(pd.concat([closing, visits().assign(visit="Routine")])), FIRST)


def test_a_mark_that_comes_and_goes_or_is_excluded_ends_nothing():
    assert not ended(visits().eval("death = year % 2")).any()
    assert not ended(visits(died=FIRST), exclude=("died",)).any()


def test_placed_patients_who_all_have_a_1_are_dead_only_if_the_cohort_s_1_was():
    table = visits(dead=PATIENT**0)
    assert not ended(table, known=("", "")).any()
    assert ended(table, known=("", "a death (see 'dead')")).all()


@pytest.mark.parametrize(("name", "value"), [("death", 2), ("condition", "Deceased")])
def test_a_placed_patient_s_code_is_read_as_in_the_cohort_though_the_other_codes_are_absent(name, value):
    assert ended(visits(**{name: [value] * PATIENTS}), known=("", f"a death (see '{name}')")).all()


def test_columns_that_are_blank_or_hold_dates_or_lists_hide_no_death():
    table = visits(status=2 * FIRST, futime=LAST_YEAR, nothing=np.nan * PATIENT, born=pd.to_datetime(PATIENT, unit="D"))
    np.testing.assert_array_equal(ended(table.assign(readings=[[1, 2]] * len(table))), FIRST)


def fans(study):
    data = get_comparison(study).data
    return pd.Series([has_fan(data, task) for task in range(len(data.tasks))], list(map(int, data.tasks)))


@pytest.fixture(scope="module")
def pbc(shared):
    table = pd.read_csv(shared / "clinical" / "pbc.csv")
    return mt.analyze(table, task="id", target="log_bili", features=["day"]), table


def test_in_pbc_nobody_who_died_or_had_a_transplant_gets_a_fan(pbc):
    study, table = pbc
    last, drawn = table.groupby("id").last(), fans(study)
    assert not drawn[last.status > 0].any()
    # Forecasts were tested about 2.5 years ahead, and reach twice as far.
    assert drawn[(last.status == 0) & (last.futime - last.day < 1400)].all()
    assert not drawn[last.futime - last.day > 2000].any()
    data = get_comparison(study).data
    assert forecast_sentence(data, 0) == "There is no forecast. The record ends with a death (see 'died')."
    assert "('status' is 1)" in forecast_sentence(data, 4)


def test_predict_leaves_the_dead_blank_and_refuses_them_alone(pbc):
    rows = pd.DataFrame({"id": [1, 2, 5], "day": [9000, 3500, 1600]})
    with pytest.warns(UserWarning, match="no forecast for '1', whose record ends with a death.* for '5', whose"):
        assert pbc[0].predict(rows).estimate.notna().tolist() == [False, True, False]
    with pytest.raises(mt.MtsimError, match="no forecast for '1'"):
        pbc[0].predict(rows[:1].assign(day=300))


def test_placed_patients_end_as_the_cohort_s_do(pbc, tmp_path):
    study, table = pbc
    study.save(tmp_path / "pbc.mtsim")
    placed = mt.load(tmp_path / "pbc.mtsim").place(table.query("id in (1, 2, 5)").eval("id = id + 900"))
    assert fans(placed)[[901, 902, 905]].tolist() == [False, True, False]


@pytest.mark.parametrize(("before", "expected"), [(-0.5, ~FIRST), (1.5, ~NOBODY)])
def test_a_named_outcome_ends_a_record_only_if_visits_stop_with_it(before, expected):
    table = visits(dementia=1 * FIRST, when=LAST_YEAR - before * FIRST * (PATIENT > 0))
    study = mt.analyze(table, task="id", target="score", outcome="dementia", outcome_time="when")
    np.testing.assert_array_equal(fans(study), expected)


def test_somebody_last_seen_years_before_the_table_s_last_date_gets_no_fan_but_can_be_asked_about():
    table = visits()
    days = 365 * (table.pop("year") - LAST_YEAR[table.id] - 5 * FIRST[table.id] - SECOND[table.id])
    study = mt.analyze(table.assign(date=pd.Timestamp("2020") + pd.to_timedelta(days, "D")), task="id", target="score")
    np.testing.assert_array_equal(fans(study), ~FIRST)
    assert "too long ago" in forecast_sentence(get_comparison(study).data, 0)
    found = study.predict(pd.DataFrame({"id": [0], "days since first visit": 3 * 365}))
    assert found.estimate[0] == pytest.approx(3, abs=0.7)


def test_nobody_gets_a_fan_until_it_is_said_which_code_is_the_death():
    table = visits(dead=1 + FIRST)
    study = mt.analyze(table, task="id", target="score")
    assert not fans(study).any() and "'dead' may record who has died" in forecast_sentence(
        get_comparison(study).data, 1
    )
    with pytest.warns(UserWarning, match="'dead' may record who has died"):
        assert study.predict(pd.DataFrame({"id": [1], "year": 4})).estimate[0] == pytest.approx(8.25, abs=0.7)
    assert not fans(mt.analyze(table, task="id", target="score", outcome="dead")).any()
    assert fans(mt.analyze(table, task="id", target="score", exclude=["dead"])).all()


@pytest.mark.parametrize("name", ["dead", "vital_status", "status"])
def test_the_event_of_an_outcome_with_a_time_says_who_died_among_placed_patients_too(name):
    table = visits(**{name: 2 - FIRST}, futime=LAST_YEAR + 0.5)
    study = mt.analyze(table, task="id", target="score", outcome=name, event="1", outcome_time="futime")
    placed = study.place(table.query("id < 4").eval("id = id + 40"))
    np.testing.assert_array_equal(fans(placed), np.append(~FIRST, ~FIRST[:4]))
