"""One study's folder."""

import gc
import io
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any

from cachetools import LRUCache

from mtsim_app.disk import (
    DISK_FULL,
    DamagedError,
    digest,
    is_full,
    link_or_copy,
    locked,
    read_either,
    read_if_whole,
    write_json,
    write_twice,
    writing_json,
)
from mtsim_app.workspace.setup import Setup, StoredSetup, Upload
from mtsim_core._utils.archive import DRAFTS
from mtsim_core.analyses.updates.opening import Opening, opening_of, with_opening
from mtsim_core.analyses.updates.snapshots import with_weights
from mtsim_core.errors import MtsimError
from mtsim_core.io.files import TableFile
from mtsim_core.limits import MEGABYTE
from mtsim_core.study.file import read_study, write_study, write_study_to
from mtsim_core.study.result import StudyData
from mtsim_core.study.weights import Weights

SECONDS_UNTIL_STALE = 3600
MOST_BYTES = 1600 * MEGABYTE
"""One study of 2,000 tasks and 16 features, and a few small ones. A single larger study is held alone."""
WORKING_BYTES = 100 * MEGABYTE
"""An allowance for what the pages work out from a study, which is kept on it."""
LONGEST_TITLE = 120
LATEST_TIME = 1e11
"""In seconds since 1970. Far beyond it, no date can be written."""
DAMAGED_TITLE = "Study whose name was damaged"


def clear_leftovers(study: Path) -> None:
    for scratch in study.glob("jobs/*/scratch"):
        with locked(scratch.with_name("lock"), wait=False, shared=True) as unsupervised:
            if unsupervised:
                shutil.rmtree(scratch, ignore_errors=True)
    clear_stale(study.rglob(DRAFTS))


def clear_stale(files: Iterable[Path]) -> None:
    for path in files:
        # Not the time of the last write: an upload that another study has just passed on is old.
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_ctime > SECONDS_UNTIL_STALE:
                path.unlink()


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
            held = len(self._entries)
            if entry is None or entry.stamp != stamp:
                # Room is made before the file is read, so that two large studies are not held at once.
                size = min(path.stat().st_size + WORKING_BYTES, int(self._entries.maxsize))
                entry = self._entries[path] = _Entry(size, stamp)
            if entry.edited is None or entry.edits_stamp != edits_stamp:
                entry.edited = None
                if len(self._entries) <= held:  # one made room or was replaced
                    gc.collect()  # a study and its comparisons refer to each other
                entry.stored = entry.stored or read_study(path)
                entry.edited, entry.edits_stamp = edit(entry.stored), edits_stamp
            return entry.edited


STUDIES = StudyCache()


def temporary_study_file(data: StudyData, place: Path) -> IO[bytes]:
    """A study file with no name in `place`, or in memory if there is no room."""

    def filled(file: IO[bytes]) -> IO[bytes]:
        write_study_to(file, data)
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


@dataclass(frozen=True, kw_only=True)
class About:
    """What can change without a new run."""

    title: str = StudyData.title
    noun: str = StudyData.noun
    weights: Weights | None = None
    """Those that the study opens with, where it took them over from another."""
    opening: Opening | None = None
    """Likewise its groups and kappas"""
    weight_sets: dict[str, Weights] = field(default_factory=dict)
    created: float = 0

    def noun_or(self, found: str) -> str:
        """The word that the user chose, or else the one that the run took from the task column."""
        return found if self.noun == About.noun else self.noun


