"""Model files as they are handed in. Nothing here opens a model."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mtsim_core.errors import MtsimError


@dataclass(frozen=True)
class ModelFiles:
    """`paths` leads from the name that the user knows to where the file is.

    `chosen` corrects the matching by hand: from a task to a model's label, or to None to have it fitted.
    """

    paths: Mapping[str, Path]
    chosen: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def at(cls, places: Iterable[str | os.PathLike[str]]) -> "ModelFiles":
        """The files at these paths; a folder stands for the model files in it."""
        paths: dict[str, Path] = {}
        for place in map(Path, places):
            if not place.exists():
                raise MtsimError(f"There is no model file '{place}'.")
            inside = sorted(
                path
                for path in place.rglob("*")
                if path.is_file() and names_a_model(path.relative_to(place).as_posix())
            )
            if place.is_dir() and not inside:
                raise MtsimError(f"The folder '{place}' holds no model files.")
            paths |= {str(path.absolute()): path for path in inside or [place]}
        shared = os.path.commonpath([os.path.dirname(name) for name in paths]) if paths else ""
        return cls({os.path.relpath(name, shared): path for name, path in paths.items()})


MODEL_SUFFIXES = {".pkl", ".pickle", ".joblib", ".sav", ".p", ".model"}


def names_a_model(name: str) -> bool:
    """For what lies in a folder or a zip, where notes and system files lie too."""
    parts = name.split("/")
    hidden = any(part.startswith((".", "__MACOSX")) for part in parts)
    return not hidden and bool(MODEL_SUFFIXES & set(Path(parts[-1].lower()).suffixes))


@dataclass(frozen=True)
class ModelFile:
    name: str
    path: Path
    sha256: str

    @classmethod
    def of(cls, name: str, path: Path) -> "ModelFile":
        try:
            with path.open("rb") as file:
                return cls(name, path, hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise MtsimError(f"'{name}' cannot be opened: {error.strerror}.") from None

    def content(self) -> bytes:
        return self.path.read_bytes()


def listed(files: ModelFiles) -> list[ModelFile]:
    return [ModelFile.of(name, path) for name, path in files.paths.items()]
