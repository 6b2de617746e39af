"""How often mtsim's claims are false, and true, on simulated clinical cohorts and on those simulated from real fits.

Claims are in percent with 95% intervals, and the other figures are means with their standard errors.
Results are kept as they come, so a run that was interrupted goes on where it stopped.
"""

import argparse
import hashlib
import json
import re
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

import mtsim_core as mt
from benchmarks.cohorts.cohort import Truth
from benchmarks.cohorts.refitted import SOURCES, simulate_from_fit
from benchmarks.cohorts.scoring import score_study
from benchmarks.cohorts.simulated import CONDITIONS, simulate, simulate_mostly_zero
from benchmarks.rates import rate

KEY = ("condition", "truth", "seed", "patients")
CASES = {
    **{name: ("degrees",) if each.shape else get_args(Truth) for name, each in CONDITIONS.items()},
    **{name: ("degrees", "groups") for name, each in CONDITIONS.items() if each.course != "line"},
    "one group wider": ("groups",),
    "mostly zero": ("groups",),
    **{f"real: {name}": ("same", "degrees") for name in SOURCES},
    "real: epilepsy": ("same",),  # its fit has no spread of slopes
}
CLAIMS = {
    "false differ": "Differ, falsely",
    "false groups": "Groups, falsely",
    "true differ": "Differ, truly",
    "drifted": "Drifted apart",
    "true groups": "Groups, truly",
    "too many groups": "A group too many",
}
MEANS = {"rand": "Adjusted Rand index", "rand by slope": "Index by slope alone", "bands": "Bands", "placed": "Placed"}


def run(condition: str, truth: Truth, seed: int, patients: int) -> dict:
    size = {"patients": patients} if patients else {}
    if condition in CONDITIONS:
        cohort = simulate(CONDITIONS[condition], truth, seed, **size)
    elif condition == "mostly zero":
        cohort = simulate_mostly_zero(seed, **size)
    else:
        cohort = simulate_from_fit(SOURCES[condition.removeprefix("real: ")], truth, seed, **size)
    start = time.process_time()
    try:
        found = score_study(cohort, truth)
    except Exception:  # one failure is a result, and must not end a long run
        found = {"error": traceback.format_exc(limit=-2)}
    return dict(zip(KEY, (condition, truth, seed, patients), strict=True), **found, cpu=time.process_time() - start)


def default_cache() -> Path:
    """Named after the code of mtsim and of this benchmark, so that it never holds another version's results."""
    files = [file for folder in (mt.__file__, __file__) for file in sorted(Path(folder).parent.rglob("*.py"))]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return Path(tempfile.gettempdir()) / f"mtsim-cohorts-{digest[:12]}.jsonl"


def collect(wanted: list[tuple], cache: Path, jobs: int) -> pd.DataFrame:
    with cache.open("a+", buffering=1) as file, threadpool_limits(1):
        file.seek(0)
        done = {tuple(result[name] for name in KEY): result for result in map(json.loads, file)}
        missing = [key for key in wanted if key not in done]
        results = Parallel(jobs, return_as="generator")(delayed(run)(*key) for key in missing)
        for key, result in zip(missing, results, strict=True):
            done[key] = result
            file.write(json.dumps(result) + "\n")
    return pd.DataFrame([done[key] for key in wanted], columns=[*KEY, *CLAIMS, *MEANS, "cpu", "error"])


def _mean(values: pd.Series) -> str:
    if values.count() < 2:
        return f"{values.mean():.3f}" if values.count() else "–"
    return f"{values.mean():.3f} ± {values.sem():.3f}"


def markdown(results: pd.DataFrame) -> Iterator[str]:
    headings = ["Condition", "Truth", "Cohorts", *CLAIMS.values(), *MEANS.values(), "CPU s"]
    yield f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|"
    for case, rows in results.groupby(["condition", "truth"], sort=False):
        count = f"{len(rows)}" + (f", {rows.error.count()} failed" if rows.error.count() else "")
        figures = [*(rate(rows[name].dropna()) for name in CLAIMS), *(_mean(rows[name]) for name in MEANS)]
        yield f"| {' | '.join([*case, count, *figures])} | {rows.cpu.mean():.2f} |"
    yield f"\n{len(results)} studies took {results.cpu.sum():.0f} CPU seconds."
    for failed in results.dropna(subset="error").drop_duplicates("error").itertuples():
        yield f"\n{failed.condition}, {failed.truth}, seed {failed.seed}:\n{failed.error}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seeds", nargs=2, type=int, default=(1000, 100), metavar=("FIRST", "COUNT"), help="tune on those under 1000")
    add("--group-seeds", type=int, default=20, help="how many of them get two groups, whose means need fewer")
    add("--only", type=re.compile, default="", metavar="REGEX", help=f"searched for in: {'; '.join(CASES)}")
    add("--truths", nargs="+", choices=get_args(Truth), default=get_args(Truth))
    add("--patients", type=int, default=0, help="by default 60, or at most 100 of a real cohort's")
    add("--jobs", type=int, default=1)
    add("--cache", type=Path, default=default_cache())
    arguments = parser.parse_args()
    first, count = arguments.seeds
    wanted = [
        (condition, truth, first + step, arguments.patients)
        for step in range(count)
        for condition in filter(arguments.only.search, CASES)
        for truth in CASES[condition]
        if truth in arguments.truths and (truth != "groups" or step < arguments.group_seeds)
    ]
    if not wanted:
        parser.error("no condition, truth and seed is left to run")
    print(f"mtsim from {Path(mt.__file__).parent}; results are kept in {arguments.cache}\n", flush=True)
    print(*markdown(collect(wanted, arguments.cache, arguments.jobs)), sep="\n")
