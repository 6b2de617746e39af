"""`mtsim serve` in a process of its own, on a free loopback port."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from mtsim_app.workspace import Workspace


@dataclass(frozen=True)
class Server:
    url: str
    """With no slash at the end."""
    workspace: Workspace
    process: subprocess.Popen
    log: Path


def until(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def pythons():
    """mtsim's processes, among others. Looking into every process of the machine would take far longer."""
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error), open(f"/proc/{pid}/comm", "rb", buffering=0) as name:
            if name.read().startswith((b"python", b"mtsim")):
                yield psutil.Process(pid)


def holds(process, folder, name):
    """Whether it has open a file or folder of that name in the study, even a deleted one."""
    with suppress(OSError):
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(OSError):
                path = os.readlink(descriptor).removesuffix(" (deleted)")
                if folder.id in path and path.endswith(name):
                    return True
    return False


def processes_of(folder):
    """A study's workers and all that they started, orphans too: their scratch folder gives them away."""

    def is_its(process):
        with suppress(psutil.Error):
            return holds(process, folder, "/scratch") or folder.id in process.environ().get("TMPDIR", "")

    return [process for process in pythons() if process.pid != os.getpid() and is_its(process)]


@contextmanager
def running_server(folder, port=0, **variables):
    """Studies are kept in `folder`/data, so a second server on the same folder is a restart."""
    variables = {"MTSIM_RESAMPLE_SECONDS": "0", **variables}  # or every finished run would go on using the processor
    log = folder / "server.log"
    command = [sys.executable, "-m", "mtsim_app", "serve", "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--data-dir", folder / "data"], stdout=output, stderr=output, env=os.environ | variables
        )

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"http://127\.0\.0\.1:\d+(?=/)", log.read_text())

    try:
        yield Server(until(address)[0], Workspace(folder / "data"), process, log)
    finally:
        process.terminate()
        process.wait(30)
