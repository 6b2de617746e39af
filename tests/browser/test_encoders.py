"""Images and synonyms, set up in the browser."""

import pytest
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from browser import driving
from browser.driving import expect
from mtsim_core.sample_data import shapes
from mtsim_core.sample_data.catalogue import write_sample
from support.small_study import visits, write_table


def test_the_image_sample_is_uploaded_and_shows_its_groups(page, server, tmp_path):
    pytest.importorskip("torch")
    table, images = write_sample("images", tmp_path)
    viewers = list(shapes.GROUPS)
    folder = server.workspace.open(driving.new_study(page))
    driving.upload_table(page, table)
    driving.choose_files(page, "Choose a zip of images", images)  # unfolded, since the table names images
    expect(page.locator("#setup-images")).to_contain_text(images.name)
    expect(page.locator("#setup-verdict")).to_have_text("Ready to compare 9 tasks on 5 concepts.")
    driving.run_linear(page)
    driving.wait_for_result(page)

    study = mt.load(folder.result)
    driving.assert_heatmap_shows(page, study)
    assert tuple(study.features) == shapes.CONCEPTS
    assert adjusted_rand_score(list(shapes.GROUPS.values()), study.clusters(3)[viewers]) == 1
    page.get_by_text("What these features mean").click()
    expect(page.locator("#meanings")).to_contain_text("red is the predicted probability of '1'; held-out accuracy")


def test_two_files_with_age_and_edad_are_compared_on_one_feature(page, server, tmp_path):
    table = visits()[["patient", "dose", "sleep", "score"]].rename(columns={"sleep": "age"})
    first, second, _ = (rows.drop(columns="patient") for _, rows in table.groupby("patient"))
    files = [
        write_table(tmp_path / "leeds.csv", first),
        write_table(tmp_path / "madrid.csv", second.rename(columns={"age": "edad"})),
    ]
    folder = server.workspace.open(driving.new_study(page))
    driving.choose_files(page, "Choose a table", files)
    expect(page.locator("#setup-verdict")).to_have_text("Ready to compare 2 tasks on 3 features.")
    page.get_by_text("Two names for one feature").click()

    def join(name, other):
        driving.pick(page, "The column", name)
        driving.pick(page, "Is the same as", other)
        page.get_by_role("button", name="Join them").click()

    join("dose", "age")
    expect(page.locator("#setup-table .alert")).to_contain_text("declared the same, but they differ")
    page.get_by_role("button", name="Separate dose").click()
    expect(page.locator("#setup-verdict")).to_have_text("Ready to compare 2 tasks on 3 features.")
    join("edad", "age")
    expect(page.locator("#setup-verdict")).to_have_text("Ready to compare 2 tasks on 2 features.")
    driving.run_linear(page)
    named_alike = mt.analyze({"leeds": first, "madrid": second}, target="score", settings=mt.Settings(model="linear"))
    driving.assert_heatmap_shows(page, named_alike)
    assert folder.study_data().columns.same == {"edad": "age"}
