"""Which value is the event, on which clock, from when a patient is at risk, and in whose group it counts."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

import mtsim_core as mt
from mtsim_core.analyses.outcomes.by_group import counted_nearest
from mtsim_core.api.study import get_comparison
from mtsim_core.cohort.splitting import split_tasks
from mtsim_core.reporting.registry import all_figures
from mtsim_core.reporting.report import report_html
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.spec import Inputs
from support.command_line import mtsim

ROLES = {"task": "id", "target": "score"}
TIMED = {**ROLES, "outcome": "status", "outcome_time": "followed"}
POOLED = mt.Settings(model="pooled")


def simulate(patients=60, entry=0.0, mean=20.0, seed=0):
    """Up to 8 visits, three months apart, which an event ends. Half of the patients worsen."""
    random = np.random.default_rng(seed)
    starts = random.uniform(0, entry, patients)
    waits = random.exponential(mean, patients)
    table = pd.DataFrame({"id": np.repeat(range(patients), 8), "since": np.tile(np.arange(0.0, 24, 3), patients)})
    table = table.assign(
        month=table.since + starts[table.id],
        status=(waits < 22)[table.id] * 1,
        followed=(starts + np.minimum(waits, 22))[table.id],
        score=table.since * (table.id % 2) + random.normal(0, 1, len(table)),
    )
    return table.query("month < followed").drop(columns="since").reset_index(drop=True)


TABLE = simulate()
PATIENTS = TABLE.groupby("id").first()


def read(table, **options):
    """The outcome as a run would read it, with no model fitted."""
    columns = Inputs(**TIMED | options).columns
    return split_tasks(table, columns, for_given_models=False, fewest_rows=lambda *_: 1).outcome


def choices(table, **options):
    with pytest.raises(mt.MtsimError) as stop:
        read(table, **options)
    return [choice.options for choice in stop.value.choices]


def test_the_pilot_has_147_events(shared, tmp_path):
    paths, out = [str(shared / "exports" / f"{name}.xpt") for name in ("adqscibc", "adtte")], str(tmp_path / "a.mtsim")
    flags = ["--task", "USUBJID", "--target", "AVAL", "--outcome", "CNSR", "--outcome-time", "AVAL (adtte)"]
    mtsim("run", *paths, *flags, "--out", out)
    study = mt.load(out)
    everybody = study.outcomes(times=[90]).iloc[-1]
    assert (everybody.tasks, everybody.events, round(everybody["survival at 90"], 2)) == (236, 147, 0.36)
    assert everybody.event == "CNSR = 0" and "147 events among 236" in report_html(StudyView(get_comparison(study)))


@pytest.mark.parametrize(
    ("name", "event", "none", "options"),
    [
        ("CNSR", 0, [1], {}),
        ("cnsr", 0, [1, 2, 3], {}),
        ("CNSR", 0, [1, 2, 3], {"event": 0}),
        ("CNSR", 0, [1, 2, 3], {"outcome_time": None}),
        ("CNSR (Time to death)", 0, [1], {}),
        ("CNSR (Progression free)", 0, [1], {}),
        ("is_censored", False, [True], {}),
        ("alive", "No", ["Yes"], {}),
        ("survived", 0, [1], {"outcome_time": None}),
        ("alive", "F", ["T"], {"outcome_time": None}),
        ("relapse_free", 0, [1], {}),
        ("alive", "No", ["Yes", "Lost to follow-up"], {}),
        ("in_remission", "No", ["Yes", "Lost to follow-up"], {"event": "No"}),
        ("died", "Yes", ["No", "Withdrew"], {}),
        ("non_cv_death", 1, [0], {}),
        ("non_fatal_mi", 1, [0], {}),
        ("non_survivor", 1, [0], {}),
        ("not_censored", 1, [0], {}),
        ("censored", "event", ["censored"], {}),
        ("alive", "Dead", ["Alive"], {}),
        ("status", "Relapse", ["No relapse", "Lost to follow-up"], {}),
        ("status", "Died", ["Discharged"], {}),
        ("status", "1:DECEASED", ["0:LIVING"], {}),
        ("status", 2, [1], {"event": 2}),
        ("status", 1, [2], {"event": 1.0, "outcome_time": None}),
        ("cens", 1, [0], {"event": 1}),
    ],
)
def test_every_coding_gives_the_same_events(name, event, none, options):
    coded = [event if status else none[id % len(none)] for id, status in zip(TABLE.id, TABLE.status, strict=True)]
    outcome = read(TABLE.drop(columns="status").assign(**{name: coded}), outcome=name, **options)
    assert outcome.values.tolist() == PATIENTS.status.tolist() and outcome.yes == str(event)


def test_with_no_time_the_outcome_of_somebody_lost_is_unknown():
    status = TABLE.status.map({0: "Alive", 1: "Dead"}).mask(TABLE.id < 10, "Lost to follow-up")
    outcome = read(TABLE.assign(status=status), outcome_time=None)
    assert_allclose(outcome.values, PATIENTS.status.mask(PATIENTS.index < 10))


@pytest.mark.parametrize("text", ["Not Reported", "not_assessed", "No data"])
def test_an_outcome_that_was_not_recorded_is_blank(text):
    status = TABLE.status.map({0: "No", 1: "Yes"}).mask(TABLE.id < 10, text)
    assert_allclose(read(TABLE.assign(status=status)).values, PATIENTS.status.mask(PATIENTS.index < 10))


@pytest.mark.parametrize(
    ("name", "values", "readings"),
    [
        ("disease_free_status", [0, 1], 2),
        ("non_union", [0, 1], 2),
        ("living_donor_graft_failure", [0, 1], 2),
        ("status", [1, 2], 2),
        ("censor", [0, 1], 2),
        ("vital_status", [0, 1], 2),
        ("dead_or_alive", [0, 1], 2),
        ("status", [0, 1, 2], 3),
        ("status", ["alive", "relapse", "transplant"], 3),
        ("status", [1, 2, 3], 6),
        ("status", ["Completed", "Withdrawn"], 2),
        ("status", ["Alive", "CV death", "Non-CV death"], 3),
        ("censored", [1, 2], 2),
    ],
)
def test_an_ambiguous_coding_stops_with_a_choice_for_each_reading(name, values, readings):
    table = TABLE.drop(columns="status").assign(**{name: np.array(values)[TABLE.id % len(values)]})
    offered = choices(table, outcome=name)
    read_as = [read(table, outcome=name, **options).values[: len(values)].tolist() for options in offered]
    assert len(set(map(tuple, read_as))) == len(offered) == readings
    for options, meanings in zip(offered, read_as, strict=True):
        events = [str(value) for value, meaning in zip(values, meanings, strict=True) if meaning == 1]
        assert events == options["event"].split(",")


@pytest.mark.parametrize("values", [["No", "Yes", "Unknown"], [0, 1, 9]])
def test_an_unknown_outcome_is_no_value_of_it(values):
    table = TABLE.drop(columns=["status", "followed"]).assign(died=np.array(values)[TABLE.id % 3])
    options = choices(table, outcome="died", outcome_time=None)[0] if 9 in values else {}
    found = mt.analyze(table, **ROLES, outcome="died", settings=POOLED, **options).outcomes().iloc[-1]
    assert (found.tasks, found.events) == (40, 20)


@pytest.mark.parametrize(
    ("name", "labels", "options", "meanings"),
    [
        ("status", {0: "Dead", 1: "Alive"}, {}, [1, 0]),
        ("status", {0: "Dead"}, {}, [1, 0]),
        ("status", {0: "Relapse", 1: "Well", 2: "Transplant"}, {"event": 0, "no_event": 1}, [1, 0, 2]),
        ("CNSR", {0: "Event", 1: "End of study", 2: "Other therapy"}, {}, [1, 0, 0]),
    ],
)
def test_value_labels_say_what_a_code_means(tmp_path, name, labels, options, meanings):
    table = TABLE.drop(columns="status").assign(**{name: TABLE.id % len(meanings)})
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels={name: labels})
    outcome = read(mt.read_table(tmp_path / "a.sav"), outcome=name, **options)
    assert outcome.values[: len(meanings)].tolist() == meanings and outcome.yes == labels[0]


def test_a_patient_is_placed_in_a_study_whose_event_was_chosen():
    study = mt.analyze(TABLE.query("id > 0"), **TIMED, event=1, no_event=0, outcome_scale=1, settings=POOLED)
    placed = study.place(TABLE.query("id == 0")[["id", "month", "score"]])
    pd.testing.assert_frame_equal(placed.outcomes(), study.outcomes())


def test_a_transplant_competes_with_death_in_pbc(shared):
    table = pd.read_csv(shared / "clinical" / "pbc.csv")[["id", "day", "log_bili", "status", "futime"]]
    roles = {"task": "id", "target": "log_bili", "outcome": "status", "outcome_time": "futime"}
    study = mt.analyze(table, **roles, event=2, within={"day": (0, 730)})
    sure = study.clusters(2) * ~get_comparison(study).data.too_few
    rows = table.groupby(table.id.astype(str)).first().assign(group=sure).query("futime > 730")
    curve, found = CumIncidenceRight(rows.futime - 730, rows.status), study.outcomes(2, times=[2500]).loc["everybody"]
    share, error = (part[1][curve.times <= 2500][-1] for part in (curve.cinc, curve.cinc_se))
    ends = share ** np.exp(np.array([-1, 1]) * stats.norm.ppf(0.975) * error / (share * np.log(share)))
    assert_allclose([found[f"{part} at 2500"] for part in ("incidence", "low", "high")], [share, *ends])
    assert (found.events, found.competing) == ((rows.status == 2).sum(), (rows.status == 1).sum())
    groups = [each for group, each in rows.groupby("group") if group]
    other = stats.logrank(*(stats.CensoredData.right_censored(each.futime, each.status != 2) for each in groups))
    assert study.outcome_test(2).p == pytest.approx(other.pvalue)
    assert study.outcome_test(2).name == "cause-specific log-rank"


def test_only_the_time_column_sets_a_landmark():
    table = TABLE.assign(sleep_time=np.random.default_rng(0).uniform(4, 11, len(TABLE)))
    study = mt.analyze(table, **TIMED, within={"sleep_time": (0, 12)}, settings=POOLED)
    assert np.isnan(study.outcome_test(2).p) and study.outcomes().events["everybody"] == PATIENTS.status.sum()
    assert read(table, within={"sleep_time": (0, 12), "month": (0, 9)}).landmark == 9
    assert read(table, periods={"sleep_time": [7]}).landmark is None


@pytest.mark.parametrize("name", ["status", "died"])
@pytest.mark.parametrize("factor", [365.25 / 12, 365.25 / 84, 1 / 12])
def test_another_unit_stops_and_one_choice_converts_it(name, factor):
    table = TABLE.assign(followed=TABLE.followed * factor).rename(columns={"status": name})
    right = [each for each in choices(table, outcome=name) if each["outcome_scale"] == pytest.approx(1 / factor, 1e-5)]
    assert_allclose(read(table, outcome=name, **right[0]).times, PATIENTS.followed, 1e-5)


def test_an_early_event_does_not_hide_another_unit():
    early = TABLE.followed.mask((TABLE.status == 1) & (TABLE.id < 10), 0.2)
    assert read(TABLE.assign(followed=early)).counted.all()
    assert {"outcome_scale": 0.0328542} in choices(TABLE.assign(followed=30.4375 * early))


@pytest.mark.parametrize("change", [{"month": TABLE.month + 70}, {"followed": TABLE.followed + 70}])
def test_another_zero_stops(change):
    with pytest.raises(mt.MtsimError, match="does not agree with the visits' 'month'"):
        read(TABLE.assign(**change))


def test_visits_may_follow_an_event_but_not_death():
    who = PATIENTS.query("status == 1 and followed > 10").index[0]
    table = TABLE.assign(followed=TABLE.followed.mask(TABLE.id == who, 2))
    assert read(table).times[who] == 2
    with pytest.raises(mt.MtsimError, match=f"visits after death for '{who}'"):
        read(table.rename(columns={"status": "died"}), outcome="died", outcome_scale=1)


def test_a_long_follow_up_runs_once_the_user_says_so():
    table = TABLE.assign(followed=TABLE.followed + 100)
    assert {"outcome_scale": 1} in choices(table)
    assert_allclose(read(table, outcome_scale=1).times, PATIENTS.followed + 100)


def test_visits_by_date():
    days = (30 * TABLE[["month", "followed"]]).round()
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE.id, "D")
    dates = {name: start + pd.to_timedelta(days[name], "D") for name in days}
    table, ends = TABLE.drop(columns="month").assign(date=dates["month"]), (30 * PATIENTS.followed).round()
    window = {"within": {"date": ("2020-01-01", "2020-12-31")}}
    assert read(table.assign(followed=dates["followed"])).durations.tolist() == ends.tolist()
    for followed in (dates["followed"], days.followed):
        outcome = read(table.assign(followed=followed), **window)
        assert_allclose(outcome.durations, ends + ends.index - 365, atol=1)
    assert {"outcome_scale": 30.4375} in choices(table, **window)


def test_a_patient_is_at_risk_from_entry():
    table = simulate(400, entry=30)
    study, rows = mt.analyze(table, **TIMED, settings=POOLED), table.groupby("id").first()
    curve, found = SurvfuncRight(rows.followed, rows.status, entry=rows.month), study.outcomes(1, times=[20]).iloc[-1]
    share, error = (part[curve.surv_times <= 20][-1] for part in (curve.surv_prob, curve.surv_prob_se))
    ends = share ** np.exp(np.array([-1, 1]) * stats.norm.ppf(0.975) * error / (share * np.log(share)))
    assert_allclose([found[f"{part} at 20"] for part in ("survival", "low", "high")], [share, *ends])
    assert ends[0] < np.exp(-1) < ends[1] < 0.6
    drawn = all_figures()["survival"].draw(StudyView(get_comparison(study), chosen_count=1)).table()
    members = rows[study.clusters(1).to_numpy() == 1]
    members = members[~get_comparison(study).data.too_few[members.index]]
    for line in drawn.query("who == 'Group 1'").iloc[1::20].itertuples():
        assert line.at_risk == ((members.month < line.time) & (line.time <= members.followed)).sum()


def test_entry_with_a_competing_event_by_hand():
    """At 3, one of two has the event. At 5 one of two has another, and at 6 one of two has the event."""
    rows = pd.DataFrame({"entry": [1, 1, 4, 5.5], "followed": [3, 5, 6, 8], "status": [1, 2, 1, 0]})
    table = rows.loc[rows.index.repeat(6)].reset_index(names="id")
    month = table.entry + (table.followed - table.entry) * (table.index % 6) / 6
    table = table.drop(columns="entry").assign(month=month, score=np.sin(table.index))
    study = mt.analyze(table, **TIMED, event=1, settings=mt.Settings(model="linear"))
    found = study.outcomes(1, times=[0.5, 2, 3, 5, 6]).loc["everybody"].filter(like="incidence")
    assert_allclose(found.tolist(), [np.nan, 0, 1 / 2, 1 / 2, 1 / 2 + 1 / 4 * 1 / 2])


def test_dementia_by_age_in_paquid(shared):
    table = pd.read_csv(shared / "cohorts" / "paquid.csv")[["ID", "MMSE", "age", "agedem", "dem"]].dropna()
    study = mt.analyze(table, task="ID", target="MMSE", outcome="dem", outcome_time="agedem")
    rows = table.groupby("ID").first().query("age < agedem")
    curve, found = SurvfuncRight(rows.agedem, rows.dem, entry=rows.age), study.outcomes(times=[90]).iloc[-1]
    assert found["survival at 90"] == pytest.approx(curve.surv_prob[curve.surv_times <= 90][-1])
    assert found.tasks == len(rows)


def test_those_seen_once_count_in_no_group():
    random, ids = np.random.default_rng(0), np.append(np.repeat(range(50), 8), range(50, 100))
    table = pd.DataFrame({"id": ids, "month": np.append(np.tile(range(8), 50), np.zeros(50))})
    died = np.append(np.arange(50) % 10 < 2, np.ones(50))
    table = table.assign(score=table.month * (ids % 2) + random.normal(0, 0.5, len(ids)), died=died[ids])
    study = mt.analyze(table, **ROLES, outcome="died")
    assert study.outcome_test()[["p", "tasks"]].tolist() == [1, 50]
    assert study.outcomes().events.to_dict() == {1: 5, 2: 5, "no group": 50, "everybody": 60}
    nearest, farther, rest = counted_nearest(get_comparison(study), 0)
    assert sorted([*nearest, *farther]) == list(range(1, 50)) and rest.tolist() == list(range(50, 100))


def test_those_set_aside_count_for_everybody_unless_a_window_rules_them_out(tmp_path):
    linear = mt.Settings(model="linear")
    mt.analyze(TABLE, **TIMED, settings=linear).save(tmp_path / "a.mtsim")
    study = mt.load(tmp_path / "a.mtsim")
    aside = PATIENTS.drop(list(map(int, study.tasks)))
    found = study.outcomes(1)[["tasks", "events"]].to_numpy().tolist()
    assert len(aside) > 10 and found[1:] == [[len(aside), aside.status.sum()], [60, PATIENTS.status.sum()]]
    half = mt.analyze(TABLE.assign(age=TABLE.id + 30), **TIMED, within={"age": (0, 59)}, settings=linear)
    assert half.outcomes(1).tasks["everybody"] == 30
