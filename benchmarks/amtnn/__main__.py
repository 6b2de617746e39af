"""Choose each method's settings on validation rows, then print its test accuracy over several seeds."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.amtnn.data import SETS
from benchmarks.amtnn.printed import DEPARTURES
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


def chosen(start: Run, results: Results) -> dict[str, Run]:
    """Each method tries as many values of one setting, on seed 0, and takes over the rest from the simpler ones."""

    def best(run: Run, setting: str) -> Run:
        runs = [replace(run, **{setting: value}) for value in CANDIDATES[run.name.partition("-")[0]][setting]]
        return runs[np.nanargmax([np.mean(result["validation"]) for result in results(runs)])]

    uniform = best(start, "rate")
    weighted = best(replace(uniform, coefficients="learnt"), "kappa1")
    methods = {"Uniform": uniform, "Weighted": weighted}
    for letter, divergence in {"H": "h", "W": "wasserstein"}.items():
        adversarial = methods[f"Adversarial {letter}"] = best(replace(uniform, divergence=divergence), "rho")
        methods[f"AMTNN {letter}"] = best(replace(weighted, divergence=divergence, rho=adversarial.rho), "kappa2")
    return methods


def _interval(values: np.ndarray, sign: str = "") -> str:
    return f"{values.mean():{sign}.2f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.2f}"


def table(title: str, methods: dict[str, Run], results: Results) -> str:
    """Each method is paired with the first, seed by seed."""
    found = iter(results([replace(run, seed=seed) for run in methods.values() for seed in SEEDS]))
    lines, baseline = [f"\n{title}"], None
    for method, run in methods.items():
        own = [next(found) for _ in SEEDS]
        scores = np.array([result["test"] for result in own])
        means = scores.mean(axis=1)
        baseline = means if baseline is None else baseline
        lines.append(
            f"{method:14} [{', '.join(map(_interval, scores.T))}] {_interval(means)}, "
            f"against the first {_interval(means - baseline, '+')}, ahead in {(means > baseline).sum()} "
            f"(rate {run.rate}, kappa1 {run.kappa1}, kappa2 {run.kappa2}, rho {run.rho})"
        )
        if run.coefficients == "learnt":
            lines.append(f"{'':14} {np.mean([result['coefficients'] for result in own], axis=0).round(2).tolist()}")
    return "\n".join(lines)


def report(name: str, results: Results, *, printed: bool) -> Iterator[str]:
    yield f"\n{name}: {', '.join(SETS[name][1])}; mean ± half its 95% interval over {len(SEEDS)} seeds"
    methods = chosen(Run(name), results)
    yield table("mtsim", methods, results)
    if printed:
        yield table("As printed", chosen(Run(name, undone=tuple(DEPARTURES)), results), results)
        choices = {"none": (), "all but Adam": tuple(one for one in DEPARTURES if one != "Adam")}
        choices |= {one: (one,) for one in DEPARTURES}
        for method in ("Weighted", "AMTNN H", "AMTNN W"):
            runs = {label: replace(methods[method], undone=undone) for label, undone in choices.items()}
            yield table(f"{method} at mtsim's settings, with departures undone", runs, results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--keep", type=Path, default=Path("build/amtnn"), help="Finished runs, which are not repeated.")
    parser.add_argument("--printed", action="store_true", help="Also run the algorithm as the paper prints it.")
    arguments = parser.parse_args()
    arguments.keep.mkdir(parents=True, exist_ok=True)
    with Parallel(-1) as parallel:

        def results(runs: Sequence[Run]) -> list[dict[str, Any]]:
            return parallel(delayed(run.result)(arguments.data, arguments.keep) for run in runs)

        for name in arguments.sets:
            for text in report(name, results, printed=arguments.printed):
                print(text, flush=True)


if __name__ == "__main__":
    main()
