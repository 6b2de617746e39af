"""Real worker processes, under a supervisor in a thread. tests/browser/test_running.py has the forked one."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

import mtsim_core as mt
from app.small_study import small_study, visits
from browser.serving import processes_of, until
from mtsim_app.disk import locked
from mtsim_app.jobs import ANALYSIS, PROFILE, Job, Order, Status
from mtsim_app.jobs.slots import slot
from mtsim_app.jobs.supervisor import supervise
from mtsim_app.workspace import TableSource, Workspace
from mtsim_app.workspace.uploads import receive
from mtsim_core.tables import Columns

COLUMNS = Columns(task="patient", targets=("score",), features=("dose", "sleep"))


@pytest.fixture
def submit(tmp_path):
    def submitted(kind=ANALYSIS, rows=40, model="linear"):
        folder = Workspace(tmp_path).create()
        table = receive(io.BytesIO(visits(rows).to_csv(index=False).encode()), None, "visits.csv", folder.inputs)
        job = Job(folder, kind)
        job.submit(Order(table=TableSource((table,)), columns=COLUMNS, settings=mt.Settings(model=model)))
        return job

    return submitted


@pytest.fixture
def start(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        yield lambda job, linger=0: threads.submit(supervise, job, tmp_path / "queues", 1, linger)


def test_a_new_request_ends_the_one_before_and_gives_the_study(submit, start):
    job = submit(model="forest")
    supervisor = start(job)
    until(lambda: processes_of(job.folder))
    job.submit(replace(job.request().order, settings=mt.Settings(model="linear")))
    start(job).result(60)
    supervisor.result(60)
    assert job.status().state == "done" and not processes_of(job.folder)
    assert mt.load(job.folder.result).distances().to_numpy() == pytest.approx(small_study().distances().to_numpy())


def test_a_lingering_worker_takes_the_next_request_and_holds_no_slot(submit, start, tmp_path):
    job = submit(PROFILE)
    supervisor = start(job, linger=60)
    until(lambda: job.status().state == "done")
    workers = processes_of(job.folder)
    with slot(tmp_path / "queues" / "quick", 1, lambda ahead: not supervisor.done()) as had:
        assert had
    job.submit(replace(job.request().order, columns=replace(COLUMNS, targets=("sleep",))))
    assert until(lambda: job.result(job.status())).profile.roles.targets == ("sleep",)
    assert processes_of(job.folder) == workers != []
    Job(job.folder, ANALYSIS).submit(job.request().order)
    supervisor.result(10)
    assert not processes_of(job.folder)


def test_cancel_leaves_no_process(submit, start):
    job = submit(rows=20_000, model="forest")
    supervisor = start(job)
    until(lambda: len(processes_of(job.folder)) > 2)  # the worker has started its pool
    job.cancel()
    supervisor.result(60)
    until(lambda: not processes_of(job.folder), 5)
    assert job.status().state == "cancelled" and not job.folder.has_result()
    assert len(list(job.folder.inputs.iterdir())) == 1


def test_a_killed_worker_is_reported(submit, start):
    job = submit()
    supervisor = start(job)
    until(lambda: [child for child in psutil.Process().children() if str(job.folder.path) in child.cmdline()])[0].kill()
    supervisor.result(60)
    assert job.status().state == "failed" and "ran out of memory" in job.status().error


def test_deleting_a_study_ends_its_job(submit, start):
    job = submit()
    supervisor = start(job)
    until(lambda: processes_of(job.folder))
    job.folder.delete()
    supervisor.result(60)
    assert not processes_of(job.folder) and not list(job.folder.path.parent.iterdir())


def test_running_is_believed_only_while_the_lock_is_held(submit):
    job = submit()
    job.report(Status(job.request().token, "running"))
    with locked(job.lock):
        assert job.status().state == "running"
    assert "interrupted" in job.status().error


def test_jobs_queue_in_order_and_set_up_does_not_wait_for_them(submit, start, tmp_path):
    first, second, profile = submit(), submit(), submit(PROFILE)
    with slot(tmp_path / "queues" / "long", 1, lambda ahead: False) as had:
        assert had
        (tmp_path / "queues" / "long" / "ticket-0-of-a-killed-process").touch()
        start(first)
        until(lambda: first.status().ahead == 0)
        start(second)
        until(lambda: second.status().ahead == 1)
        start(profile).result(60)
        assert profile.result(profile.status()).profile.rows == 120
        first.cancel()
        until(lambda: second.status().ahead == 0)
        assert second.status().state == "queued"
    until(lambda: second.status().state == "running")
    second.cancel()
