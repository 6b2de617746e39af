"""What a job is to work on, and what it leaves in the study's folder."""

import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from mtsim_app.disk import locked, read_if_whole, writing_json
from mtsim_app.workspace import StudyFolder
from mtsim_app.workspace.setup import Plan
from mtsim_core._utils.archive import read_content, read_header, replacing, write_archive
from mtsim_core.analyses.rates.visits import fitted_visits
from mtsim_core.errors import MtsimError
from mtsim_core.io.pieces import Source
from mtsim_core.models.confined import ModelFiles
from mtsim_core.progress import Progress
from mtsim_core.sample_data.catalogue import SAMPLES
from mtsim_core.study.analysis import Findings
from mtsim_core.study.completion import read_as_specified
from mtsim_core.study.file import DAMAGE, read_study
from mtsim_core.study.result import StudyData
from mtsim_core.study.run import Run
from mtsim_core.study.spec import StudyInputs
from mtsim_core.study.visits import Visits


@dataclass(frozen=True, kw_only=True)
class JobSpec(Plan):
    """The set-up as it was when the job was asked for, filled in. With no `models`, mtsim fits its own."""

    own_models: bool = False
    """For a profile, which is made before they are uploaded"""
    placing: bool = False
    typed: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For placing: the rows, where there is no file of them"""
    new_id: str = ""
    """For placing: whose they are"""
    result: str | None = None
    """For a follow-up: which of the study's results it belongs to."""
    within_seconds: float | None = None
    """For a follow-up: give only an estimate if it would take longer."""

    def read_table(self, folder: StudyFolder, progress: Progress) -> pd.DataFrame:
        progress("Reading the table", 0, 1)
        return read_as_specified(self.source(folder), self.study)

    def source(self, folder: StudyFolder) -> Source:
        if self.table.sample is not None:
            return SAMPLES[self.table.sample].table()
        if self.typed:
            return pd.DataFrame(self.typed, dtype="str")
        return [folder.table_file(upload) for upload in self.table.files]

    def inputs(self, folder: StudyFolder, progress: Progress) -> StudyInputs:
        paths = {upload.name: folder.upload_path(upload) for upload in self.models}
        files: dict[str, Any] = {role: folder.table_file(upload) for role, upload in self.single_files.items()}
        models = ModelFiles(paths, self.matches) if paths else None
        return StudyInputs(**self.study.keywords(), **files, models=models, progress=progress)


def save_result(folder: StudyFolder, data: StudyData, spec: JobSpec) -> None:
    spec = replace(spec, result=secrets.token_hex(8))
    with locked(folder.path / "result.lock"), writing_json(folder.path / "order.json", spec):
        folder.save_result(data)


def amend_result(folder: StudyFolder, spec: JobSpec, findings: Findings) -> None:
    """The study is read afresh, since another follow-up may have ended meanwhile.

    Does nothing if a newer run has replaced the result that `spec` follows.
    """
    with locked(folder.path / "result.lock"):
        if (present := _saved_spec(folder)) and present.result == spec.result:
            folder.save_result(findings.applied(read_study(folder.result)))


def result_spec(folder: StudyFolder) -> JobSpec:
    """The set-up may have been edited since. Raises, with the reason, if the spec cannot be carried out again."""
    spec = _saved_spec(folder)
    if spec and spec.placing:
        raise MtsimError("This study has only the rows of those who were placed in it. Use the one that it came from.")
    if spec is None and not folder.setup().table:
        raise MtsimError("This study came from a study file, which holds no rows and no models.")
    if spec is None or not all(folder.upload_path(upload).exists() for upload in spec.uploads):
        raise MtsimError("Its files have been changed since it ran. Run it again from the set-up.")
    return spec


def has_rows(folder: StudyFolder) -> bool:
    """Whether the study can be run again from the files that are here."""
    with suppress(MtsimError):
        return bool(result_spec(folder))
    return False


def _saved_spec(folder: StudyFolder) -> JobSpec | None:
    return read_if_whole(folder.path / "order.json", JobSpec)


@contextmanager
def fits_for_a_run(folder: StudyFolder) -> Iterator[Path]:
    """Once the run has succeeded, those that it had no use for are deleted."""
    place = _fits_folder(folder)
    place.touch()
    started = place.stat().st_mtime_ns  # by the clock that dates the files
    yield place
    for path in place.iterdir():
        if path.stat().st_mtime_ns < started:
            path.unlink()


def pass_fits_on(old: StudyFolder, new: StudyFolder) -> None:
    """Tasks whose rows stay the same then need no refit. A fit is never written to again, so both can share it."""
    with suppress(OSError):  # a file system without hard links
        for path in _fits_folder(old).iterdir():
            (_fits_folder(new) / path.name).hardlink_to(path)


def _fits_folder(folder: StudyFolder) -> Path:
    place = folder.path / "fits"
    place.mkdir(mode=0o700, exist_ok=True)
    return place


def _visits_path(folder: StudyFolder, score: int) -> Path:
    return folder.path / (f"visits-{score + 1}.zip" if score else "visits.zip")


def save_visits(folder: StudyFolder, run: Run) -> None:
    """A file for each score. A full disk costs only the plots."""
    targets = [part.target.name for part in run.data.parts]
    with suppress(OSError):
        for path in folder.path.glob("visits*.zip"):
            path.unlink()
        for own in run.scores or [run]:
            if (visits := fitted_visits(own)) is not None:
                with replacing(_visits_path(folder, targets.index(own.data.target.name))) as file:
                    write_archive(file, visits, study=run.data.provenance.created)


def load_visits(folder: StudyFolder, score: int = 0) -> Visits | None:
    """None unless they belong to the present result."""
    path = _visits_path(folder, score)
    with suppress(OSError, *DAMAGE):
        study, visits = _read_visits(path, path.stat().st_mtime_ns)
        if study == folder.study_data().provenance.created:
            return visits
    return None


@lru_cache(maxsize=16)
def _read_visits(path: Path, _changed: int) -> tuple[str, Visits]:
    with zipfile.ZipFile(path) as archive:
        header = read_header(archive)
        return header["study"], read_content(archive, header["content"], Visits)
