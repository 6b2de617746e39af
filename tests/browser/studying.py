"""Driving and reading the pages of a finished study."""

from contextlib import contextmanager

import numpy as np

from mtsim_core.api.study import get_comparison

PAST_A_DOUBLE_CLICK = 350
"""Milliseconds. Plotly takes any two presses within 300 for one, however far apart they fall."""


@contextmanager
def new_tab(profile, **listeners):
    """The `listeners` hear every tab that the test opens. It leaves nothing in the profile but cached files."""
    before = set(profile.pages)
    for event, listener in listeners.items():
        profile.on(event, listener)
    try:
        yield profile.new_page()
    finally:
        for page in set(profile.pages) - before:
            page.close()
        for event, listener in listeners.items():
            profile.remove_listener(event, listener)
        profile.set_offline(False)
        profile.clear_cookies()


def put(server, study, **about):
    """The address of `study` on the server."""
    folder = server.workspace.create(**about)
    folder.save_result(get_comparison(study).data)
    return f"/study/{folder.id}"


def settled(page):
    page.wait_for_selector("#study:not([data-busy]) .view.shown", timeout=120_000)


def finished(page):
    """Settled, with the figures out of sight drawn and what resampling says filled in."""
    settled(page)
    page.wait_for_selector(".view.shown [data-pending]:visible, #study[data-late]", state="detached", timeout=120_000)


def unfold(page):
    """Opens every fold of the view in sight."""
    settled(page)
    page.evaluate("() => document.querySelectorAll('.view.shown .fold').forEach(fold => { fold.open = true; })")


def visit(page, address):
    page.goto(address)
    settled(page)


def plotted(page, chart, reading):
    """`reading` is a JavaScript expression of `plot`, evaluated once Plotly has drawn the latest figure."""
    settled(page)
    plot = f"document.querySelector('#{chart} .js-plotly-plot')"
    page.wait_for_function(f"() => {plot}?._fullData?.length && !document.querySelector('#{chart}[data-pending]')")
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return page.evaluate(f"() => {{ const plot = {plot}; return {reading}; }}")


def heatmap(page):
    """The tasks in the order shown, and the cells."""
    finished(page)  # after a change of weights, the single pairs come late
    tasks, cells = plotted(page, "heatmap", "[plot.layout.meta.tasks, plot._fullData[0].z.map(row => Array.from(row))]")
    return tasks, np.array(cells, float)


def point_at_cell(page, task, other):
    tasks, _ = heatmap(page)
    area = page.locator("#heatmap .nsewdrag[data-subplot=xy]")
    places = {"xaxis": tasks.index(other), "yaxis": tasks.index(task)}
    x, y = (plotted(page, "heatmap", f"plot._fullLayout.{axis}.l2p({place})") for axis, place in places.items())
    area.hover(position={"x": x, "y": y}, force=True)


def single_click(page):
    page.wait_for_timeout(PAST_A_DOUBLE_CLICK)
    page.mouse.down()
    page.mouse.up()


def click_cell(page, task, other):
    point_at_cell(page, task, other)
    page.wait_for_selector("#heatmap .hovertext")
    single_click(page)
    page.wait_for_selector("#view-pair.shown")
    settled(page)


def choose(page, label, typed):
    """Types in one of the boxes that choose a task, and presses Enter."""
    box = page.locator(".view.shown").get_by_label(label, exact=True)
    box.click()
    box.press_sequentially(typed)
    box.press("Enter")
    return box


def slider(page, feature):
    return page.get_by_role("slider", name=f"Weight of {feature}", exact=True)


def table_rows(page, container):
    settled(page)
    rows = page.locator(f"{container} :is(tbody, tfoot) tr")
    return {
        cells[0]: cells[1:]
        for cells in rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")
    }


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()
