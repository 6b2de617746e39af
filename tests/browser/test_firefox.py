"""The main path in a second engine."""

import shutil

import pytest

from browser.driving import expect
from browser.studying import heatmap, slider
from support.small_study import write_table

# Every name leads to this machine, so Firefox's own services reach nobody.
PREFERENCES = {"network.dns.forceResolve": "127.0.0.1", "network.trr.mode": 5, "network.proxy.type": 0}
AS_IT_IS = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")


def test_from_an_upload_to_live_weights(playwright_driver, server, tmp_path):
    executable = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("Firefox is not on PATH")
    options = {"channel": "moz-firefox", "executable_path": executable, "firefox_user_prefs": PREFERENCES}
    with playwright_driver.firefox.launch(**options) as firefox:
        page, errors = firefox.new_page(no_viewport=True, **AS_IT_IS), []
        page.on("pageerror", errors.append)
        page.goto(server.url)
        page.get_by_role("button", name="New study").click()
        expect(page.locator("#table-upload-zone")).to_be_visible()
        page.locator("#table-upload-zone").evaluate(
            """(zone, text) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([text], "visits.csv"));
                zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
            }""",
            write_table(tmp_path / "visits.csv").read_text(),
        )
        expect(page.locator("#setup-verdict")).to_contain_text("Ready to compare 3 tasks")
        page.get_by_role("button", name="Run", exact=True).click()
        expect(page.locator("#overview-headline")).to_contain_text("1 and task 2 are most alike", timeout=120_000)
        before = heatmap(page)[1]
        slider(page, "dose").press("Home")
        assert heatmap(page)[1].max() < before.max() / 2
        page.get_by_role("link", name="Pair", exact=True).click()
        expect(page.locator("#pair-curves .scatterlayer path").first).to_be_attached()
    assert not errors
