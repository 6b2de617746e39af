"""An edit counts as what the user saw and changed, whatever the server has found out about the table meanwhile."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mtsim_app.jobs import PROFILE
from mtsim_app.views.setup import shown_profile
from mtsim_app.views.setup.draft import load_draft
from mtsim_app.views.setup.editing import save
from mtsim_app.workspace import TableSource, Workspace
from mtsim_app.workspace.uploads import receive
from support.small_study import visits
from support.submitting import finish


def uploaded(place, rows):
    folder = Workspace(place).create()
    table = TableSource((receive(io.BytesIO(rows.to_csv(index=False).encode()), None, "visits.csv", folder.inputs),))
    folder.change_setup(lambda setup: replace(setup, table=table))
    return folder


def drawn(folder):
    """The profile as a page holds it."""
    if load_draft(folder).profile is None:
        finish(folder, PROFILE)
    return shown_profile.from_store(shown_profile.to_store(load_draft(folder).profile))


def edit(folder, shown, **form):
    save(folder, form, set(form), shown)


@pytest.fixture
def folder(tmp_path):
    rows = visits()
    rows["fate"] = rows["patient"].map({"1": "dead", "2": "alive", "10": "alive"})
    rows.loc[::9, "sleep"] = -999
    return uploaded(tmp_path, rows)


def test_a_tick_and_its_taking_back_count_while_the_table_is_read(folder):
    shown = drawn(folder)
    edit(folder, shown, block="record_id")
    assert load_draft(folder).profile is None
    edit(folder, shown, features=["dose"])
    assert folder.setup().ticks == {"sleep": False}
    edit(folder, shown, features=["dose", "sleep"], attributes=["fate"])
    assert (folder.setup().ticks, folder.setup().columns.attributes) == ({"sleep": True}, ("fate",))


def test_a_column_that_was_not_on_the_page_is_not_unticked(folder):
    shown = drawn(folder)
    edit(folder, shown, task="patient", targets=["dose"])
    assert "score" in drawn(folder).columns.features
    edit(folder, shown, features=["dose"])
    assert folder.setup().ticks == {"sleep": False}


def test_a_code_is_declared_real_while_the_table_is_read(folder):
    shown = drawn(folder)
    assert [each.entry for each in shown.offers.suspects if each.blanked] == ["sleep=-999"]
    edit(folder, shown, block="record_id")
    edit(folder, shown, suspects=[])
    assert folder.setup().table.reading.chosen == {"not_missing": ("sleep=-999",)}


def test_the_event_is_chosen_while_the_table_is_read(folder):
    edit(folder, drawn(folder), outcome="fate")
    shown = drawn(folder)
    assert shown.event == "dead"
    edit(folder, shown, block="record_id")
    edit(folder, shown, event="alive")
    assert folder.setup().columns.event == "alive"


def test_a_guessed_layout_is_overruled_and_taken_back_while_the_table_is_read(tmp_path):
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=[f"score_{t}" for t in range(4)])
    folder = uploaded(tmp_path, scores.assign(patient=range(20)))
    shown = drawn(folder)
    edit(folder, shown, layout="wide")
    assert (shown.reading.layout, folder.setup().table.reading.layout) == ("wide", None)
    edit(folder, shown, block="patient")
    for layout in ("long", "wide"):
        edit(folder, shown, layout=layout)
        assert folder.setup().table.reading.layout == layout


def test_a_join_does_not_take_back_the_layout_that_was_chosen_just_before(tmp_path):
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=[f"score_{t}" for t in range(4)])
    folder = uploaded(tmp_path, scores.assign(patient=range(20)))
    shown, form = drawn(folder), {"layout": "long", "join": []}
    save(folder, form, {"layout"}, shown)
    save(folder, form | {"join": ["patient"]}, {"join"}, shown)
    assert folder.setup().table.reading.chosen == {"layout": "long", "join": ("patient",)}
