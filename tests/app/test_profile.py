import io
from dataclasses import fields, replace

import numpy as np
import pytest

import mtsim_core as mt
from mtsim_app.components import time_left
from mtsim_app.jobs import PROFILE, JobSpec
from mtsim_app.jobs.profile import profile_files
from mtsim_app.views.setup.columns import class_choices, guesses
from mtsim_app.views.setup.models import FIELDS, parse_settings
from mtsim_app.views.start import start_sample
from mtsim_app.workspace import TableSource, Workspace
from mtsim_app.workspace.uploads import receive
from mtsim_core.options import Columns
from mtsim_core.progress import silent
from mtsim_core.sample_data.catalogue import SAMPLES
from mtsim_core.study.prepare_models import ModelCheck
from mtsim_core.study.spec import StudySpec
from support.drafts import CHOSEN, draft_of
from support.small_study import visits


def test_parkinson_is_guessed_right(parkinson):
    draft = draft_of(parkinson, Columns())
    assert (draft.spec.columns.task, draft.spec.columns.targets, draft.profile.tasks) == (
        "subject#",
        ("total_UPDRS",),
        42,
    )
    assert set(parkinson) - set(draft.spec.columns.features) == {
        "subject#",
        "total_UPDRS",
        "motor_UPDRS",
        "age",
        "sex",
    }


def test_a_samples_set_up_reopens_with_the_features_that_it_ran_on(tmp_path):
    setup, sample = start_sample(Workspace(tmp_path), "cohort").setup(), SAMPLES["cohort"]
    assert draft_of(sample.table(), setup.columns, ticks=setup.ticks).spec.columns.features == sample.columns.features


def test_roles_chosen_for_another_table_are_guessed_afresh():
    found = draft_of(visits(), Columns(task="station", targets=("bikes",))).profile.columns
    assert (found.task, found.targets) == (CHOSEN.task, CHOSEN.targets)


def test_ticks_overrule_the_advice():
    assert draft_of(visits()).spec.columns.features == ("dose", "sleep")
    assert draft_of(visits(), ticks={"record_id": True, "dose": False}).spec.columns.features == ("record_id", "sleep")


def test_a_stray_word_is_asked_about_while_its_column_is_ticked():
    table = visits().astype({"sleep": str})
    table.loc[6, "sleep"] = "unknown"
    draft = draft_of(table)
    assert "data row 7 has 'unknown'" in draft.obstacle
    assert draft.question.choices[0].options == {"missing": ["sleep=unknown"]}
    assert draft_of(table, ticks={"sleep": False}).obstacle is None


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (visits().assign(patient="1"), "only 1 task"),
        (visits().assign(score=[f"note {row}" for row in range(120)]), "is not numeric"),
        (visits().head(0), "no rows"),
    ],
)
def test_a_problem_with_the_roles_blocks_the_run(table, message):
    draft = draft_of(table)
    assert message in draft.obstacle and "step 2" in draft.obstacle


@pytest.mark.parametrize("table", [visits().head(0), visits().head(1), visits()[["dose"]]])
def test_guessing_copes_with_a_table_that_holds_too_little(table):
    assert profile_files(table, StudySpec()).profile.problem


def test_a_target_is_needed_only_to_fit():
    assert "the score to follow" in draft_of(visits(), Columns(task="patient")).obstacle
    assert draft_of(visits(), Columns(task="patient"), own_models=True).obstacle.count("step") == 1


def test_the_run_bar_names_all_that_is_undecided():
    draft = draft_of(visits(), ticks={"dose": False, "sleep": False}, own_models=True)
    assert draft.obstacle == "Still to choose: at least one feature (step 2) and your model files (step 3)."
    table = visits().astype({"dose": str, "sleep": str})
    table.loc[6, ["dose", "sleep"]] = "unknown"
    assert draft_of(table).obstacle.endswith("There is also a question about 'sleep'.")
    assert guesses(draft_of(visits())) == "" and "you follow 'score'" in guesses(draft_of(visits(), Columns()))


