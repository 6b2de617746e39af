"""Whole studies: stage by stage, and as they grow."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestRegressor

import mtsim_core as mt
from benchmarks.speed.measuring import cpu_with_children, on_cores, watching_memory
from benchmarks.speed.tables import simulated, stations
from mtsim_core._utils.parallel import Cores
from mtsim_core.model_kinds import MODEL_KINDS

SETTINGS = mt.Settings(bins=30)


def timed(
    table: Callable[[], pd.DataFrame], model: str = "forest", cache: str | None = None
) -> tuple[float, str, float, np.ndarray]:
    """The seconds of a study, its stages and peak memory in words, its mean held-out RMSE and its distances."""
    rows, stages, last = table(), Counter(), "Starting"
    expected = MODEL_KINDS[model].expected_seconds(rows.task.value_counts().tolist(), rows.shape[1] - 2, Cores().cores)

    def note(stage: str, *_: int) -> None:
        nonlocal last, since
        stages[last] += time.perf_counter() - since
        last, since = stage, time.perf_counter()

    with watching_memory() as gigabytes:
        before = cpu_with_children()
        since, settings = time.perf_counter(), mt.Settings(bins=SETTINGS.bins, model=model)
        study = mt.analyze(rows, task="task", target="y", settings=settings, progress=note, cache=cache)
        note("Weighing and grouping")
        study.clusters()
        note("")
        cpu = cpu_with_children() - before
    each = ", ".join(f"{stage.lower()} {seconds:.1f} s" for stage, seconds in stages.items() if seconds >= 0.05)
    size = f"{len(study.tasks):,} tasks, {len(rows):,} rows"
    times = f"{stages.total():.0f} s, {expected:.0f} s expected, {cpu:.0f} s of CPU"
    words = f"{size}: {times}, {max(gigabytes):.2f} GB ({each})"
    return stages.total(), words, study.losses.loss.mean(), study.distances().to_numpy()


def _large_tables(data: Path) -> dict[str, Callable[[], pd.DataFrame]]:
    return {"simulated": partial(simulated, 264, 7600), "stations": partial(stations, data)}


def print_stages(data: Path) -> None:
    for name, table in _large_tables(data).items():
        with TemporaryDirectory() as kept:
            print(f"  {name}, {on_cores(2, timed, table, 'forest', kept)[1]}", flush=True)
            print(f"  {name} from kept fits, {on_cores(2, timed, table, 'forest', kept)[1]}", flush=True)


def print_models(data: Path) -> None:
    for name, table in _large_tables(data).items():
        pairs = {}
        for model in ("forest", "pooled", "boosting"):
            _, words, error, matrix = on_cores(2, timed, table, model)
            pairs[model] = matrix[~np.eye(len(matrix), dtype=bool)]
            agreement = spearmanr(pairs["forest"], pairs[model], nan_policy="omit").statistic
            print(f"  {name}, {model}, {words}; RMSE {error:.4f}; rank correlation {agreement:.3f}", flush=True)


def print_scaling() -> None:
    few, many = (on_cores(2, timed, partial(simulated, 8, rows))[0] for rows in (3000, 30_000))
    print(f"  8 tasks: 3,000 rows each {few:.1f} s, 30,000 each {many:.1f} s; {many / few:.1f} times", flush=True)
    one, two = (on_cores(cores, timed, partial(simulated, 48, 7600))[0] for cores in (1, 2))
    print(f"  48 tasks of 7,600 rows: one core {one:.1f} s, two {two:.1f} s; {one / two:.2f} times", flush=True)
    print(f"  16 features, {on_cores(2, timed, partial(simulated, 2000, 100))[1]}", flush=True)


def cheaper_forests(data: Path) -> str:
    """mtsim's forests for large tasks against 100 whole trees, and those against the same with another seed."""
    table = stations(data)
    table = table[table.task.isin(table.task.unique()[::9])]
    tasks = dict(list(table.groupby("task")))

    def distances(seed: int | None) -> np.ndarray:
        fits = (
            delayed(RandomForestRegressor(random_state=seed).fit)(rows.drop(columns=["task", "y"]), rows.y)
            for rows in tasks.values()
        )
        models = None if seed is None else dict(zip(tasks, Parallel(2, prefer="threads")(fits), strict=True))
        matrix = mt.analyze(table, task="task", target="y", models=models, settings=SETTINGS).distances().to_numpy()
        return matrix[~np.eye(len(matrix), dtype=bool)]

    whole = distances(0)
    ours, reseeded = (spearmanr(whole, distances(seed)).statistic for seed in (None, 1))
    return (
        f"{len(tasks)} stations, rank correlation with whole forests: mtsim's {ours:.3f}, another seed {reseeded:.3f}"
    )
