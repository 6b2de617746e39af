"""How long people wait in the browser: for a view to open, and from a weight change to its picture."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.browsing import driving, served_page, studying
from benchmarks.simulated_studies import FEATURES, simulated_study
from mtsim_app.views.study.page import MOST_TASKS_LIVE

DATA = Path("../shared/data")
SIMULATED = (264, 2000)
VIEWS = ("overview", "task", "pair", "groups", "checks")
# From the input event until the frame after all in sight is drawn. Without a pointer down it counts as a release.
TIME_A_MOVE = """async (place) => {
  const [study, slider] = ["#study", ".weight [type=range]"].map((selector) => document.querySelector(selector));
  const painted = new Promise((done) => {
    const watcher = new MutationObserver(() => "busy" in study.dataset || done(watcher.disconnect()));
    watcher.observe(study, { attributeFilter: ["data-busy"] });
  });
  const start = performance.now();
  slider.value = place;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  await painted;
  return performance.now() - start;
}"""


def milliseconds_to_paint(page: Any, moves: int, *, dragging: bool) -> np.ndarray:
    """Each move is to weights that the server has not seen, and starts from an idle page."""
    slider, times = page.locator(".weight [type=range]").first, []
    if dragging:
        slider.dispatch_event("pointerdown")
    for move in range(moves + 1):
        times.append(page.evaluate(TIME_A_MOVE, 10 + 3 * move + dragging))
        if not dragging:
            studying.finished(page)
    slider.dispatch_event("pointerup")
    studying.finished(page)
    return np.array(times[1:])


def report_painting(page: Any, address: str, name: str, *, live: bool = True, views: Sequence[str] = VIEWS) -> None:
    """Where the pages are not `live`, they wait for the slider's release."""
    for view in views:
        start = time.perf_counter()
        studying.visit(page, f"{address}?view={view}")
        figures = [f"opens in {time.perf_counter() - start:.1f} s"]
        studying.finished(page)
        for dragging in (True, False) if live else (False,):
            times = milliseconds_to_paint(page, 11 if live else 3, dragging=dragging)
            how = "dragging" if dragging else "release"
            figures.append(f"{how} {np.median(times):.0f} ms (slowest {times.max():.0f})")
        print(f"{name}, {view}: {'; '.join(figures)}", flush=True)


def paint_times(data: Path = DATA, simulated: Sequence[int] = SIMULATED) -> None:
    """Prints the median time from a weight change to its picture, in a window of 1366 by 768."""
    with served_page() as (server, page):
        table = data / "parkinson" / "parkinsons_updrs.data"
        if table.exists():
            report_painting(page, _run_parkinson(page, table), "42 patients")
        else:
            print(f"Parkinson is left out, since there is no {table}.", flush=True)
        for tasks in simulated:
            address = studying.put(server, simulated_study(tasks))
            name = f"{tasks:,} simulated tasks of {FEATURES} features"
            report_painting(page, address, name, live=tasks <= MOST_TASKS_LIVE)
            held = max(worker.memory_info().rss for worker in psutil.Process(server.process.pid).children())
            print(f"{name}: the web process then holds {held / 2**20:,.0f} MB", flush=True)


def _run_parkinson(page: Any, table: Path) -> str:
    study_id = driving.new_study(page)
    driving.upload_table(page, table)
    driving.call_tasks(page, "patient")
    start = time.perf_counter()
    driving.run(page)
    studying.heatmap(page)
    print(f"Parkinson, fitted forests, from Run to the heatmap: {time.perf_counter() - start:.1f} s", flush=True)
    return f"/study/{study_id}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--simulated", type=int, nargs="*", default=SIMULATED, metavar="TASKS")
    paint_times(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