@pytest.mark.parametrize(
    ("name", "target", "time"),
    [
        ("clinical/sleep.csv", "Reaction", "Days"),
        ("cohorts/sitka.csv", "size", "Time"),
        ("cohorts/rats.csv", "weight", "Time"),
        ("cohorts/paquid.csv", None, "age"),
    ],
)
def test_the_time_is_never_guessed_to_be_the_target(shared, name, target, time):
    profile = profile_files(shared / name, StudySpec()).profile
    assert (profile.columns.targets, profile.time) == ((target,) if target else (), time)


def test_a_score_among_several_is_left_to_the_user_unless_its_name_or_place_tells():
    table = visits().rename(columns={"score": "mood"})[["patient", "dose", "sleep", "mood"]]
    day = table.groupby("patient").cumcount()
    assert "Still to choose: the score to follow" in draft_of(table.assign(day=day), Columns()).obstacle
    ends_in_mood = table.assign(day=day, arm=table.patient == "1")[["patient", "day", "dose", "mood", "arm"]]
    assert draft_of(ends_in_mood, Columns()).profile.columns.targets == ("mood",)


def test_a_time_in_another_language_is_no_target_and_a_rising_score_is_one():
    rising = np.tile(np.arange(40), 3)
    table = visits()[["patient", "dose"]]
    assert draft_of(table.assign(Woche=rising), Columns()).profile.columns.targets == ("dose",)
    assert draft_of(table.assign(score=rising), Columns()).profile.columns.targets == ("score",)


def test_a_guessed_task_column_keeps_its_ids_as_written(tmp_path):
    table = visits().replace({"patient": {"1": "007", "2": "7"}}).rename(columns={"patient": "ward"})
    folder = Workspace(tmp_path).create()
    upload = receive(io.BytesIO(table.to_csv(index=False).encode()), None, "a.csv", folder.inputs)
    profile = PROFILE.work(folder, JobSpec(table=TableSource((upload,))), silent).profile
    assert (profile.columns.task, profile.tasks, profile.preview[0][0]) == ("ward", 3, "007")


def test_a_class_is_offered_for_few_values_and_dropped_with_its_target():
    chosen = mt.Settings(target_class="yes")
    words = draft_of(visits().assign(score=["no", "yes"] * 60), settings=chosen)
    assert (class_choices(words), words.spec.settings) == ({"": "The last class", "no": "no", "yes": "yes"}, chosen)
    assert list(class_choices(draft_of(visits().assign(score=[0, 2, 10] * 40)))) == ["", "0", "2", "10"]
    numbers = draft_of(visits(), settings=chosen)
    assert (class_choices(numbers), numbers.spec.settings.target_class) == ({}, None)


def test_with_no_target_the_classes_are_those_of_the_models():
    draft = replace(draft_of(visits(), Columns(task="patient")), check=ModelCheck((), (), (), ("ill", "well")))
    assert list(class_choices(draft)) == ["", "ill", "well"]


def test_limits_are_met_before_the_run(monkeypatch):
    monkeypatch.setenv("MTSIM_MAX_FEATURES", "1")
    assert "2 features are ticked, and the limit is 1" in draft_of(visits()).obstacle
    monkeypatch.setenv("MTSIM_MAX_TASKS", "2")
    assert "3 tasks, and the limit is 2" in draft_of(visits()).profile.problem


def test_every_setting_is_on_the_page():
    assert {*FIELDS, "target_class"} == {field.name for field in fields(mt.Settings)}


def test_settings_are_read_from_text():
    blank = dict.fromkeys(FIELDS)
    given = {"bins": " 7", "loss_threshold": "0.5", "grid": "as in the preset"}
    assert parse_settings(blank | given) == mt.Settings(bins=7, loss_threshold=0.5)
    with pytest.raises(mt.MtsimError, match="Bins is 'many'; it must be a whole number"):
        parse_settings(blank | {"bins": "many"})


def test_time_left_is_rounded_for_people():
    said = [time_left(seconds) for seconds in (None, 2, 23, 58, 200)]
    assert said == ["", "A few seconds left", "About 25 seconds left", "About 1 minute left", "About 3 minutes left"]
