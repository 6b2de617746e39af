"""One study's folder."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from mtsim_app.disk import (
    DISK_FULL,
    DamagedError,
    is_full,
    link_or_copy,
    locked,
    read_either,
    read_if_whole,
    write_twice,
    writing_json,
)
from mtsim_app.workspace.cleanup import clear_leftovers, clear_stale
from mtsim_app.workspace.setup import Setup, Upload
from mtsim_app.workspace.study_cache import STUDIES, temporary_study_file
from mtsim_core.analyses.changes.updating import with_weights
from mtsim_core.errors import MtsimError
from mtsim_core.io.files import TableFile
from mtsim_core.results.study_data import StudyData
from mtsim_core.results.study_file import write_study
from mtsim_core.results.weights import Weights

LONGEST_TITLE = 120
LATEST_TIME = 1e11
"""In seconds since 1970. Far beyond it, no date can be written."""
DAMAGED_TITLE = "Study whose name was damaged"


@dataclass(frozen=True, kw_only=True)
class About:
    """What can change without a new run."""

    title: str = StudyData.title
    noun: str = StudyData.noun
    weights: Weights | None = None
    """Those that the study opens with, where it took them over from another."""
    weight_sets: dict[str, Weights] = field(default_factory=dict)
    created: float = 0


@dataclass(frozen=True)
class Size:
    """For the list of studies, which must not have to read each one."""

    tasks: int
    features: int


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
            return read_either(self.path / "setup.json", Setup) or Setup()
        except DamagedError:
            return Setup()

    def setup_digest(self) -> str:
        return hashlib.sha256(repr(self.setup()).encode()).hexdigest()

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
            with suppress(MtsimError):
                return Size(len((data := self.study_data()).tasks), len(data.features))
        return size

    def has_result(self) -> bool:
        return self.result.exists()

    def save_result(self, data: StudyData) -> None:
        try:
            with locked(self.path / "lock"):
                self._keep_a_spare_about()
            with writing_json(self.path / "size.json", Size(len(data.tasks), len(data.features))):
                write_study(data, self.result)
        except (MtsimError, OSError) as error:
            if is_full(error):
                raise MtsimError(DISK_FULL) from error
            raise

    def _keep_a_spare_about(self) -> None:
        """From the moment that the study holds anything."""
        if not (self.path / "about.spare").exists():
            write_twice(self.path / "about.json", self.about())

    def study_file(self, weights: Weights | None = None) -> IO[bytes]:
        """The result as `study_data` gives it, open for reading."""
        data = self.study_data()
        return temporary_study_file(replace(data, weights=weights or data.weights), self.path)

    def study_data(self) -> StudyData:
        """The result under its present title, noun and named weights; the same object while nothing has changed."""
        if not self.has_result():
            raise MtsimError("This study has no result yet. Run it first.")
        return STUDIES.get(self.result, self._with_about, self.path / "about.json")

    def _with_about(self, data: StudyData) -> StudyData:
        about = self.about()
        data = with_weights(data, about.weights or data.weights, about.weight_sets)
        return replace(data, title=about.title, noun=about.noun)

    def tidy(self) -> None:
        """Clear away what killed processes left. Work that goes on holds a lock, or has written lately."""
        # A damaged set-up names no upload, but may yet be restored.
        with suppress(OSError, DamagedError):
            clear_leftovers(self.path)
            setup = read_either(self.path / "setup.json", Setup) or Setup()
            clear_stale(set(self.inputs.iterdir()) - {self.upload_path(upload) for upload in setup.stored})

    def delete(self) -> None:
        """Its jobs find their requests gone, and stop."""
        shutil.rmtree(self.path.rename(self.path.with_suffix(".deleted")))
