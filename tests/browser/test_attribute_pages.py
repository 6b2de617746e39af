"""What goes with the differences, on the Overview."""

from playwright.sync_api import expect

import mtsim_core as mt
from benchmarks.attributes import simulate
from browser import studying


def test_one_click_shows_an_attributes_curves_and_orders_the_heatmap_by_it(page, server):
    table = simulate(0, 24, slope=1)
    study = mt.analyze(table.assign(site=table.id // 2 % 3), task="id", target="y")
    studying.visit(page, studying.put(server, study))
    expect(page.locator("#overview-headline")).to_contain_text("Where arm is 1")
    expect(page.get_by_text("How does y change over time, by arm?")).to_be_visible()

    page.get_by_text("Tests and p values").click()
    page.get_by_role("link", name="site", exact=True).click()
    expect(page.get_by_text("How does y change over time, by site?")).to_be_visible()
    studying.settled(page)
    sites = [int(task) // 2 % 3 for task in studying.plotted(page, "heatmap", "plot.layout.meta.tasks")]
    assert sites == sorted(sites)
