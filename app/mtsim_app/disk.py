"""Small files that several processes share: JSON that is never half written, and locks that die with their holder."""

import errno
import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter

from mtsim_core.archive import replacing

Value = TypeVar("Value")

DISK_FULL = (
    "The server's disk is full. Finished studies are whole. "
    "Delete a study that you no longer need, or ask whoever runs mtsim for more room, and try again."
)


def trouble_with(error: OSError) -> str:
    """For users. It names no path, since those tell of the server."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    return (
        f"The server could not use its disk: {error.strerror or 'it gave no reason'}. "
        "Try again, and tell whoever runs mtsim if it goes on."
    )


def write_json(path: Path, value: object) -> None:
    with replacing(path) as file:
        file.write(orjson.dumps(value))


def read_json(path: Path, kind: type[Value]) -> Value | None:
    """None if there is no such file."""
    try:
        return parsed(orjson.loads(path.read_bytes()), kind)
    except FileNotFoundError:
        return None


def parsed(content: object, kind: type[Value]) -> Value:
    return _adapter(kind).validate_python(content)  # type: ignore[arg-type]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[bool]:
    """Yields whether the lock was had. A shared one is a probe: it fails only while someone holds the lock alone."""
    with path.open("ab") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
            had = True
        except BlockingIOError:
            had = False
        try:
            yield had
        finally:
            # Closing is not enough: a process forked meanwhile shares the descriptor.
            fcntl.flock(file, fcntl.LOCK_UN)
