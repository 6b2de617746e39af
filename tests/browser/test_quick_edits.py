"""Edits that follow one another before the set-up page has been drawn again, as on a slow line or a busy server."""

from contextlib import contextmanager

from browser import driving
from browser.driving import expect
from support.small_study import visits, write_table

CALLBACKS = "**/_dash-update-component*"


@contextmanager
def not_drawn_again(page):
    """Holds back the requests that draw the page. Playwright sends them on once the route is removed."""
    page.route(CALLBACKS, lambda route: "setup-verdict" in route.request.post_data or route.continue_())
    yield
    page.unroute(CALLBACKS)


def saved(page):
    return page.expect_response(lambda response: '"field"' in (response.request.post_data or ""))


def test_ticks_count_while_the_table_is_being_read_again(page, server, tmp_path):
    folder = server.workspace.open(driving.new_study(page))
    driving.upload_table(page, write_table(tmp_path / "visits.csv", visits()))
    expect(page.locator("#setup-verdict")).to_have_text("Ready to compare 3 patients on 2 features.")
    driving.unfold(page, "attributes")
    driving.unfold(page, "visits")

    with not_drawn_again(page):
        with saved(page):
            driving.pick(page, "Visit or time column", "record_id")
        with saved(page):
            page.get_by_label("sleep", exact=True).uncheck()
        with saved(page):
            page.locator("#attributes").get_by_label("age").uncheck()

    expect(page.locator("#setup-verdict")).to_have_text("Ready to compare 3 patients on 1 feature.")
    expect(page.get_by_label("sleep", exact=True)).not_to_be_checked()
    setup = folder.setup()
    assert (setup.columns.block, setup.ticks, setup.columns.attributes) == ("record_id", {"sleep": False}, ())


def test_buttons_are_not_replaced_under_the_pointer_while_the_table_is_read(page, server, tmp_path):
    driving.new_study(page)
    driving.upload_table(page, write_table(tmp_path / "first.csv"))
    driving.choose_files(page, "Choose a table", write_table(tmp_path / "second.csv", visits(41)))
    buttons = [
        page.get_by_role("button", name=name).element_handle() for name in ("Remove second.csv", "Go back to it")
    ]
    expect(page.locator("#table-size")).to_contain_text("123 rows")
    assert [button.evaluate("node => node.isConnected") for button in buttons] == [True, True]
