"""Time and peak memory of a simulated registry with six visits a patient: the run, and then the saved study."""

import argparse
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.speed.measuring import on_cores

VISITS, COURSES = 6, np.array([0.03, 0.55, -0.45])
VIEWS = {
    "overview": "view=overview",
    "patient": "view=task&task=R00123",
    "pair": "view=pair&task=R00123&other=R00456",
    "groups": "view=groups",
    "checks": "view=checks",
    "other weights": "view=overview&mode=equal",
}


def simulate_registry(patients: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """The table, and each patient's planted course. The arm goes with the course, and the course with admission."""
    random, shape = np.random.default_rng(seed), (patients, VISITS)
    treated = random.random(patients) < 0.5
    course = np.where(random.random(patients) < 0.3 * treated, 2, random.integers(3, size=patients))
    month = (np.linspace(0, 24, VISITS) + random.uniform(0, 2, shape)).round(1)
    dose, sleep = random.choice([25, 50, 75, 100, 125, 150], shape), random.normal(6.8, 1, shape).round(1)
    slope, level = random.normal(COURSES[course], 0.04), random.normal(42, 7, patients)
    score = level[:, None] + slope[:, None] * month - 2 * np.tanh((dose - 85) / 45) - 0.9 * (sleep - 6.8)
    about = {
        "patient": [f"R{number:05}" for number in range(1, patients + 1)],
        "arm": np.where(treated, "new treatment", "usual care"),
        "age": random.integers(45, 85, patients),
        "admitted": 1 * (random.random(patients) < np.where(course == 1, 0.3, 0.1)),
    }
    visits = {"month": month, "dose_mg": dose, "sleep_hours": sleep, "score": random.normal(score, 1.5).round(1)}
    columns = {name: np.repeat(values, VISITS) for name, values in about.items()}
    return pd.DataFrame(columns | {name: values.ravel() for name, values in visits.items()}), course


def _timed(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def _peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def run(patients, path):
    table = simulate_registry(patients)[0]
    seconds = _timed(lambda: mt.analyze(table, task="patient", target="score", outcome="admitted").save(path))
    return {"run, s": seconds, "run, GB": _peak(), "file, MB": path.stat().st_size / 1e6}


def read(patients, path):
    opened = []
    figures = {"load, s": _timed(lambda: opened.append(mt.load(path)))}
    study = opened[0]
    figures["summary, s"] = _timed(study.summary)
    figures["outliers, s"] = _timed(study.outliers)
    figures["nearest, s"] = np.median([_timed(lambda task=task: study.nearest(task)) for task in study.tasks[:5]])
    figures["reading, GB"] = _peak()
    return figures | {"Rand index": adjusted_rand_score(simulate_registry(patients)[1], study.clusters())}


def on_the_page(patients, folder, pictures):
    """From the upload on. Each wait is by the clock, and in CPU seconds of the web process."""
    from benchmarks.browsing import driving, served_page, studying

    simulate_registry(patients)[0].to_csv(table := folder / "registry.csv", index=False)
    with served_page(MTSIM_WORKERS="1") as (server, page):
        address = f"/study/{driving.new_study(page)}"
        (web,) = psutil.Process(server.process.pid).children()

        def now():
            return np.array([time.perf_counter(), sum(web.cpu_times()[:2])])

        figures, start = {}, now()

        def lap(name):
            nonlocal start
            figures[f"{name}, s"], figures[f"{name}, CPU s"] = now() - start
            if pictures:
                page.screenshot(path=pictures / f"{name}.png", full_page=True)
            start = now()

        driving.upload_table(page, table)
        lap("set-up")
        driving.run(page)
        driving.expect(page.locator("#run-progress")).to_have_count(0, timeout=3_600_000)
        studying.finished(page)
        lap("run and overview")
        for name, query in VIEWS.items():
            studying.visit(page, f"{address}?{query}")
            studying.finished(page)
            lap(name)
        return figures | {"web process, GB": web.memory_info().rss / 1e9}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patients", type=int, nargs="*", default=[6250, 50_000])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a folder for the study files and screenshots")
    parser.add_argument("--page", action="store_true", help="run and read the study in the dashboard instead")
    arguments, rows = parser.parse_args(), {}
    with TemporaryDirectory() as scratch:
        for patients in arguments.patients:
            if arguments.page:
                rows[patients] = on_the_page(patients, Path(scratch), arguments.keep)
                continue
            path = (arguments.keep or Path(scratch)) / f"registry-{patients}.mtsim"
            rows[patients] = on_cores(2, run, patients, path) | on_cores(2, read, patients, path)
    table = pd.DataFrame(rows)
    print("Times are by the clock, and of the web process's CPU." if arguments.page else "Times are CPU seconds.")
    print(table.assign(ratio=table.iloc[:, -1] / table.iloc[:, 0]).round(2).to_string())


if __name__ == "__main__":
    main()
