"""A study's one time column, and the rows that make one visit."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mtsim_core as mt
from mtsim_core.api.study import get_comparison
from mtsim_core.cohort.encoding import labelled
from mtsim_core.cohort.splitting import split_tasks
from mtsim_core.cohort.time_column import find_time, find_visit
from mtsim_core.io.cells import with_types
from mtsim_core.options import Columns

ROLES = {"task": "patient", "target": "score"}
POOLED = {**ROLES, "settings": mt.Settings(model="pooled")}
START = pd.Timestamp("2024-01-01 09:00")


def visits(seed=0, patients=20, repeats=1):
    """Patients with 8 visits, who all respond alike. `minutes` have passed since the visit began."""
    random, count = np.random.default_rng(seed), 8 * patients
    dose = random.normal(size=count)
    day = 30 * np.tile(np.arange(8), patients) + random.integers(0, 8, count)
    table = pd.DataFrame({"patient": np.arange(count) // 8, "day": day, "dose": dose})
    table = table.assign(score=dose + random.normal(size=count)).loc[np.arange(count).repeat(repeats)]
    table["score"] += random.normal(0, 0.3, len(table))
    return table.reset_index(drop=True)


def split(table, task="patient", target="score", given=False, **columns):
    return split_tasks(
        with_types(table, [task]), Columns(task=task, targets=(target,), **columns), for_given_models=given
    )


def minutes(table):
    return 4 * table.groupby(["patient", "day"]).cumcount()


WAYS = {
    "day": lambda t: t.day,
    "visit": lambda t: t.day // 30 + 1,
    "VISCODE": lambda t: "V" + (t.day // 30).astype(str),
    "when": lambda t: "Month " + (t.day // 30).astype(str),
    "date": lambda t: START.normalize() + pd.to_timedelta(t.day, "D"),
    "recorded": lambda t: START + pd.to_timedelta(t.day * 1440 + minutes(t), "min"),
    "timestamp": lambda t: (START + pd.to_timedelta(t.day * 1440 + minutes(t), "min")).astype(str),
    "test_time": lambda t: t.day + minutes(t) / 1440,
    "years_since_onset": lambda t: t.patient + (t.day + minutes(t) / 1440) / 365,
}


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("name", WAYS)
def test_the_rows_of_a_visit_are_one_block_however_the_visit_is_written(name, given):
    table = visits(repeats=3)
    table = table.drop(columns="day").assign(**{name: WAYS[name](table)}).sample(frac=1, random_state=0)
    cohort = split(table, given=given, features=("dose",))
    assert cohort.schema.columns.block == name
    for task in cohort.tasks:
        assert (
            pd.Series(task.values[:, 0]).groupby(task.blocks).agg(["size", "nunique"]).values.tolist() == [[3, 1]] * 8
        )


def test_repeats_do_not_make_tasks_differ_and_the_time_stays_a_feature(tmp_path):
    studies = [mt.analyze(visits(seed, repeats=3), **POOLED) for seed in range(6)]
    assert sum(any(get_comparison(study).data.heterogeneity.differs) for study in studies) <= 1
    studies[0].save(tmp_path / "a.mtsim")
    data = get_comparison(mt.load(tmp_path / "a.mtsim")).data
    assert (data.time, data.columns.block, data.feature_names) == ("day", "day", ("day", "dose"))
    assert_frame_equal(studies[0].distances(), mt.analyze(visits(0, repeats=3), block="day", **POOLED).distances())


def test_slopes_that_do_differ_are_found_among_repeats():
    table = visits(patients=40, repeats=3)
    table["score"] += table.dose * np.random.default_rng(5).normal(0, 0.7, 40)[table.patient]
    assert get_comparison(mt.analyze(table, **POOLED)).data.heterogeneity.differs == (False, True)


def test_a_model_of_each_task_is_tested_on_visits_that_it_has_not_seen():
    table = visits(patients=3, repeats=4).assign(score=lambda t: t.score - t.dose)
    assert mt.analyze(table, **ROLES, settings=mt.Settings(model="forest")).losses.r2.max() < 0.3


def test_one_row_a_visit_gets_no_blocks():
    table, random = visits(), np.random.default_rng(1)
    hours = np.arange(200) + 9000 * (np.arange(200) >= 100)
    series = pd.DataFrame({"patient": np.repeat([0, 1], 200), "time": START + pd.to_timedelta(np.tile(hours, 2), "h")})
    for each in [
        table,
        table.assign(day=random.uniform(0, 100, len(table))),
        table.assign(day=np.tile([0, 1, 2, 3, 90, 180, 365, 730], 20)),
        table.assign(visit=np.where(table.day < 30, "Baseline", "Follow-up")),
        table.assign(year=2020 + table.day // 100),
        series.assign(score=random.normal(size=400)),
    ]:
        assert split(each).schema.columns.block is None


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("name", ["sleep_time", "reaction_time", "days_in_hospital", "cigarettes_per_day"])
def test_a_measurement_is_not_the_time_because_of_its_name(name, shuffled):
    table = visits()
    table.insert(0, name, np.random.default_rng(2).integers(4, 10, len(table)))
    table = table.sample(frac=1, random_state=0) if shuffled else table
    assert split(table).schema.time == "day"
    alone = split(table.drop(columns="day")).schema
    assert (alone.time, alone.columns.block) == (None, None)


def test_the_rows_decide_between_two_names_and_else_the_user_does():
    table = visits().rename(columns={"day": "week"}).assign(died=lambda t: t.patient % 2, followed=400)
    table.insert(0, "time", np.random.default_rng(3).uniform(20, 60, len(table)))
    outcome = {"outcome": "died", "outcome_time": "followed"}
    assert split(table, **outcome).schema.time == "week"
    shuffled = table.sample(frac=1, random_state=0)
    with pytest.raises(mt.MtsimError, match="different orders") as raised:
        split(shuffled, **outcome)
    assert [choice.options for choice in raised.value.choices] == [{"time": "week"}, {"time": "time"}]
    assert get_comparison(mt.analyze(shuffled, time="week", **outcome, **POOLED)).data.time == "week"
    assert get_comparison(mt.analyze(table, time="time", **POOLED)).data.time == "time"


def test_a_time_with_an_unknown_name_is_found_by_its_rows():
    schema = split(visits(repeats=2).rename(columns={"day": "Woche"})).schema
    assert (schema.time, schema.columns.block) == ("Woche", "Woche")


def test_only_the_time_and_what_keeps_step_with_it_start_again_in_each_period():
    table = visits(repeats=2).assign(
        phase=lambda t: np.where(t.day < 120, "run-in", "active"), age=lambda t: 50 + t.day / 365
    )
    table["sleep_time"] = np.random.default_rng(4).uniform(5, 6, len(table)) + 2 * (table.phase == "active")
    cohort = split(table.sample(frac=1, random_state=0), periods={"phase": ()})
    assert cohort.periods.labels == ("run-in", "active")
    moved = {each.name for each, shift in zip(cohort.schema.features, cohort.tasks[1].shift, strict=True) if shift}
    assert moved == {"day", "age"}


@pytest.mark.parametrize(
    ("path", "task", "target", "time", "block"),
    [
        ("clinical/pbc.csv", "id", "log_bili", "day", None),
        ("clinical/sleep.csv", "Subject", "Reaction", "Days", None),
        ("clinical/theophylline.csv", "Subject", "conc", "Time", None),
        ("cohorts/exercise.csv", "subject", "exercise", "age", None),
        ("cohorts/gapminder.csv", "country", "lifeExp", "year", None),
        ("cohorts/paquid.csv", "ID", "MMSE", "age", None),
        ("parkinson/parkinsons_updrs.data", "subject#", "total_UPDRS", "test_time", "test_time"),
        ("tables/heart_disease_uci.csv", "dataset", "num", None, None),
    ],
)
def test_public_tables_in_any_order(shared, path, task, target, time, block):
    table, columns = mt.read_table(shared / path), Columns(task=task, targets=(target,))
    for each in (table, table.sample(frac=1, random_state=0)):
        typed, owner = with_types(each, [task]), labelled(each[task])[1]
        assert find_time(typed, columns, owner) == time
        assert find_visit(typed, columns, owner, time) == block


def _time_and_visit_of_two_rows_a_visit(**columns):
    owner, roles = np.repeat(range(10), 12), Columns(task="patient", targets=("score",))
    table = pd.DataFrame({"patient": owner, "score": np.random.default_rng(0).normal(size=120), **columns})
    time = find_time(table, roles, owner)
    return time, find_visit(table, roles, owner, time)


@pytest.mark.parametrize("name", ["months_on_treatment", "weeks_of_gestation", "DaysInICU"])
def test_time_spent_in_a_state_is_the_time(name):
    assert _time_and_visit_of_two_rows_a_visit(**{name: np.arange(120) % 12 // 2 * 3}) == (name, name)


@pytest.mark.parametrize(
    ("name", "rows", "within", "found"),
    [
        ("month", 700, {}, False),
        ("hour", 150, {}, False),
        ("weeks", 168, {}, False),
        ("month", 26, {}, True),
        ("month", 700, {"month": (0, 2)}, True),
    ],
)
def test_a_month_of_hundreds_of_rows_is_neither_their_time_nor_a_visit(name, rows, within, found):
    owner, roles = np.arange(3).repeat(4 * rows), Columns(task="station", within=within)
    table = pd.DataFrame({"station": owner, name: np.tile(np.arange(4).repeat(rows), 3)})
    time = find_time(table, roles, owner)
    assert time == find_visit(table, roles, owner, time) == (name if found else None)


def test_when_a_row_was_typed_in_is_not_when_the_visit_was():
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(120) % 12 // 2 * 90, "D")
    typed = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(120), "h")
    assert _time_and_visit_of_two_rows_a_visit(visit_date=seen, last_modified=typed) == ("visit_date", "visit_date")
    assert _time_and_visit_of_two_rows_a_visit(created_at=seen) == ("created_at", "created_at")


@pytest.mark.parametrize(
    ("parts", "time"),
    [
        ({"day_of_month": "day"}, None),
        ({"DayOfWeek": "day_of_week"}, None),
        ({"day": "day", "month": "month"}, "month"),
        ({"day_of_year": "day_of_year", "study_day": None}, "study_day"),
    ],
)
def test_a_part_of_a_date_that_starts_again_is_not_the_time(parts, time):
    table = visits()
    dates = (START + pd.to_timedelta(table.day * 1.4, "D")).dt
    columns = {name: getattr(dates, part) if part else table.day for name, part in parts.items()}
    table = table.drop(columns="day").assign(**columns).sample(frac=1, random_state=0)
    assert find_time(table, Columns(task="patient", targets=("score",)), table.patient.to_numpy()) == time
