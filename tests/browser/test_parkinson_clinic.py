"""The first sample, from the start page to its heatmap. One run serves for its planted truth too."""

import pytest
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from browser import driving, studying
from browser.driving import expect
from mtsim_core.sample_data.parkinson_clinic import ARM_EFFECT, SCORES, simulate_parkinson_clinic


def test_it_finds_what_was_planted_and_a_score_has_one_switch(page, server):
    table, courses = simulate_parkinson_clinic()
    page.goto("/")
    expect(page.locator(".sample").first).to_contain_text("Simulated Parkinson clinic")
    page.locator(".sample").first.click()
    driving.wait_for_run(page)
    driving.wait_for_result(page)
    expect(page.locator("#overview-headline")).to_contain_text("three groups")

    study = mt.load(server.workspace.open(driving.study_id(page)).result)
    followed = table.groupby("patient").size().to_numpy() >= 6  # a course hardly shows within two years
    assert adjusted_rand_score(courses[followed], study.clusters()[followed]) > 0.85
    arm = study.attribute_effects().query("attribute == 'arm' and feature == 'year'").set_index("target")
    assert arm.low["motor_score"] < -ARM_EFFECT["exercise"] < arm.high["motor_score"]
    assert (arm.p_adjusted < 0.05).to_dict() == {score: score == "motor_score" for score in SCORES}

    page.get_by_role("switch", name="falls").click()
    expect(studying.slider(page, "falls ~ levodopa_mg")).to_be_disabled()
    tasks, cells = studying.heatmap(page)
    assert cells == pytest.approx(
        study.weighted({"falls": 0}, mode="scale").distances().loc[tasks, tasks].to_numpy(), rel=1e-5
    )

    page.get_by_role("link", name="Patient", exact=True).click()
    points = studying.plotted(page, "course-2", "Array.from(plot._fullData.find(each => each.name == 'Measured').y)")
    assert points == table.query("patient == 'P001'").cognitive_score.tolist()

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="Compare outcomes by cognitive_score up to year 5.5").click()
    driving.wait_for_run(page)
    driving.wait_for_result(page)
    expect(page.locator("#view-groups")).to_contain_text("There are two groups")
    fared = mt.load(server.workspace.open(driving.study_id(page)).result).outcomes()
    assert (fared.events / fared.tasks)[2] > 3 * (fared.events / fared.tasks)[1]
