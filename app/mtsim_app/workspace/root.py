"""The folder that holds all studies."""

import re
import secrets
import shutil
import time
from pathlib import Path
from typing import Any

from mtsim_app.disk import read_json, write_json
from mtsim_app.workspace.folder import About, StudyFolder
from mtsim_core import MtsimError
from mtsim_core.study import read_record

FORMAT = 1
ID = re.compile(r"[0-9a-f]{24}")
SECONDS_TO_KEEP_AN_EMPTY_DRAFT = 7 * 24 * 3600


class UnknownStudyError(MtsimError):
    def __init__(self) -> None:
        super().__init__("There is no such study here. It may have been deleted, or the address may be cut short.")


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self._studies = self.path / "studies"
        marker = self.path / "format.json"
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = read_json(marker, dict[str, int])
            if found is None:
                write_json(marker, {"format": FORMAT})
            elif found["format"] > FORMAT:
                raise MtsimError(f"The data folder '{path}' belongs to a newer mtsim. Upgrade mtsim to use it.")
            self._studies.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise MtsimError(f"'{path}' cannot be used as the data folder: {error.strerror}.") from None

    def open(self, study_id: object) -> StudyFolder:
        """The one way from an id, which comes from the browser, to a study."""
        if not (isinstance(study_id, str) and ID.fullmatch(study_id) and (self._studies / study_id).is_dir()):
            raise UnknownStudyError
        return StudyFolder(self._studies / study_id)

    def create(self, **about: Any) -> StudyFolder:
        folder = StudyFolder(self._studies / secrets.token_hex(12))
        folder.inputs.mkdir(parents=True)
        write_json(folder.path / "about.json", About(created=time.time(), **about))
        return folder

    def import_study(self, path: Path, name: str | None = None) -> StudyFolder:
        """Copy a study file in. `name` is what the user calls it, where that is not its name on disk."""
        record = read_record(path, name)
        title = Path(name or path.name).stem if record.title == About.title else record.title
        folder = self.create(title=title, noun=record.noun, weight_sets=record.weight_sets)
        folder.save_result(record)
        return folder

    def studies(self) -> list[StudyFolder]:
        """Those that hold anything, newest first."""
        folders = [folder for folder in self._folders() if not _is_empty(folder)]
        return sorted(folders, key=lambda folder: -folder.about().created)

    def sweep(self) -> None:
        """Clear away set-ups that were opened and never given a file, and deletions that were cut short."""
        for path in self._studies.glob("*.deleted"):
            shutil.rmtree(path, ignore_errors=True)
        for folder in self._folders():
            if _is_empty(folder) and time.time() - folder.about().created > SECONDS_TO_KEEP_AN_EMPTY_DRAFT:
                folder.delete()

    def _folders(self) -> list[StudyFolder]:
        return [StudyFolder(path) for path in self._studies.iterdir() if ID.fullmatch(path.name)]


def _is_empty(folder: StudyFolder) -> bool:
    return not (folder.has_result() or (setup := folder.setup()).table or setup.uploads)
