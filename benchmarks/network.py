"""Does the multi-task network learn the bike stations, and does it rank their distances as forests do?"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import mtsim_core as mt
from benchmarks.speed.tables import stations
from mtsim_core.api.study import get_comparison


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    hours = pd.read_parquet(data / "bikes" / "bicimad_2019h2_hourly.parquet", columns=["time"])["time"]
    table = stations(data).assign(day=pd.to_datetime(hours).dt.normalize())
    roles = {"task": "task", "target": "y", "exclude": ["day"]}

    forests = mt.analyze(table, **roles, settings=mt.Settings(bins=30))
    for sharing, guide in {"equal": None, "guided by the forests": forests}.items():
        started = time.perf_counter()
        network = mt.analyze(table, **roles, block="day", guide=guide, settings=mt.Settings(bins=30, model="network"))
        seconds = time.perf_counter() - started
        losses = [summary.loss for summary in get_comparison(network).data.summaries if summary.loss.of_the_mean]
        print(
            f"Sharing {sharing}, {seconds:.0f} s. Held-out days: RMSE {np.mean([loss.value for loss in losses]):.2f} "
            f"against {np.mean([loss.of_the_mean for loss in losses]):.2f} for each station's mean; better at "
            f"{sum(loss.r2 > 0 for loss in losses)} of {len(losses)} stations whose target varies. "
            f"Rank correlation with the forests' distances: {agreement(network, forests):.3f}; "
            f"under the same weights: {agreement(network, forests, forests.importances.mean().to_dict()):.3f}",
            flush=True,
        )


def agreement(one: mt.Study, other: mt.Study, weights: dict[str, float] | None = None) -> float:
    studies = [study.weighted(weights) if weights else study for study in (one, other)]
    pairs = ~np.eye(len(one.tasks), dtype=bool)
    return spearmanr(*(study.distances().to_numpy()[pairs] for study in studies), nan_policy="omit").statistic


if __name__ == "__main__":
    main()
