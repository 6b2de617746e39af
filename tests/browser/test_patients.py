"""Placing a patient, outcomes and periods, from the page."""

import re

import pytest

import mtsim_core as mt
from browser import driving, studying
from browser.driving import expect
from mtsim_app.views.start import start_sample
from mtsim_core.sample_data.clinic import simulate_clinic

ROLES = {"task": "patient", "target": "symptom_score"}
COLUMNS = ["month", "dose_mg", "sleep_hours", "symptom_score"]


@pytest.fixture(scope="module")
def clinic():
    return simulate_clinic()[0]


def assert_accessible(page):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    assert not [found["id"] for found in axe.run(page).response["violations"]]


def test_visits_are_typed_corrected_and_placed_and_then_a_file(page, server, clinic, tmp_path):
    study, new = mt.analyze(clinic.query("patient != 'P002'"), **ROLES), clinic.query("patient == 'P002'").head(4)
    studying.visit(page, studying.put(server, study, noun="patient") + "?view=task")
    page.get_by_role("button", name="Place a new patient").click()
    page.get_by_label("Id of the patient").fill("P001")
    for visit, row in enumerate(new[COLUMNS].to_dict("records"), 1):
        for name, value in row.items():
            page.get_by_label(f"{name}, visit {visit}", exact=True).fill(str(value))
    dose = page.get_by_label("dose_mg, visit 2")
    dose.fill("O.5")
    page.get_by_role("button", name="Place", exact=True).click()
    expect(page.locator("#notice")).to_contain_text("At visit 2, dose_mg is O.5, which is not a number.")
    expect(page.locator("#place-grid .is-invalid")).to_have_value("O.5")
    page.get_by_role("button", name="More rows").click()
    expect(page.locator("#notice")).to_be_hidden()
    page.get_by_label("month, visit 12").focus()
    page.locator("#place-grid .scrolling").evaluate("grid => { grid.scrollTop = 60; }")
    page.locator("#place-grid").get_by_role("columnheader", name="month").click(trial=True)  # nothing covers it
    dose.fill(f"{new.dose_mg.iloc[1]:.2f}".replace(".", ","))
    expect(page.locator("#place-grid .is-invalid")).to_have_count(0)
    page.reload()
    expect(dose).to_have_value(re.compile(r"\d,\d"))
    expect(page.get_by_label("Id of the patient")).to_have_value("P001")
    assert_accessible(page)
    page.get_by_role("button", name="Place", exact=True).click()
    expect(page.locator("#run-error")).to_contain_text("has P001 already")
    page.get_by_role("link", name="Correct the visits").click()
    expect(page.get_by_label("month, visit 4")).to_have_value(str(new.month.iloc[3]))
    page.get_by_label("Id of the patient").fill("P002")
    page.get_by_role("button", name="Place", exact=True).click()
    nearest = study.place(new).nearest("P002").index[0]
    expect(page.locator("#task-headline")).to_contain_text(nearest)
    expect(page.locator("#task-name")).to_have_text("Patient P002")
    studying.unfold(page)
    assert len(studying.plotted(page, "continuation", "plot.data.map(trace => trace.name)")) == 6
    expect(page.locator("#view-task")).to_contain_text("repeating the last value by")
    drawn = studying.plotted(page, "course", "plot.data.map(trace => trace.name)")
    assert drawn[-4:] == ["Fitted course", None, "Forecast", "Measured"]
    expect(page.get_by_role("link", name="Correct the visits")).to_be_visible()

    page.get_by_role("button", name="Place a new patient").click()
    new.assign(patient="P500").to_csv(tmp_path / "new.csv", index=False)
    driving.choose_files(page, "Choose a table", tmp_path / "new.csv")
    expect(page.locator("#place-files")).to_contain_text("new.csv")
    page.get_by_role("button", name="Place", exact=True).click()
    expect(page.locator("#task-name")).to_have_text("Patient P500")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#overview-headline")).to_contain_text("2 patients (P002 and P500) came later")


def test_the_sample_asks_for_a_window_and_then_tests_its_outcome(page, server, clinic):
    page.goto(f"/study/{start_sample(server.workspace, 'visits').id}")
    page.get_by_role("link", name="Groups", exact=True).click()
    expect(page.locator("#view-groups")).to_contain_text("There is no test of admitted")
    page.locator("#view-groups").get_by_role("button", name="Learn from month up to 11").click()
    study = mt.analyze(clinic, **ROLES, outcome="admitted", outcome_time="months_followed", within={"month": (0, 11)})
    expect(page.locator("#view-groups")).to_contain_text(f"log-rank test of {study.outcome_test().tasks:.0f} patients")
    rows = studying.table_rows(page, "#view-groups > .cards")
    assert [int(cells[1]) for cells in rows.values()] == study.outcomes().events.tolist()
    assert studying.plotted(page, "survival", "plot.data.filter(trace => trace.name).length") == len(rows) - 1
    assert_accessible(page)
    page.get_by_role("link", name="Patient", exact=True).click()
    expect(page.locator("#view-task")).to_contain_text("How did those nearest to patient P001 fare?")


def test_periods_an_outcome_and_a_window_are_chosen_in_the_set_up(page, clinic, tmp_path):
    clinic.to_csv(tmp_path / "t.csv", index=False)
    driving.new_study(page)
    driving.upload_table(page, tmp_path / "t.csv")
    page.get_by_text("Outcome and periods").click()
    driving.pick(page, "Outcome", "admitted")
    driving.pick(page, "Window on", "month")
    page.get_by_label("Window to").fill("23")  # it must outlast the next changes, which draw these fields again
    driving.pick(page, "Periods by", "month")
    page.get_by_label("Cut at").fill("11")
    page.keyboard.press("Enter")
    expect(page.locator("#setup-verdict")).to_contain_text("period")
    page.get_by_role("button", name="Use only these rows").click()
    expect(page.locator("#setup-inherited")).to_contain_text("month from 0 to 23")
    assert_accessible(page)
    driving.run(page)
    driving.wait_for_result(page)
    changed = (
        mt.analyze(clinic, **ROLES, periods={"month": [11]}, within={"month": (0, 23)})
        .period_changes()
        .query("changed")
    )
    listed = studying.table_rows(page, "#overview-section-0")
    assert {name for name, cells in listed.items() if len(cells) > 1} == set(changed.index) >= {"P010", "P025"}
    page.locator("#overview-section-0 a").first.click()
    expect(page.locator("#pair-headline")).to_contain_text("This patient has changed")
    page.get_by_role("link", name="Groups", exact=True).click()
    page.locator("#view-groups").get_by_role("button", name="More groups").click()
    expect(page.locator("#view-groups")).to_contain_text("Do the groups differ in admitted?")
