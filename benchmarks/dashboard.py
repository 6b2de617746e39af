"""How long people wait in the browser: from Run to the heatmap, and from a weight change to its picture."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.browsing import driving, served_page, studying

MOVES = 21
# From the input event until the frame after Plotly has drawn all. Without a pointer down it counts as a release.
TIME_A_MOVE = """async ([chart, place]) => {
  const slider = document.querySelector(".weight [type=range]");
  const plot = document.querySelector(`#${chart} .js-plotly-plot`);
  const drawn = new Promise((done) => plot.once("plotly_afterplot", done));
  const start = performance.now();
  slider.value = place;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  await drawn;
  do await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  while (document.querySelector(".shown .dash-graph--pending"));
  return performance.now() - start;
}"""
LIVE_CHART = {"overview": "heatmap", "task": "ranking", "pair": "contributions"}


def milliseconds_to_paint(page: Any, address: str, view: str, *, dragging: bool) -> np.ndarray:
    studying.visit(page, f"{address}?view={view}")
    studying.plotted(page, LIVE_CHART[view], "0")
    if dragging:
        page.locator(".weight [type=range]").first.dispatch_event("pointerdown")
    times = []
    for move in range(MOVES + 2):
        times.append(page.evaluate(TIME_A_MOVE, [LIVE_CHART[view], 10 + 3 * move]))
        studying.settled(page)
        page.wait_for_timeout(100)
    return np.array(times[2:])


def report_painting(page: Any, address: str, name: str, views: tuple[str, ...] = tuple(LIVE_CHART)) -> None:
    for view in views:
        for dragging in (True, False):
            times = milliseconds_to_paint(page, address, view, dragging=dragging)
            how = "while dragging" if dragging else "on release"
            print(f"{name}, {view}, {how}: median {np.median(times):.0f} ms, slowest {times.max():.0f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    with served_page() as (_, page):
        study_id = driving.new_study(page)
        driving.upload_table(page, data / "parkinson" / "parkinsons_updrs.data")
        driving.call_tasks(page, "patient")
        start = time.perf_counter()
        driving.run(page)
        studying.heatmap(page)
        print(f"Parkinson, fitted forests, from Run to the heatmap: {time.perf_counter() - start:.1f} s", flush=True)
        report_painting(page, f"/study/{study_id}", "42 patients")


if __name__ == "__main__":
    main()
