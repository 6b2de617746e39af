"""The image, run by buildah under as many of compose.yaml's restrictions as a chroot allows."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

IMAGE = "localhost/mtsim"
UID = 10001


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Container:
    """`folder` holds what it sees as /tmp and /dev/shm. buildah gives it a volume for /data."""

    def __init__(self, folder):
        self.config = json.loads(output("buildah", "inspect", "--type", "image", IMAGE))["Docker"]["config"]
        self.name = output("buildah", "from", "--pull-never", IMAGE)
        self.root = Path(output("buildah", "mount", self.name))
        self.tmp, self._shm = folder / "tmp", folder / "shm"
        for scratch in (self.tmp, self._shm):
            scratch.mkdir()
            output("mount", "-t", "tmpfs", "-o", "noexec,nosuid,nodev,mode=1777", "tmpfs", scratch)
        for mount_point in ("etc/hostname", "etc/hosts", "etc/resolv.conf"):
            (self.root / mount_point).touch()  # buildah cannot make them on a read-only root
        output("mount", "--bind", "-o", "ro", self.root, self.root)
        output("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", self.root / "run")  # for buildah's own files

    def remove(self):
        output("umount", self.root / "run", self.root, self.tmp, self._shm)
        output("buildah", "rm", self.name)

    def _command(self, arguments, variables):
        volumes = {self.tmp: "/tmp", self._shm: "/dev/shm"}
        return [
            *("setpriv", "--no-new-privs", "buildah", "run", "--cap-drop", "all"),
            *(f"--volume={outside}:{inside}" for outside, inside in volumes.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(self.name, "--", *self.config["Entrypoint"], *(arguments or self.config["Cmd"])),
        ]

    def run(self, *arguments):
        return output(*self._command(arguments, {}))

    @contextmanager
    def running(self, log, *arguments, **variables):
        """With no `arguments`, the image's own command. It is stopped as Docker would: by a signal to its init."""
        with log.open("w") as file:
            process = subprocess.Popen(
                self._command(arguments, variables), stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        try:
            yield process
        finally:
            if process.poll() is None:
                inside(process)[0].terminate()
            process.wait(10)


def inside(process):
    """The init that `process` started, and all below it."""
    [init] = [child for child in psutil.Process(process.pid).children(recursive=True) if child.name() == "tini"]
    return [init, *init.children(recursive=True)]


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def kernels(folder):
    return {name for _, _, names in os.walk(folder) for name in names if name.endswith(".nbc")}


@contextmanager
def watching_children(process):
    """By pid, each confined child's last status and the kernels seen in its scratch folder, which ends with it."""
    seen, done = {}, threading.Event()

    def watch():
        while not done.wait(0.05):
            with suppress(psutil.Error, OSError):
                for child in inside(process):
                    if any('"lifeline"' in word for word in child.cmdline()):
                        _, files = seen.get(child.pid, (None, set()))
                        seen[child.pid] = status(child.pid), files | kernels(f"/proc/{child.pid}/cwd/")

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()
