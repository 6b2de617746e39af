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
"""An allowance for what the pages work out from a study, which is kept on it."""


@dataclass
class _Entry:
    size: int
    stamp: object
    stored: StudyData | None = None
    edited: StudyData | None = None
    edits_stamp: object = None


class StudyCache:
    """The least recently used studies go first."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._entries: LRUCache[Path, _Entry] = LRUCache(most_bytes, getsizeof=lambda entry: entry.size)
        self._reading = Lock()

    def get(self, path: Path, edit: Callable[[StudyData], StudyData], edits_path: Path) -> StudyData:
        """The study file as `edit` changes it; the same object until it or `edits_path` is replaced."""
        with self._reading:
            stamp, edits_stamp, entry = _stamp(path), _stamp(edits_path), self._entries.get(path)
            if entry is None or entry.stamp != stamp:
                # Room is made before the file is read, so that two large studies are not held at once.
                size = min(path.stat().st_size + WORKING_BYTES, int(self._entries.maxsize))
                entry = self._entries[path] = _Entry(size, stamp)
            if entry.edited is None or entry.edits_stamp != edits_stamp:
                entry.edited = None
                gc.collect()  # a study and its comparisons refer to each other
                entry.stored = entry.stored or read_study(path)
                entry.edited, entry.edits_stamp = edit(entry.stored), edits_stamp
            return entry.edited


STUDIES = StudyCache()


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
