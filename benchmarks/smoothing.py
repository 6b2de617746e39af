"""How far does smoothing move the distances between the bike stations? The paper's Table 4."""

import argparse
import tempfile
import time
from pathlib import Path

import mtsim_core as mt
from benchmarks.speed.tables import stations

BINS = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bikes/")
    parser.add_argument("--cache", help="keeps the fits for another run")
    arguments = parser.parse_args()
    table = stations(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:

        def timed(**settings: str) -> mt.Study:
            started, chosen = time.perf_counter(), mt.Settings(bins=BINS, **settings)  # type: ignore[arg-type]
            study = mt.analyze(table, task="task", target="y", settings=chosen, cache=arguments.cache or scratch)
            print(f"{study}, {settings or 'not smoothed'}: {time.perf_counter() - started:.0f} s", flush=True)
            return study

        timed()
        for preset in ("response", "published"):
            print(timed(preset=preset, smoothing="distances").smoothing().round(4).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
