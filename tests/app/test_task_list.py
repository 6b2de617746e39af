"""The list of tasks, and which task a typed text means."""

from dataclasses import replace

import numpy as np
import pytest

import mtsim_core as mt
from mtsim_app.views.study.address import make_state, read_address
from mtsim_app.views.study.finding import suggestions
from mtsim_app.views.study.rendering import render, render_late
from mtsim_core.api.study import get_comparison
from mtsim_core.sample_data.clinic import TARGET, simulate_clinic
from support.page_text import page_lines


@pytest.fixture(scope="module")
def study():
    table = simulate_clinic()[0].query("patient <= 'P060'")
    table = table[(table.patient != "P007") | ~table.patient.duplicated()]  # who then has one visit, and no rate
    return mt.analyze(table, task="patient", target=TARGET, features=["month"])


@pytest.fixture(scope="module")
def data(study):
    return replace(get_comparison(study).data, noun="patient")


def listed(data, query):
    lines = page_lines(data, f"view=task&{query}")
    return [[cell.strip() for cell in line.split("|")] for line in lines if line.startswith("P0") and "|" in line]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("40", ["40", "P040", "400", "140"]),
        (" Patient 40 ", ["40", "P040", "400", "140"]),
        ("p040", ["P040"]),
        ("AB", ["AB", "ab"]),
        ("ab", ["ab", "AB"]),
        ("0", ["0", "140", "400", "P040", "40"]),
        (".*", []),
    ],
)
def test_the_very_name_comes_first_and_then_its_number(data, typed, found):
    assert suggestions(replace(data, tasks=("140", "400", "P040", "40", "ab", "AB", "0")), typed) == found


def test_it_is_sorted_by_rate_either_way_with_the_unknown_last(study, data):
    rates = study.rates().estimate
    fastest = listed(data, "sort=-rate1&list_page=1")
    assert [row[0] for row in fastest] == rates.nlargest(6).index.tolist()
    ratios = np.array([float(row[1]) for row in fastest]) / rates.nlargest(6)
    assert ratios.to_numpy() == pytest.approx(12, rel=0.05)  # a year, of months
    clear = study.rates().query("high < 0").estimate  # those whose interval holds 0 are sorted as 0
    slowest = listed(data, "sort=rate1&list_page=1")
    assert len(clear) and [row[0] for row in slowest[: len(clear)]] == clear.nsmallest(6).index.tolist()
    assert all(row[1] == "not clear" for row in slowest[len(clear) :])
    for sort in ("rate1", "-rate1"):
        assert listed(data, f"sort={sort}&list_page=999")[-1][:2] == ["P007", "–"]


def test_it_opens_on_the_page_of_the_chosen_one_and_gives_groups_and_what_is_known(study, data):
    rows = listed(data, "task=P009&groups=3&sort=nonsense")
    assert [row[0] for row in rows] == [f"P{number:03}" for number in range(7, 13)]
    assert rows[0][2:4] == ["–", "one visit"]
    assert [int(row[2][0]) for row in rows[1:]] == study.clusters(3)["P008":"P012"].tolist()


def test_one_visit_has_no_empty_figures_and_is_not_the_first_to_be_shown(data):
    first_short = replace(data, mixed=replace(data.mixed, too_few=(True, *data.mixed.too_few[1:])))
    assert [make_state(each, read_address("", each)).task for each in (data, first_short)] == [0, 1]
    drawn = render(make_state(data, read_address("view=task&task=P007", data), visits=(None,)))
    assert not drawn["figures"].keys() & {"ranking", "neighbourhood"} and drawn["parts"]["ranking-question"] == ""


def test_a_search_narrows_it_or_says_that_nobody_has_that_name(data):
    assert [row[0] for row in listed(data, "find=6")] == ["P006", "P016", "P026", "P036", "P046", "P056"]
    assert "No patient has that in its name." in page_lines(data, "view=task&find=<b>")


@pytest.mark.parametrize("view", ["overview", "task"])
def test_after_a_change_of_weights_the_folds_and_the_hover_come_late_and_nothing_is_missed(data, view):
    state = make_state(data, read_address(f"view={view}&task=P002", data), visits=(None,))
    whole, first, late = render(state), render(state, reweighed=True), render_late(state, rest=True)
    assert first["late"] == "rest" and late["parts"].keys() - first["parts"].keys()
    for kind in ("parts", "figures"):
        assert repr(sorted((first[kind] | late[kind]).items())) == repr(
            sorted((whole[kind] | render_late(state)[kind]).items())
        )
    if view == "overview":
        quick, full = (each["figures"]["heatmap"]["data"][0] for each in (first, whole))
        assert quick["z"] == full["z"] and "customdata" in full.keys() - quick.keys()


def test_a_number_is_the_patients_and_not_the_sites(data):
    tasks = ("S01-140", "S02-001", "S03-002", "S40-007", "S41-040")
    assert [suggestions(replace(data, tasks=tasks), typed)[0] for typed in ("40", "2")] == ["S41-040", "S03-002"]


def test_the_chance_of_a_group_is_given_only_while_those_groups_are_on_show(study, data):
    count = study.clusters().max()
    said = [" ".join(page_lines(data, f"view=task&task=P002&groups={each}")) for each in (count, count + 1)]
    assert ["chance of belonging to group" in each for each in said] == [True, False]
