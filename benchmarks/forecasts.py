"""Forecasts of last visits, beside the last value, a linear mixed model and leaspy.

Each is measured by `backtest`; with the final visits taken out of the table before mtsim sees it; and as forecasts are
used, on each patient's next visit after the table is cut at one time of follow-up.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.regression.mixed_linear_model import MixedLM

import mtsim_core as mt

CASES = [
    ("clinical/pbc.csv", "id", "day", "log_bili", "status"),
    ("cohorts/paquid.csv", "ID", "age", "MMSE", "dem"),
    ("cohorts/paquid.csv", "ID", "age", "IST", "dem"),
]
"""The last column is above 0 for a patient who in the end dies or has a transplant, or gets dementia."""
OTHERS = [
    ("clinical/pbc.csv", "id", "day", "albumin", "status"),
    ("cohorts/paquid.csv", "ID", "age", "BVRT", "dem"),
    ("cohorts/paquid.csv", "ID", "age", "CESD", "dem"),
    ("cohorts/parkinson_simulated.csv.gz", "ID", "TIME", "MDS2_total", None),
    ("cohorts/milk.csv", "Cow", "Time", "protein", None),
    ("cohorts/sitka.csv", "tree", "Time", "size", None),
    ("clinical/sleep.csv", "Subject", "Days", "Reaction", None),
    ("cohorts/exercise.csv", "subject", "age", "exercise", None),
]
CUTS = (0.55, 0.7, 0.85)


def split(table, task, when):
    """Without and with only the last visit of each task that has three."""
    hidden = table[table.groupby(task)[when].transform("size") >= 3].sort_values(when).groupby(task).tail(1)
    return table.drop(hidden.index), hidden


def cut(table, task, when, share):
    """The `share` of the visits that came soonest after each task's first, and the next of each task that has two."""
    since = table[when] - table.groupby(task)[when].transform("min")
    seen, later = table[since <= since.quantile(share)], table[since > since.quantile(share)]
    return seen, later[later[task].map(seen[task].value_counts()) >= 2].sort_values(when).groupby(task).head(1)


def rmse(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def simpler_forecasts(seen, hidden, task, when, target):
    def lines(part):
        return np.column_stack([np.ones(len(part)), (part[when] - seen[when].mean()) / seen[when].std()])

    with warnings.catch_warnings(action="ignore"):
        mixed = MixedLM(seen[target].to_numpy(), lines(seen), seen[task], lines(seen)).fit()
    own = pd.DataFrame(mixed.random_effects).T.loc[hidden[task]].to_numpy()
    last = hidden[task].map(seen.sort_values(when).groupby(task)[target].last())
    return pd.DataFrame({"last value": last, "linear mixed model": np.vecdot(lines(hidden), mixed.fe_params + own)})


def within_reach(study, hidden, task, when, target=None):
    """The rows that mtsim does not refuse as too far ahead, found by halving."""
    try:
        study.predict(hidden[[task, when]], target=target)
    except mt.MtsimError as error:
        if "too far" not in str(error):
            raise
        halves = (hidden.iloc[: len(hidden) // 2], hidden.iloc[len(hidden) // 2 :]) if len(hidden) > 1 else ()
        return pd.concat([hidden.iloc[:0], *(within_reach(study, half, task, when, target) for half in halves)])
    return hidden


def forecast(seen, hidden, task, when, target):
    """The `hidden` rows with each forecast's error, whether mtsim's interval held, and its width."""
    study = mt.analyze(seen[[task, when, target]], task=task, target=target)
    with warnings.catch_warnings(action="ignore"):
        found = study.predict(hidden := within_reach(study, hidden, task, when))
    errors = simpler_forecasts(seen, hidden, task, when, target).assign(mtsim=found.estimate)
    held = hidden[target].between(found.low, found.high)
    return hidden.join(errors.sub(hidden[target], axis=0)).assign(held=held, width=found.high - found.low)


def print_errors(name, rows, error, coverage, width):
    others = rows[["last value", "linear mixed model"]].apply(rmse)
    print(
        f"{name}, {len(rows)} visits: RMSE {error:.3f}, {error / others.min() - 1:+.1%} beside the better of "
        f"{others.round(3).to_dict()}; coverage {coverage:.1%}, mean width {width:.3g}",
        flush=True,
    )


def print_real(folder, cases):
    for file, task, when, target, event in cases:
        columns, table = (task, when, target), pd.read_csv(folder / file).dropna(subset=[when, target])
        seen, hidden = split(table, task, when)
        own = mt.analyze(table[[*columns]], task=task, target=target).backtest().loc["mtsim"]
        # The backtest leaves out the visits that came longest after the one before.
        gaps = hidden[when] - hidden[task].map(seen.groupby(task)[when].max())
        tested = hidden.loc[gaps.nsmallest(int(own.tasks)).index]
        simpler = simpler_forecasts(seen, tested, *columns).sub(tested[target], axis=0)
        print_errors(f"{target}, backtest", simpler, own.rmse, own.coverage, own.width)
        cuts = [both for share in CUTS if len((both := cut(table, task, when, share))[1])]
        following = pd.concat([forecast(*both, *columns) for both in cuts], ignore_index=True)
        for name, rows in {"final visits": forecast(seen, hidden, *columns), "next visits": following}.items():
            print_errors(f"{target}, {name}", rows, rmse(rows.mtsim), rows.held.mean(), rows.width.mean())
            if event:
                without, having = rows.held.groupby(rows[event] > 0).mean()
                print(f"  coverage {having:.1%} in those who come to have the event, and {without:.1%} in the others")


def print_beside_leaspy(folder, python):
    seen, hidden = split(pd.read_csv(folder / "cohorts" / "parkinson_simulated.csv.gz"), "ID", "TIME")
    scores = list(seen.columns[2:])
    mt.analyze(seen.head(300), task="ID", target=scores[0], features=["TIME"])  # loads the compiled kernels
    start = time.process_time()
    study = mt.analyze(seen, task="ID", target=scores, features=["TIME"])
    hidden = within_reach(study, hidden, "ID", "TIME", scores[0])
    found = {"mtsim": pd.DataFrame({each: study.predict(hidden, target=each).estimate for each in scores})}
    seconds = {"mtsim": time.process_time() - start}
    found["last value"] = seen.sort_values("TIME").groupby("ID").last().loc[hidden.ID]
    if python:
        with tempfile.TemporaryDirectory() as work:
            paths = [Path(work, f"{name}.csv") for name in ("seen", "hidden", "found")]
            seen.to_csv(paths[0], index=False)
            hidden.to_csv(paths[1], index=False)
            command = [python, "-P", Path(__file__).with_name("leaspy_forecasts.py"), *paths]
            seconds["leaspy"] = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            found["leaspy"] = pd.read_csv(paths[2])
    for name, own in found.items():
        took = f" in {seconds[name]:.1f} CPU seconds" if name in seconds else ""
        error = rmse(own[scores].to_numpy() - hidden[scores].to_numpy())
        print(f"Ten simulated Parkinson scores, {len(hidden)} visits, {name}: RMSE {error:.4f}{took}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--leaspy", metavar="PYTHON", help="the Python of an environment that has leaspy")
    parser.add_argument("--only", choices=["real", "others", "parkinson"])
    arguments = parser.parse_args()
    for name, cases in {"real": CASES, "others": OTHERS}.items():
        if arguments.only in (None, name):
            print_real(arguments.data, cases)
    if arguments.only in (None, "parkinson"):
        print_beside_leaspy(arguments.data, arguments.leaspy)
