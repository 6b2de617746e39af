"""Users who move weights on one server with two workers, while two jobs run. Everything stays on loopback."""

import argparse
import http.client
import io
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit

import numpy as np
import orjson
import psutil

import mtsim_core as mt
from benchmarks.browsing import served_page, studying
from benchmarks.simulated_studies import simulated_study
from mtsim_app.jobs import ANALYSIS, Job, JobSpec
from mtsim_app.workspace import TableSource
from mtsim_app.workspace.uploads import receive
from mtsim_core.options import Columns

TASKS, FEATURES, JOB_TASKS = 42, 16, 400
TABS = ("overview", "task", "pair", "groups")
STEPS_OF_A_DRAG, SECONDS_A_STEP = 5, 0.2
SECONDS_OF_THOUGHT = (2, 6)
SECONDS_BEFORE_LATE = 0.2
SECONDS_A_SAMPLE = 10
FORM = "application/x-www-form-urlencoded"


@dataclass
class Tally:
    moves: list[float] = field(default_factory=list)
    """Seconds from asking for a view to having all of it."""
    late: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def post(line: http.client.HTTPConnection, path: str, body: str) -> Any:
    for fresh in (False, True):
        try:
            line.request("POST", path, body, {"Content-Type": FORM, "Origin": f"http://{line.host}:{line.port}"})
            response = line.getresponse()
            break
        except ConnectionError:  # the server closes idle connections, and a browser too then opens another
            line.close()
            if fresh:
                raise
    content = response.read()
    if response.status != 200:
        raise OSError(f"status {response.status}")
    return orjson.loads(content)


def move_weights(host: str, address: str, user: int, end: float, tally: Tally) -> None:
    """As assets/study-address.js does: one request at a time, and the parts that need resamples after a pause."""
    random, weights = np.random.default_rng(user), {"view": TABS[user % len(TABS)], "mode": "model"}

    def ask(times: list[float], **more: object) -> Any:
        start, body = time.perf_counter(), urlencode({"query": urlencode(weights), "height": 768, **more})
        try:
            answer = post(line, f"{address}/view", body)
        except (OSError, http.client.HTTPException) as error:
            answer = {"problem": repr(error)}
            line.close()
        times.append(time.perf_counter() - start)
        if "problem" in answer:
            tally.errors.append(answer["problem"])
        return answer

    with closing(http.client.HTTPConnection(host, timeout=60)) as line:
        time.sleep(random.uniform(0, SECONDS_OF_THOUGHT[1]))
        while time.monotonic() < end:
            held, slider = urlencode(weights), f"w.x{random.integers(FEATURES) + 1}"
            for _ in range(STEPS_OF_A_DRAG):
                weights[slider], step_end = f"{random.uniform(0.1, 3):.3f}", time.monotonic() + SECONDS_A_STEP
                ask(tally.moves, held=held)
                time.sleep(max(step_end - time.monotonic(), 0))
            if late := ask(tally.moves, reweighed="true").get("late"):
                time.sleep(SECONDS_BEFORE_LATE)
                ask(tally.late, late=late)
            time.sleep(random.uniform(*SECONDS_OF_THOUGHT))


def long_job(server: Any) -> Job[None]:
    """Gradient boosting on a simulated table. It takes minutes of CPU time, and so outlasts the benchmark."""
    random, folder, tasks, rows = np.random.default_rng(0), server.workspace.create(), JOB_TASKS, 500
    values = random.random((tasks * rows, FEATURES))
    columns = [np.repeat(np.arange(tasks), rows), values.sum(axis=1) + random.normal(size=len(values)), values]
    names, text = [f"x{number}" for number in range(FEATURES)], io.BytesIO()
    np.savetxt(text, np.column_stack(columns), "%.4g", ",", header=",".join(["task", "y", *names]), comments="")
    table = TableSource((receive(io.BytesIO(text.getvalue()), None, "table.csv", folder.inputs),))
    job, roles = Job(folder, ANALYSIS), Columns(task="task", targets=("y",), features=tuple(names))
    job.submit(JobSpec(table=table, columns=roles, settings=mt.Settings(model="boosting")))
    return job


def megabytes(processes: list[psutil.Process]) -> float:
    """Shared pages are divided among those that share them."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


def measure(users: int, seconds: float) -> None:
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} beforehand")
    os.environ["MTSIM_WORKERS"] = "2"
    with served_page() as (server, page):
        host, master, tally = urlsplit(server.url).netloc, psutil.Process(server.process.pid), Tally()
        address, jobs = studying.put(server, simulated_study(TASKS)), [long_job(server), long_job(server)]
        for job in jobs:  # a job starts from its page, and goes on without it
            page.goto(f"/study/{job.folder.id}")
            page.get_by_text(f" of {JOB_TASKS}").wait_for(timeout=120_000)
        page.goto("about:blank")
        with ThreadPoolExecutor(users) as threads:
            start = time.monotonic()
            moving = [threads.submit(move_weights, host, address, n, start + seconds, tally) for n in range(users)]
            while time.monotonic() < start + seconds:
                time.sleep(SECONDS_A_SAMPLE)
                web, statuses = [master, *master.children()], [job.status() for job in jobs]
                rest = [process for process in master.children(recursive=True) if process not in web]
                print(
                    f"{time.monotonic() - start:4.0f} s: web {megabytes(web):,.0f} MB, jobs {megabytes(rest):,.0f} MB;",
                    "; ".join(f"{status.state}, {status.done} of {status.total}" for status in statuses if status),
                )
                if not all(status and status.state == "running" for status in statuses):
                    tally.errors.append("a job was not running")
            for user in moving:
                user.result()
    for name, times in [("moves", tally.moves), ("parts that wait for a pause", tally.late)]:
        if times:
            median, most, slowest = 1000 * np.percentile(times, [50, 95, 100])
            print(f"{len(times):,} {name}: median {median:.0f} ms, 95th percentile {most:.0f}, slowest {slowest:.0f}")
    print(f"{len(tally.errors)} errors", *set(tally.errors), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=90)
    measure(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
