"""Visit labels and dates as time."""

import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from mtsim_app.jobs.profile import profile_files
from mtsim_app.workspace import Roles
from mtsim_core.api.study import get_comparison
from mtsim_core.io.reshaping.visit_labels import order_visits, read_times
from mtsim_core.presentation.text.provenance import describe_study
from mtsim_core.read_options import ReadOptions
from support.builders import codes

LINEAR = {"task": "patient", "target": "score", "settings": mt.Settings(model="linear")}
VISITS = [
    {"Baseline": 0, "Week 2": 2, "Week 12": 12, "Week 20": 20, "Week 24": 24},
    {"SC": -1, "BL": 0, "V01": 1, "V02": 2, "V10": 10},
    {"Day -7": -7, "Day 1": 1, "2 weeks": 14, "Visit 4 (Week 4)": 28, "Year 1": 365.25},
    {"baseline_arm_1": 0, "3_month_visit_arm_1": 3, "month_6_arm_2": 6, "12m": 12, "End of study": 18},
]


def labelled(times):
    table = pd.DataFrame({"patient": np.repeat(["a", "b"], 20), "visit": list(times)[::-1] * 8})
    noise = np.random.default_rng(0).normal(0, 1e-6, 40)
    return table.assign(score=table.visit.map(times) * table.patient.map({"a": 2, "b": -1}) + noise)


@pytest.mark.parametrize("times", VISITS)
def test_labels_are_in_time_order_and_usable_as_time(times):
    assert read_times(sorted(times), {}).times == times
    assert mt.analyze(labelled(times), **LINEAR).curve("a", "visit").levels == tuple(times)
    study = mt.analyze(labelled(times), time="visit", **LINEAR)
    curve = study.curve("a", "visit time")
    assert study.features == ("visit time",)
    assert np.ptp(curve.effect) == pytest.approx(2 * np.ptp(list(times.values())), rel=0.05)


def test_an_order_by_hand():
    times = {"admitted": 0, "ward": 1, "home": 2, "clinic": 3, "call": 4}
    assert mt.analyze(labelled(times), visit_times=list(times), **LINEAR).curve("a", "visit").levels == tuple(times)
    with pytest.raises(mt.MtsimError, match=r"'call'.*whose time is not known"):
        mt.analyze(labelled(times), time="visit", visit_times=list(times)[:4], **LINEAR)
    with pytest.raises(mt.MtsimError, match="'ward=soon' is not a label with a number"):
        mt.analyze(labelled(times), visit_times={"ward": "soon"}, **LINEAR)


@pytest.mark.parametrize("levels", [["T1", "T2", "T3"], ["M0", "M1"], ["base", "acid", "salt"], ["f", "m"]])
def test_other_levels_are_no_visits(levels):
    assert order_visits("stage", levels, {}) is None


@pytest.fixture
def enrolled():
    days, start = np.tile(np.arange(0, 200, 10), 3), np.repeat(pd.to_datetime(["2011", "2015", "2019"]), 20)
    score = days * np.repeat([1, -1, 1.1], 20) + np.sin(np.arange(60))
    return pd.DataFrame(
        {"patient": np.repeat([*"abc"], 20), "date": start + pd.to_timedelta(days, "D"), "score": score}
    )


def test_time_since_the_first_visit_lets_patients_of_different_years_meet(enrolled):
    assert "calendar_dates" in codes(mt.analyze(enrolled, **LINEAR))
    study = mt.analyze(enrolled, time="date", **LINEAR)
    assert study.curve("c", "days since first visit").edges[[0, -1]].tolist() == [0, 190]
    assert study.nearest("a").coverage.to_dict() == {"c": 1, "b": 1} and "calendar_dates" not in codes(study)


def test_the_page_counts_from_the_first_visit_only_where_starts_differ(enrolled):
    together = enrolled.assign(date=np.tile(enrolled.date[:20], 3))
    looks = [(enrolled, None), (enrolled, ""), (together, None)]
    profiles = [profile_files(table, Roles(), ReadOptions(time=time), {}).profile for table, time in looks]
    assert [profile.reading.time for profile in profiles] == ["date", None, None]
    assert [each.name for each in profiles[0].others if each.objection is None] == ["days since first visit"]


def test_a_range_of_dates_is_given_and_shown_as_dates(enrolled):
    study = mt.analyze(enrolled, time="date", within={"date": ("2011-01-01", pd.Timestamp("2015-03-02"))}, **LINEAR)
    assert study.curve("b", "days since first visit").edges[-1] == 60
    assert ("Rows kept by date", "2011-01-01 to 2015-03-02") in describe_study(get_comparison(study), None, "average")[
        "Columns"
    ]
