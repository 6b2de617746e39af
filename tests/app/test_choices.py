"""An ambiguous input is settled by one keyword, one flag or one click, and each gives the same options."""

import shlex

import pytest

import mtsim_core as mt
from mtsim_app.cli.flags import parse_inputs
from mtsim_app.cli.run import run
from mtsim_app.cli.terminal import as_flags
from mtsim_app.views.setup.controls import with_choice
from mtsim_app.views.setup.outcomes import with_outcomes
from mtsim_app.workspace import Setup, TableSource
from mtsim_core.errors import Choice
from mtsim_core.io.column_names import task_parts
from mtsim_core.options import ReadOptions
from mtsim_core.study.spec import StudyInputs
from support.drafts import draft_of
from support.small_study import visits


def from_flags(line):
    flags = run.make_context("run", ["t.csv", "--out", "s.mtsim", *shlex.split(line)]).params
    return parse_inputs(StudyInputs, flags)


@pytest.mark.parametrize(
    "options",
    [
        {"task": ["arm", "patient id"]},
        {"missing": ["-9", "dose, mg=not done"]},
        {"not_missing": {"dose": [99, 999]}},
        {"outcome": "status", "event": "1,2", "no_event": 0, "outcome_scale": 30.4},
        {"time": "day"},
        {"within": {"day": [0, 30]}},
    ],
)
def test_the_flags_that_are_offered_give_what_the_keywords_do(options):
    typed, called = from_flags(as_flags(options)), StudyInputs(**options)
    assert typed.spec.reading == called.spec.reading
    assert task_parts(typed.columns.task) == task_parts(called.columns.task)
    assert {**vars(typed.columns), "task": None} == {**vars(called.columns), "task": None}


def test_a_click_adds_to_the_codes_and_replaces_the_task():
    draft = draft_of(visits())
    before = Setup(table=TableSource(reading=ReadOptions(missing=["UNK"])))
    choice = Choice("", {"missing": ["dose=99"], "task": ["age", "patient"], "event": 0, "exclude": ["sleep"]})
    setup = with_choice(before, draft, choice)
    assert setup.table.reading.missing == ("UNK", "dose=99")
    assert (setup.columns.task, setup.columns.targets, setup.columns.event) == ("age + patient", ("score",), "0")
    assert setup.ticks == {"sleep": False}


@pytest.mark.parametrize("cuts", ["1,460", "730,1,460", "10,000"])
def test_a_cut_with_a_thousands_mark_is_refused(cuts):
    draft = draft_of(visits())
    with pytest.raises(mt.MtsimError, match="can be read in two ways"):
        with_outcomes(draft.setup, draft, {"periods": "dose", "cuts": cuts}, {"cuts"})
    with pytest.raises(mt.MtsimError, match="can be read in two ways"):
        from_flags(f"--periods day={cuts}")


def test_plain_cuts_are_read():
    draft = draft_of(visits())
    setup = with_outcomes(draft.setup, draft, {"periods": "dose", "cuts": "1, 460"}, {"cuts"})
    assert setup.columns.periods == {"dose": (1, 460)}
    assert from_flags("--periods day=90,180").columns.periods == {"day": (90, 180)}
    with pytest.raises(mt.MtsimError, match="can be read in two ways"):
        with_outcomes(draft.setup, draft, {"periods": "dose", "cuts": "1,5"}, {"cuts"})
