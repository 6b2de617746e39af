import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from mtsim_core.api.study import get_comparison
from mtsim_core.reporting.registry import summarise
from mtsim_core.reporting.view import StudyView
from support.page_text import page_lines
from support.reports import text_of


@pytest.fixture(scope="module")
def rats():
    """Twelve gain 1 a day and twelve gain 3. The noise is a feature that does nothing."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"rat": np.repeat(np.arange(24), 8), "day": np.tile(np.arange(8), 24)})
    table["diet"] = np.where(table.rat < 12, "lean", "rich")
    table["noise"] = random.normal(size=len(table))
    table["weight"] = np.where(table.rat < 12, 1, 3) * table.day + random.normal(0, 0.1, len(table))
    return mt.analyze(table, task="rat", target="weight")


def test_the_cohort_comes_first_then_differences_attributes_and_groups_in_units(rats):
    said = rats.summary()
    parts = ["weight rises by 2.0 a day", "Rats differ in how weight changes over time", "rich", "There are two groups"]
    places = [said.index(part) for part in parts]
    assert places == sorted(places)
    assert sorted(re.findall(r"\(12 rats\), weight rises by (\S+) a day", said)) == ["1.0", "3.0"]
    assert "weight rises by 3.0 a day, from 0 at day 0 to 21.0 at day 7." in said


def test_weights_that_leave_out_the_difference_leave_no_groups(rats):
    said = rats.weighted({"noise": 1}).summary()
    assert "rises by 2.0 a day" in said and "over time, which these weights leave out. No reliable signal" in said
    assert "group" not in said and "eight in ten" not in said


def test_a_sure_but_tiny_difference_is_called_small():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"rat": np.repeat(np.arange(24), 8), "day": np.tile(np.arange(8), 24)})
    table["weight"] = random.normal(1, 0.02, 24)[table.rat] * table.day + random.normal(0, 0.03, len(table))
    assert "but by too little to matter" in mt.analyze(table, task="rat", target="weight").summary()


def test_several_scores_share_each_short_statement():
    study = mt.load(Path(__file__).parents[1] / "released" / "studies-3" / "scores.mtsim")
    statements = summarise(StudyView(get_comparison(study)))
    assert [each.topic for each in statements][:3] == ["Course", "Differences", "What goes with it"]
    assert statements[0].words.count("On average") == 1 and all(name in statements[0].words for name in study.targets)


def test_patients_who_only_drift_are_not_said_to_differ(shared):
    study = mt.analyze(shared / "clinical" / "sleep.csv", task="Subject", target="Reaction")
    said, data = study.summary(), get_comparison(study).data
    assert "Patients have drifted apart in Reaction over time: eight in ten" in said and "differ in" not in said
    assert study.table("heterogeneity").differ.tolist() == ["drifted apart"]
    assert "The two have drifted apart, but" in " ".join(page_lines(data, "view=pair&task=308&other=335"))
    assert "so the order may change" in " ".join(page_lines(data, unfolded=True))


def test_a_bare_id_is_a_patient_only_in_a_table_of_visits():
    table = pd.DataFrame({"id": np.arange(24) // 6, "day": np.arange(24) % 6, "y": np.arange(24) % 5})
    tables = table, table.rename(columns={"day": "dose"})
    assert [get_comparison(mt.analyze(each, task="id", target="y")).data.noun for each in tables] == ["patient", "task"]


def test_the_report_opens_with_the_summary_and_overwrites_no_table(rats, tmp_path):
    rats.report(tmp_path / "rats.html")
    opening = text_of(
        (tmp_path / "rats.html").read_text(encoding="utf-8").partition("<header>")[2].partition("<h2>")[0]
    )
    assert all(sentence in opening for sentence in re.split(r"(?<=\.)\s", rats.summary()))
    with pytest.raises(mt.MtsimError, match=r"must end in \.html"):
        rats.report(tmp_path / "rats.csv")
    with pytest.raises(mt.MtsimError, match="cannot be written"):
        rats.report(tmp_path / "absent" / "rats.html")
    assert [path.name for path in tmp_path.iterdir()] == ["rats.html"]


def test_the_ozone_trial_names_ozone(shared):
    said = mt.analyze(shared / "cohorts" / "sitka.csv", task="tree", target="size").summary()
    assert said.startswith("On average, size rises by 1.4") and "Trees have drifted apart" in said and "ozone" in said
