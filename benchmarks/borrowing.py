"""Would borrowing help a Parkinson patient with only 20 recordings?"""

import argparse
import time
from pathlib import Path

import pandas as pd

import mtsim_core as mt

ROWS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    table = mt.read_table(arguments.data / "parkinson" / "parkinsons_updrs.data", task="subject#")
    roles = {"task": "subject#", "target": "total_UPDRS", "exclude": ["motor_UPDRS", "day"], "block": "day"}
    table = table.assign(day=table["test_time"].round())
    for name, more in {"with test_time": [], "voice alone": ["test_time"]}.items():
        started, found = time.perf_counter(), []
        for seed in range(arguments.seeds):
            few = table.groupby("subject#").sample(ROWS, random_state=seed).drop(columns=more)
            relations = mt.relate(few, **roles, settings=mt.Settings(seed=seed))
            found.append(relations.gains().assign(own=relations.coefficients().to_numpy().diagonal()))
        gains = pd.concat(found)
        means, seconds = gains.mean(numeric_only=True), (time.perf_counter() - started) / arguments.seeds
        print(
            f"{name}: mean RMSE alone {means.alone:.2f}, pooled {means.pooled:.2f}, borrowing {means.borrowing:.2f}; "
            f"own coefficient {means.own:.2f}; {gains.verdict.value_counts().to_dict()}; {seconds:.0f} s a run",
            flush=True,
        )


if __name__ == "__main__":
    main()
