"""How much the web process grows while a large CSV is uploaded through the browser and read."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pandas as pd
import psutil

from benchmarks.browsing import driving, served_page
from mtsim_core.limits import MEGABYTE

TARGET_MB = 100
BLOCK_ROWS = 10_000


def write_table(path: Path, megabytes: int) -> int:
    """One block of simulated rows, over and over. Returns the number of rows."""
    random = np.random.default_rng(0)
    block = pd.DataFrame(random.normal(size=(BLOCK_ROWS, 11)), columns=[*(f"x{n}" for n in range(10)), "score"])
    block.insert(0, "patient", np.arange(BLOCK_ROWS) % 50)
    header, _, rows = block.to_csv(index=False).encode().partition(b"\n")
    repeats = -(-megabytes * MEGABYTE // len(rows))
    with path.open("wb") as file:
        file.writelines([header + b"\n", *[rows] * repeats])
    return repeats * BLOCK_ROWS


@contextmanager
def resident_sizes(process: psutil.Process) -> Iterator[list[float]]:
    """The process's resident megabytes, every 10 ms; the first is from before the block."""
    sizes, stop = [process.memory_info().rss / MEGABYTE], Event()

    def watch() -> None:
        while not stop.wait(0.01):
            sizes.append(process.memory_info().rss / MEGABYTE)

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        stop.set()
        watcher.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as scratch, served_page() as (server, page):
        rows = write_table(table := Path(scratch, "large.csv"), megabytes)
        size, folder = table.stat().st_size, server.workspace.open(driving.new_study(page))
        (web,) = psutil.Process(server.process.pid).children()
        start = time.perf_counter()
        with resident_sizes(web) as sizes:
            driving.choose_files(page, "Choose a table", table)
            driving.expect(page.locator("#setup-table")).to_contain_text(table.name)
            stored = time.perf_counter() - start
            driving.expect(page.locator("#table-size")).to_contain_text(f"{rows:,} rows")
        read = time.perf_counter() - start
        assert folder.upload_path(folder.setup().table.files[0]).stat().st_size == size
    growth = max(sizes) - sizes[0]
    print(f"{size / MEGABYTE:,.0f} MB, {rows:,} rows: stored after {stored:.1f} s, previewed after {read:.1f} s")
    print(f"The web process grew by {growth:.1f} MB at most, from {sizes[0]:.0f} MB (target: under {TARGET_MB} MB)")
    raise SystemExit(growth >= TARGET_MB)


if __name__ == "__main__":
    main()
