"""A fork server: workers start as copies of one process that has imported the libraries, which takes seconds.

A web process cannot be that one, since a fork hangs on the locks that its other threads held, and on OpenMP if that
was used. Python's own fork server answers only the process that started it, and would import everything again.
"""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from select import select

from mtsim_app.jobs.kinds import KINDS
from mtsim_app.jobs.worker import serve_requests
from mtsim_core._utils.extras import versions
from mtsim_core._utils.parallel import thread_pools
from mtsim_core.model_kinds import FOR_SHORT_RECORDS, MODEL_KINDS
from mtsim_core.models.kernels import warm_kernels
from mtsim_core.study.analysis import analyses

LONGEST_MESSAGE = 8192


class ForkedWorker:
    """The part of Popen that a supervisor uses."""

    def __init__(self, server: socket.socket, arguments: list[str]) -> None:
        (their_tokens, tokens), (reports, their_reports) = os.pipe(), os.pipe()
        self.stdin, self._reports = os.fdopen(tokens, "wb", 0), os.fdopen(reports, "rb", 0)
        self.returncode: int | None = None
        try:
            socket.send_fds(server, [os.fsencode("\0".join(arguments))], [their_tokens, their_reports])
        finally:
            os.close(their_tokens)
            os.close(their_reports)
        if not (line := self._reports.readline()):
            raise ChildProcessError("No worker was forked.")
        self.pid = int(line)

    def poll(self) -> int | None:
        if self.returncode is None and select([self._reports], [], [], 0)[0]:
            self.wait()
        return self.returncode

    def wait(self) -> int:
        if self.returncode is None:
            with self._reports:
                self.returncode = int(self._reports.readline() or -signal.SIGKILL)
        return self.returncode


class ForkServer:
    """It lives as long as any process holds its `connection`, which forks of the one that started it inherit."""

    def __init__(self) -> None:
        self.connection: socket.socket | None = None

    def start(self, listener: int) -> None:
        """To be called before this process has threads or anybody's data. The forks give up the port, `listener`."""
        if sys.platform != "linux":  # the system libraries of macOS may crash in a fork
            return
        gc.freeze()  # or each collection would walk, and so copy, all that the imports made
        self.connection, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # Forked twice, since gunicorn takes every child for a web worker.
            os.waitpid(_fork(lambda: _fork(lambda: self._serve(theirs, listener))), 0)

    def fork(self, *arguments: str) -> ForkedWorker | None:
        """None if there is no fork server, or no longer."""
        with suppress(OSError):
            return ForkedWorker(self.connection, list(arguments)) if self.connection else None
        return None

    def _serve(self, requests: socket.socket, listener: int) -> None:
        assert self.connection is not None
        self.connection.close()
        os.close(listener)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
        while True:
            message, pipes, _, _ = socket.recv_fds(requests, LONGEST_MESSAGE, 2)
            if not message:
                return
            folder, kind = os.fsdecode(message).split("\0")
            if KINDS[kind].queue != "quick":
                _load_what_runs_need()
            with suppress(OSError):
                _fork(partial(_wait_for_worker, requests, Path(folder), kind, *pipes))
            for pipe in pipes:
                os.close(pipe)
            _load_what_runs_need()  # while the first table is read, so that its run need not wait


@cache
def _load_what_runs_need() -> None:
    """Each worker would spend longer on that than on a small study."""
    with suppress(Exception):  # the worker meets it again, and can report it
        warm_kernels()
        analyses()
        MODEL_KINDS[FOR_SHORT_RECORDS].load()
        versions()
        thread_pools()
    gc.freeze()


def _wait_for_worker(requests: socket.socket, folder: Path, kind: str, tokens: int, reports: int) -> None:
    """Reports the worker's id and then its exit status, which only its parent can learn."""

    def work() -> None:
        os.setpgid(0, 0)
        os.write(reports, b"%d\n" % os.getpid())
        os.close(reports)
        os.dup2(tokens, 0)
        os.close(tokens)
        serve_requests(folder, kind)

    requests.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, status = os.waitpid(_fork(work), 0)
    with suppress(BrokenPipeError):
        os.write(reports, b"%d\n" % os.waitstatus_to_exitcode(status))


def _fork(function: Callable[[], object]) -> int:
    """The id of a process that calls `function` and ends."""
    if pid := os.fork():
        return pid
    try:
        function()
        os._exit(0)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


FORK_SERVER = ForkServer()
