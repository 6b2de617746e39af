"""The results that the web process holds in memory, bounded by their size."""

import gc
import io
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

from cachetools import LRUCache

from mtsim_core._utils.archive import write_archive
from mtsim_core.limits import MEGABYTE
from mtsim_core.results.study_data import StudyData
from mtsim_core.results.study_file import FORMAT, VERSION, read_study

MOST_BYTES = 1600 * MEGABYTE
"""One study of 2,000 tasks and 16 features, and a few small ones. A single larger study is held alone."""
WORKING_BYTES = 100 * MEGABYTE
"""An allowance for what the pages work out from a record, which is kept on it."""


@dataclass
class _Entry:
    size: int
    stamp: object
    stored: StudyData | None = None
    dressed: StudyData | None = None
    dress_stamp: object = None


_entries: LRUCache[Path, _Entry] = LRUCache(MOST_BYTES, getsizeof=lambda held: held.size)
_reading = Lock()


def cached_study(path: Path, dress: Callable[[StudyData], StudyData], dress_path: Path) -> StudyData:
    """The study file as `dress` changes it; the same object until it or `dress_path` is replaced."""
    with _reading:
        stamp, dress_stamp, held = _stamp(path), _stamp(dress_path), _entries.get(path)
        if held is None or held.stamp != stamp:
            # Room is made before the file is read, so that two large records are not held at once.
            held = _entries[path] = _Entry(min(path.stat().st_size + WORKING_BYTES, int(_entries.maxsize)), stamp)
        if held.dressed is None or held.dress_stamp != dress_stamp:
            held.dressed = None
            gc.collect()  # a record and its comparisons refer to each other
            held.stored = held.stored or read_study(path)
            held.dressed, held.dress_stamp = dress(held.stored), dress_stamp
        return held.dressed


def temporary_study_file(data: StudyData, place: Path) -> IO[bytes]:
    """A study file with no name in `place`, or in memory if there is no room."""

    def filled(file: IO[bytes]) -> IO[bytes]:
        write_archive(file, data, format=FORMAT, version=VERSION)
        file.seek(0)
        return file

    with suppress(OSError), ExitStack() as unless_whole:
        file = filled(unless_whole.enter_context(TemporaryFile(dir=place)))
        unless_whole.pop_all()
        return file
    return filled(io.BytesIO())


def _stamp(path: Path) -> tuple[int, int]:
    """A replaced file has a new inode, which tells apart two writes within one tick of the clock."""
    status = path.stat()
    return status.st_mtime_ns, status.st_ino
