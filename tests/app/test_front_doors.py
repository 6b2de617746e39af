"""With only the task and the target named, the page, Python and the command line make the same study of a file."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import mtsim_core as mt
from mtsim_app.jobs import ANALYSIS, PROFILE
from mtsim_app.jobs.spec import result_spec
from mtsim_app.views.setup.draft import load_draft
from mtsim_app.views.setup.editing import run, save
from mtsim_app.workspace import TableSource, Workspace
from mtsim_app.workspace.uploads import receive
from mtsim_core.progress import silent
from mtsim_core.study.file import read_study
from mtsim_core.study.run import make_provenance
from support.command_line import mtsim
from support.submitting import finish

MIXED = mt.Settings(model="pooled")
LINEAR = mt.Settings(model="linear")


def on_the_page(place, path, task, target):
    """The user uploads the file, and corrects the task and the target where the guesses are other ones."""
    folder = Workspace(place).create()
    table = TableSource((receive(io.BytesIO(path.read_bytes()), None, path.name, folder.inputs),))
    folder.change_setup(lambda setup: replace(setup, table=table, settings=MIXED))
    load_draft(folder)
    finish(folder, PROFILE)
    *sites, inner = task.split(",")
    save(folder, {"task": inner, "sites": sites, "targets": [target]}, {"task", "targets"}, load_draft(folder).profile)
    if load_draft(folder).profile is None:
        finish(folder, PROFILE)
    run(folder)
    finish(folder, ANALYSIS)
    return folder


@pytest.mark.parametrize(
    ("file", "lines", "task", "target", "among", "left_out"),
    [
        ("parkinson/parkinsons_updrs.data", 600, "subject#", "total_UPDRS", "test_time", "motor_UPDRS"),
        ("clinical/pbc.csv", 200, "id", "log_bili", "day", "bili"),
        ("clinical/depression_wide.csv", None, "row", "bdi", "visit time", None),
        ("clinical/respiratory.csv", None, "center,id", "outcome", "visit", None),
        ("exports/adqscibc.xpt", None, "USUBJID", "AVAL", "ADY", None),
    ],
)
def test_a_public_file(shared, tmp_path, file, lines, task, target, among, left_out):
    path = shared / file
    if lines:
        head, path = path.read_text().splitlines(keepends=True)[:lines], tmp_path / path.name
        path.write_text("".join(head))
    folder = on_the_page(tmp_path / "data", path, task, target)
    mt.analyze(path, task=task.split(","), target=target, settings=MIXED).save(tmp_path / "python.mtsim")
    flags = ["--task", task, "--target", target, "--model", "pooled", "--out", str(tmp_path / "line.mtsim")]
    assert mtsim("run", str(path), *flags).exit_code == 0

    page, data = mt.load(folder.result), read_study(folder.result)
    assert among in page.features and left_out not in page.features
    assert left_out is None or any(f"'{left_out}'" in each.message for each in page.checks if each.level == "note")
    for other in (tmp_path / "python.mtsim", tmp_path / "line.mtsim"):
        study, stored = mt.load(other), read_study(other)
        assert (stored.columns, stored.reading, stored.attributes) == (data.columns, data.reading, data.attributes)
        assert (study.features, study.checks) == (page.features, page.checks)
        pd.testing.assert_frame_equal(study.distances(), page.distances())
    # A follow-up reads the table again from the stored order, and needs the very same one.
    assert make_provenance(result_spec(folder).read_table(folder, silent), {}).inputs == data.provenance.inputs


def simulated(**more):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.repeat(list("abcd"), 30), "dose": random.random(120), "sleep": random.random(120)})
    table["pain_score"] = np.repeat([1, 1.2, -1, -1.1], 30) * table.dose + random.normal(0, 0.1, 120)
    return table.assign(**{name: make(table, random) for name, make in more.items()})


def analysed(table, **options):
    return mt.analyze(table, task="id", target="pain_score", settings=LINEAR, **options)


def codes(study, name):
    return {each.code: each.level for each in study.checks if f"'{name}'" in each.message}


def test_a_copy_of_the_target_is_left_out_with_a_note_unless_it_is_named():
    table = simulated(pain_diary=lambda table, random: table.pain_score + random.normal(0, 0.2, 120))
    study, named = analysed(table), analysed(table, features=["dose", "pain_diary"])
    assert (study.features, codes(study, "pain_diary")) == (("dose", "sleep"), {"columns_withheld": "note"})
    assert (named.features, codes(named, "pain_diary")["target_copy"]) == (("dose", "pain_diary"), "warning")
    assert codes(analysed(table, exclude=["pain_diary"]), "pain_diary") == {}


def test_what_may_as_well_be_a_strong_cause_stays_with_a_warning():
    study = analysed(simulated(swelling=lambda table, random: table.pain_score + random.normal(0, 0.2, 120)))
    assert "swelling" in study.features and codes(study, "swelling")["target_copy"] == "warning"


def test_time_is_no_copy_of_a_target_that_rises_steadily():
    table = simulated(day=lambda table, random: np.tile(np.arange(30), 4))
    study = analysed(table.assign(pain_score=table.pain_score + table.day))
    assert "day" in study.features and "target_copy" not in codes(study, "day")


def test_dates_become_days_unless_the_user_or_their_model_needs_them():
    days = np.tile(np.arange(30), 4) + np.repeat([0, 100, 200, 300], 30)
    table = simulated(date=lambda table, random: pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    assert analysed(table).features == ("dose", "sleep", "days since first visit")
    assert analysed(table, exclude=["date"]).features == ("dose", "sleep")
    assert analysed(table, features=["date"]).features == ("date",)
    assert analysed(table, time="").features == ("dose", "sleep", "date")
    assert analysed(table, models=lambda X: X.dose + X.date.dt.day).features == ("dose", "sleep", "date")
    assert analysed(table, models=Ridge()).features == analysed(table).features
    renamed = table.assign(fecha=table.date.where(table.id < "c"), date=table.date.where(table.id >= "c"))
    joined = analysed(renamed, same={"fecha": "date"})
    assert joined.features == ("dose", "sleep", "date") and joined.curve("a", "date").estimable


def test_a_model_that_takes_a_copy_of_the_target_gets_it_and_a_warning():
    table = simulated(pain_diary=lambda table, random: table.pain_score + random.normal(0, 0.02, 120))

    def study(*columns):
        models = {name: Ridge(1e-6).fit(rows[[*columns]], rows.pain_score) for name, rows in table.groupby("id")}
        return analysed(table, models=models)

    leaking = study("dose", "sleep", "pain_diary")
    assert leaking.losses.r2.min() > 0.98 and codes(leaking, "pain_diary")["target_copy"] == "warning"
    assert codes(study("dose", "sleep"), "pain_diary") == {"columns_withheld": "note"}


def test_named_targets_are_not_taken_for_the_visits_of_a_wide_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((40, 4)), columns=["dose", "pain_week1", "pain_week2", "pain_week3"])
    assert mt.analyze(table, target=list(table)[1:], settings=LINEAR).tasks == tuple(table)[1:]


def test_a_date_that_is_excluded_in_an_update_takes_its_days_with_it(tmp_path):
    days = np.tile(np.arange(30), 4) + np.repeat([0, 100, 200, 300], 30)
    table = simulated(date=lambda table, random: pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    table.to_csv(tmp_path / "visits.csv", index=False)
    analysed(table).save(tmp_path / "old.mtsim")
    line = f"run {tmp_path}/visits.csv --like {tmp_path}/old.mtsim --exclude date --out {tmp_path}/new.mtsim"
    assert mtsim(line).exit_code == 0
    assert mt.load(tmp_path / "new.mtsim").features == ("dose", "sleep")