@dataclass(frozen=True)
class Size:
    """For the list of studies, which must not have to read each one."""

    tasks: int
    """Each counts once, however many periods it is cut into."""
    periods: int
    features: int
    noun: str = StudyData.noun

    @classmethod
    def of(cls, data: StudyData) -> "Size":
        tasks, periods = (set(data.periods.whose), data.periods.labels) if data.periods else (data.tasks, ())
        return cls(len(tasks), len(periods), len(data.feature_columns) + len(data.interactions), data.plain_noun)


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def inputs(self) -> Path:
        return self.path / "inputs"

    @property
    def result(self) -> Path:
        return self.path / "study.mtsim"

    @property
    def reference(self) -> Path:
        """The study that new tasks are placed in"""
        return self.path / "reference.mtsim"

    def about(self) -> About:
        try:
            about = read_either(self.path / "about.json", About) or About()
        except DamagedError:
            about = About(title=DAMAGED_TITLE, created=-1)
        if 0 <= about.created <= LATEST_TIME:
            return about
        return replace(about, created=(self.path / "about.json").stat().st_mtime)

    def update(self, **changes: Any) -> None:
        """Change fields of `About`."""
        with locked(self.path / "lock"):
            before = self.about()
            # Compared as text, since the order of the named weights counts too.
            if repr(after := replace(before, **changes)) != repr(before):
                write_twice(self.path / "about.json", after)

    def setup(self) -> Setup:
        try:
            return read_either(self.path / "setup.json", StoredSetup) or Setup()
        except DamagedError:
            return Setup()

    def setup_digest(self) -> str:
        return digest(self.setup())

    def change_setup(self, change: Callable[[Setup], Setup]) -> Setup:
        """Uploads that the new set-up no longer names are deleted."""
        with locked(self.path / "lock"):
            before = self.setup()
            if (after := change(before)) != before:
                self._keep_a_spare_about()
                write_twice(self.path / "setup.json", after)
            for upload in before.stored - after.stored:
                self.upload_path(upload).unlink(missing_ok=True)
        return after

    def upload_path(self, upload: Upload) -> Path:
        return self.inputs / upload.stored

    def take_over(self, uploads: Iterable[Upload], other: "StudyFolder") -> None:
        """An upload is never written to again, so two studies can share its bytes."""
        for upload in uploads:
            link_or_copy(other.upload_path(upload), self.upload_path(upload))

    def table_file(self, upload: Upload) -> TableFile:
        return TableFile(upload.name, self.upload_path(upload))

    def size(self) -> Size | None:
        size = read_if_whole(self.path / "size.json", Size)
        if size is None and self.has_result():
            with suppress(MtsimError, OSError):
                write_json(self.path / "size.json", size := Size.of(self.study_data()))
        return size

    def has_result(self) -> bool:
        return self.result.exists()

    def save_result(self, data: StudyData) -> None:
        try:
            with locked(self.path / "lock"):
                self._keep_a_spare_about()
            with writing_json(self.path / "size.json", Size.of(data)):
                write_study(data, self.result)
        except (MtsimError, OSError) as error:
            if is_full(error):
                raise MtsimError(DISK_FULL) from error
            raise

    def _keep_a_spare_about(self) -> None:
        """From the moment that the study holds anything."""
        if not (self.path / "about.spare").exists():
            write_twice(self.path / "about.json", self.about())

    def study_data(self) -> StudyData:
        """The result under its present title, noun and named weights; the same object while nothing has changed."""
        if not self.has_result():
            raise MtsimError("This study has no result yet. Run it first.")
        return STUDIES.get(self.result, self.as_opened, self.path / "about.json")

    def as_opened(self, data: StudyData) -> StudyData:
        about = self.about()
        data = with_weights(data, about.weights or data.weights, about.weight_sets)
        data = with_opening(data, about.opening or opening_of(data))
        return replace(data, title=about.title, noun=about.noun_or(data.plain_noun))

    def tidy(self) -> None:
        """Clear away what killed processes left. Work that goes on holds a lock, or has written lately."""
        # A damaged set-up names no upload, but may yet be restored.
        with suppress(OSError, DamagedError):
            clear_leftovers(self.path)
            setup = read_either(self.path / "setup.json", StoredSetup) or Setup()
            clear_stale(set(self.inputs.iterdir()) - {self.upload_path(upload) for upload in setup.stored})

    def delete(self) -> None:
        """Its jobs find their requests gone, and stop."""
        shutil.rmtree(self.path.rename(self.path.with_suffix(".deleted")))
