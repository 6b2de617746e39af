"""Cohorts with a handful of visits a patient, from the upload to the report."""

import pytest
from playwright.sync_api import expect

from benchmarks.short_records import simulate_short_records
from browser import driving, studying
from mtsim_app.views.start import start_sample
from mtsim_core.sample_data.clinic import TARGET, simulate_clinic


@pytest.mark.parametrize(
    ("name", "target", "patients", "verdict"),
    [("pbc", "log_bili", 312, "no clear groups"), ("epilepsy", "y", 59, "no sign")],
)
def test_a_real_cohort_keeps_every_patient(page, shared, name, target, patients, verdict):
    driving.new_study(page)
    driving.upload_table(page, shared / "clinical" / f"{name}.csv")
    if (guessed := driving.dropdown(page, "Score to follow").inner_text().strip()) != target:
        driving.pick(page, "Score to follow", *{guessed, target} - {"None"})
    expect(page.get_by_label(target, exact=True).and_(page.locator("input"))).to_have_count(0)
    driving.run(page)
    driving.wait_for_result(page)
    expect(page.locator(".study-head .size")).to_contain_text(f"{patients} ")
    expect(page.locator("#overview-headline")).to_contain_text(f"in how {target} changes")
    assert len(studying.plotted(page, "heatmap", "plot.layout.meta.tasks")) == patients
    page.get_by_role("link", name="Groups", exact=True).click()
    expect(page.locator("#groups-headline")).to_contain_text(verdict)
    assert "mixed model" in page.request.get(f"/study/{driving.study_id(page)}/export/report.html").text()


def test_short_records_show_groups_and_a_patients_visits(page, server):
    page.goto(f"/study/{start_sample(server.workspace, 'visits').id}")
    driving.wait_for_run(page)
    driving.wait_for_result(page)
    expect(page.locator("#overview-headline")).to_contain_text("Patients differ in how symptom_score changes over time")
    expect(page.locator("#overview-headline")).to_contain_text("four groups")
    page.get_by_role("link", name="Groups", exact=True).click()
    expect(page.locator("#view-groups")).to_contain_text("stay as they are when the weights change")
    expect(page.locator("#groups-members a", has_text="?").first).to_be_visible()

    studying.visit(page, f"/study/{driving.study_id(page)}?view=task&task=P002")
    points = studying.plotted(page, "course", "Array.from(plot._fullData.find(trace => trace.mode === 'markers').y)")
    assert points == pytest.approx(simulate_clinic()[0].query("patient == 'P002'")[TARGET].tolist())


def test_one_click_runs_the_better_model(page, tmp_path):
    simulate_short_records(1).table.query("patient <= 24").to_csv(tmp_path / "short.csv", index=False)
    driving.new_study(page)
    driving.upload_table(page, tmp_path / "short.csv")
    driving.choose_model(page, "forest")
    driving.run(page)
    driving.wait_for_result(page)
    first = driving.study_id(page)
    page.get_by_role("link", name="Checks", exact=True).click()
    page.get_by_role("button", name="Run again with the mixed model").first.click()
    page.wait_for_url(lambda url: first not in url)
    driving.wait_for_result(page)
    page.get_by_role("link", name="Checks", exact=True).click()
    expect(page.locator("#view-checks .fold")).to_contain_text("mixed model")
