"""Choose each method's settings on validation rows, then print its test accuracy over several seeds."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.amtnn.data import SETS
from benchmarks.amtnn.runs import Run

SEEDS = range(100, 105)
CANDIDATES = {
    "planted": {"rate": (3e-3, 1e-2), "kappa1": (0.2, 1.0), "rho": (0.01, 0.1), "kappa2": (0.05, 0.2)},
    "amazon": {
        "rate": (3e-4, 1e-3, 3e-3),
        "kappa1": (0.03, 0.2, 1.0),
        "rho": (0.01, 0.1, 1.0),
        "kappa2": (0.05, 0.2, 1.0),
    },
    "digits": {"rate": (3e-3, 1e-2), "kappa1": (0.2, 1.0), "rho": (0.03, 0.3), "kappa2": (0.2, 1.0)},
}

Results = Callable[[Sequence[Run]], list[dict[str, Any]]]


def chosen(name: str, results: Results) -> dict[str, Run]:
    """Each method tries as many values of one setting, on seed 0, and takes over the rest from the simpler ones."""

    def best(run: Run, setting: str) -> Run:
        runs = [replace(run, **{setting: value}) for value in CANDIDATES[name.partition("-")[0]][setting]]
        return runs[np.argmax([np.mean(result["validation"]) for result in results(runs)])]

    uniform = best(Run(name), "rate")
    weighted = best(replace(uniform, coefficients="learnt"), "kappa1")
    methods = {"Uniform": uniform, "Weighted": weighted}
    for letter, divergence in {"H": "h", "W": "wasserstein"}.items():
        adversarial = methods[f"Adversarial {letter}"] = best(replace(uniform, divergence=divergence), "rho")
        methods[f"AMTNN {letter}"] = best(replace(weighted, divergence=divergence, rho=adversarial.rho), "kappa2")
    return methods


def _margin(values: np.ndarray) -> float:
    return float(stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)))


def report(name: str, results: Results) -> None:
    methods, seeds = chosen(name, results), SEEDS
    found = iter(results([replace(run, seed=seed) for run in methods.values() for seed in seeds]))
    print(f"\n{name}: {', '.join(SETS[name][1])}; mean ± half its 95% interval over {len(seeds)} seeds")
    baseline = None
    for method, run in methods.items():
        own = [next(found) for _ in seeds]
        scores = np.array([result["test"] for result in own])
        means = scores.mean(axis=1)
        baseline = means if baseline is None else baseline
        print(
            f"{method:14} {scores.mean(axis=0).round(1)} {means.mean():.2f} ± {_margin(means):.2f}, "
            f"against uniform {np.mean(means - baseline):+.2f} ± {_margin(means - baseline):.2f}, "
            f"ahead in {(means > baseline).sum()} "
            f"(rate {run.rate}, kappa1 {run.kappa1}, kappa2 {run.kappa2}, rho {run.rho})",
            flush=True,
        )
        if run.coefficients == "learnt":
            print(" " * 14, np.mean([result["coefficients"] for result in own], axis=0).round(2).tolist(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--keep", type=Path, default=Path("build/amtnn"), help="Finished runs, which are not repeated.")
    arguments = parser.parse_args()
    arguments.keep.mkdir(parents=True, exist_ok=True)
    with Parallel(-1) as parallel:
        for name in arguments.sets:
            report(name, lambda runs: parallel(delayed(run.result)(arguments.data, arguments.keep) for run in runs))


if __name__ == "__main__":
    main()
