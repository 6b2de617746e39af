"""The visits that a pooled study's owner sees. They lie beside the result, and never travel with it."""

import zipfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from mtsim_app.workspace.folder import StudyFolder
from mtsim_core._utils.archive import read_content, read_header, replacing, write_archive
from mtsim_core.results.study_data import StudyData
from mtsim_core.results.study_file import DAMAGE
from mtsim_core.results.visits import Visits

FILE = "visits.zip"


def save_visits(folder: StudyFolder, data: StudyData, visits: Visits | None) -> None:
    """A full disk costs only the plot."""
    with suppress(OSError):
        (folder.path / FILE).unlink(missing_ok=True)
        if visits is not None:
            with replacing(folder.path / FILE) as file:
                write_archive(file, visits, study=data.provenance.created)


def load_visits(folder: StudyFolder) -> Visits | None:
    """None unless they belong to the present result."""
    with suppress(OSError, *DAMAGE):
        study, visits = _read(folder.path / FILE, (folder.path / FILE).stat().st_mtime_ns)
        if study == folder.study_data().provenance.created:
            return visits
    return None


@lru_cache(maxsize=4)
def _read(path: Path, _changed: int) -> tuple[str, Visits]:
    with zipfile.ZipFile(path) as archive:
        header = read_header(archive)
        return header["study"], read_content(archive, header["content"], Visits)
