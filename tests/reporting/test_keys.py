"""Colours, keys and sentences say all that they should, and no more."""

from dataclasses import replace

import mtsim_core as mt
from mtsim_core._utils.wording import natural
from mtsim_core.analyses.distances.heatmap import heatmap_chart
from mtsim_core.analyses.groups.summaries import group_rows, support_sentence
from mtsim_core.api.study import get_comparison
from mtsim_core.reporting.charts import group_colour
from mtsim_core.reporting.registry import headline
from mtsim_core.study.comparison import Comparison
from support.awkward_study import awkward_study
from support.builders import tasks_over


def test_no_two_groups_have_one_colour():
    assert len({group_colour(group) for group in range(1, 201)}) == 200


def test_a_key_names_every_category():
    wards = ("cardiology", "neurology", "oncology", "surgery", "geriatrics", "intensive care")
    data = replace(get_comparison(awkward_study()).data, attributes={"ward": wards})
    keys = " ".join(note["text"] for note in heatmap_chart(Comparison(data)).figure["layout"]["annotations"])
    assert all(ward in keys for ward in wards)


def test_the_colour_bar_says_that_it_clips():
    table = tasks_over(**dict.fromkeys("abcdefghijkl", range(9)))
    models = {task: lambda X, slope=2**place: slope * X.x for place, task in enumerate("abcdefghijkl")}
    figure = heatmap_chart(get_comparison(mt.analyze(table, task="task", models=models))).figure
    cells, key = figure["data"][0], figure["layout"]["annotations"][-1]
    assert cells["z"].max() > cells["zmax"] and key["text"].endswith("or more")


def test_a_group_of_one_is_not_found_again():
    comparison = get_comparison(awkward_study())
    assert support_sentence(comparison, 6, "ward") == ""
    assert all(title.endswith(" alone") for title, _ in group_rows(comparison, 6, "ward").rows)


def test_the_overview_names_a_linkage_that_was_chosen_elsewhere():
    comparison = get_comparison(awkward_study())
    assert "single linkage" in headline(comparison, None, "single")
    assert "linkage" not in headline(comparison)


def test_a_level_of_thousands_of_digits_is_sorted():
    assert natural(["10", "9" * 5000, "b", "2"]) == ["2", "10", "9" * 5000, "b"]
