"""One study's folder."""

import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mtsim_app.disk import locked, read_json, write_json
from mtsim_app.workspace.records import held_record
from mtsim_app.workspace.setup import Setup, Upload
from mtsim_core import MtsimError
from mtsim_core.archive import DRAFTS
from mtsim_core.study import Record, Weights, write_record
from mtsim_core.study.updating import with_weights
from mtsim_core.tables import TableFile

LONGEST_TITLE = 120
SECONDS_UNTIL_STALE = 3600


@dataclass(frozen=True, kw_only=True)
class About:
    """What can change without a new run."""

    title: str = Record.title
    noun: str = Record.noun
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

    def about(self) -> About:
        return read_json(self.path / "about.json", About) or About()

    def update(self, **changes: Any) -> None:
        """Change fields of `About`."""
        with locked(self.path / "lock"):
            before = self.about()
            # Compared as text, since the order of the named weights counts too.
            if repr(after := replace(before, **changes)) != repr(before):
                write_json(self.path / "about.json", after)

    def setup(self) -> Setup:
        return read_json(self.path / "setup.json", Setup) or Setup()

    def change_setup(self, change: Callable[[Setup], Setup]) -> Setup:
        """Uploads that the new set-up no longer names are deleted."""
        with locked(self.path / "lock"):
            before = self.setup()
            if (after := change(before)) != before:
                write_json(self.path / "setup.json", after)
            for upload in set(before.uploads) - set(after.uploads):
                self.place_of(upload).unlink(missing_ok=True)
        return after

    def place_of(self, upload: Upload) -> Path:
        return self.inputs / upload.stored

    def take_over(self, uploads: Iterable[Upload], other: "StudyFolder") -> None:
        """An upload is never written to again, so two studies can share its bytes."""
        for upload in uploads:
            try:
                self.place_of(upload).hardlink_to(other.place_of(upload))
            except OSError:  # a file system without hard links
                shutil.copyfile(other.place_of(upload), self.place_of(upload))

    def table_file(self, upload: Upload) -> TableFile:
        return TableFile(upload.name, self.place_of(upload))

    def size(self) -> Size | None:
        return read_json(self.path / "size.json", Size)

    def has_result(self) -> bool:
        return self.result.exists()

    def save_result(self, record: Record) -> None:
        write_record(record, self.result)
        write_json(self.path / "size.json", Size(len(record.tasks), len(record.features)))

    def record(self) -> Record:
        """The result under its present title, noun and named weights; the same object while nothing has changed."""
        if not self.has_result():
            raise MtsimError("This study has no result yet. Run it first.")
        return held_record(self.result, self._dressed, self.path / "about.json")

    def _dressed(self, record: Record) -> Record:
        about = self.about()
        record = with_weights(record, about.weights or record.weights, about.weight_sets)
        return replace(record, title=about.title, noun=about.noun)

    def tidy(self) -> None:
        """Clear away what killed processes left. Work that goes on holds a lock, or has written lately."""
        with suppress(FileNotFoundError):  # the study was deleted
            for scratch in self.path.glob("jobs/*/scratch"):
                with locked(scratch.with_name("lock"), wait=False, shared=True) as unsupervised:
                    if unsupervised:
                        shutil.rmtree(scratch, ignore_errors=True)
            for draft in filter(_is_stale, self.path.rglob(DRAFTS)):
                draft.unlink(missing_ok=True)
            for scratch in filter(_is_stale, self.path.glob("tmp*")):
                shutil.rmtree(scratch, ignore_errors=True)
            named = {upload.stored for upload in self.setup().uploads}
            for upload in filter(_is_stale, self.inputs.iterdir()):
                if upload.name not in named:  # it arrived, and its process died before the set-up named it
                    upload.unlink()

    def delete(self) -> None:
        """Its jobs find their requests gone, and stop."""
        shutil.rmtree(self.path.rename(self.path.with_suffix(".deleted")))


def _is_stale(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > SECONDS_UNTIL_STALE
