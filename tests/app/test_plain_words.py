"""No page shows a flag or Python, though a terminal still gets them."""

import ast
import re
from dataclasses import fields
from pathlib import Path

import pytest

import mtsim_app
import mtsim_core as mt
from mtsim_app.jobs import PROFILE, Status
from mtsim_app.views import running
from mtsim_app.views.setup import data as step_one
from mtsim_app.views.setup.draft import load_draft
from mtsim_app.views.setup.models import FIELDS, parse_settings
from mtsim_app.workspace import Workspace
from mtsim_app.workspace.uploads import add_upload, receive
from mtsim_core._utils.wording import on_page
from mtsim_core.study.spec import Inputs
from support.small_study import visits
from support.submitting import finish
from support.web_client import application

KEYWORDS = {each.name for kind in (Inputs, mt.Settings) for each in fields(kind)} | {"resamples", "borrowing"}
CODE = re.compile(
    "|".join(
        [
            r"(?<![\w-])--[a-z]",
            rf"\b({'|'.join(KEYWORDS)})=",
            rf"\b({'|'.join(name for name in KEYWORDS if '_' in name)})\b",
            r"=(True|False|None)\b|\w\(\)|`|\b(Settings\(|pip install|in Python|CalibratedClassifierCV)",
        ]
    )
)
NOT_FOR_PAGES = ("api/", "cli/", "encoders/interface.py", "model_kinds.py", "_utils/parallel.py", "hosting.py")
"""What only a program or a terminal can reach"""


def sentences(tree):
    """Every text of several words, less docstrings, a flag's help, and what is marked as being for a terminal."""
    if isinstance(tree, ast.Expr) and isinstance(tree.value, ast.Constant):
        return
    if isinstance(tree, ast.Call) and getattr(tree.func, "id", "") in ("option", "for_terminal"):
        return
    if isinstance(tree, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in tree.values)
    elif isinstance(tree, ast.Constant) and isinstance(tree.value, str):
        yield tree.value
    else:
        for part in ast.iter_child_nodes(tree):
            yield from sentences(part)


def code_in(source):
    shown = (on_page(text) for text in sentences(ast.parse(source)) if re.search(r"[a-z]+ [a-z]+", text))
    return [text for text in shown if CODE.search(text) and "\n" not in text and not text.startswith("<")]


def test_no_sentence_that_can_reach_a_page_holds_a_flag_or_python():
    found = {
        f"{path.relative_to(root)}": code
        for root in (Path(mt.__file__).parent, Path(mtsim_app.__file__).parent)
        for path in root.rglob("*.py")
        if not str(path.relative_to(root)).startswith(NOT_FOR_PAGES) and (code := code_in(path.read_text()))
    }
    assert not found
    assert not [option.help for option in FIELDS.values() if CODE.search(option.help)]


@pytest.mark.parametrize("remedy", ["with --time day", "with outcome='died'", "in not_missing", "by analyze()"])
def test_the_search_finds_each_kind_unless_it_is_marked(remedy):
    assert code_in(f'raise MtsimError(f"No {{thing}} is here. Name it {remedy}.")')
    assert not code_in(f'raise MtsimError(f"No {{thing}} is here. Name it (`{remedy}`).")')


def test_python_is_told_the_flag_and_the_running_page_is_not(tmp_path):
    study = mt.analyze(visits(8), task="patient", target="score")
    with pytest.raises(mt.MtsimError, match="--like") as refusal:
        study.place(visits(8).head(3))
    with application(tmp_path):
        page = str(running.layout(Workspace(tmp_path).create(), Status("", "failed", error=str(refusal.value))))
    assert "update the study." in page and "--like" not in page


def test_a_librarys_own_words_stay_off_the_set_up_page(tmp_path):
    (path := tmp_path / "visits.parquet").write_bytes(b"PAR1 and then nothing of the kind")
    with pytest.raises(mt.MtsimError, match="magic bytes"):
        mt.read_table(path)
    folder = Workspace(tmp_path).create()
    with path.open("rb") as file:
        add_upload(folder, receive(file, None, path.name, folder.inputs), "table", first=True)
    load_draft(folder)
    finish(folder, PROFILE)
    shown = str(step_one.preview_part(draft := load_draft(folder))) + draft.obstacle
    assert shown.count("cannot be read as Parquet") == 2 and "magic bytes" not in shown


def test_the_form_calls_a_setting_by_its_label():
    with pytest.raises(mt.MtsimError, match="Rows for a curve is 0"):
        parse_settings(dict.fromkeys(FIELDS) | {"curve_rows": "0"})
    with pytest.raises(mt.MtsimError, match="curve_rows is 0"):
        mt.Settings(curve_rows=0)
