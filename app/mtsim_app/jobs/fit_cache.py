"""The fits that a study keeps of its last run. They lie in its folder, out of a confined child's reach."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mtsim_app.workspace import StudyFolder


@contextmanager
def fits_for_a_run(folder: StudyFolder) -> Iterator[Path]:
    """Once the run has succeeded, those that it had no use for are deleted."""
    place = _place(folder)
    place.touch()
    started = place.stat().st_mtime_ns  # by the clock that dates the files
    yield place
    for path in place.iterdir():
        if path.stat().st_mtime_ns < started:
            path.unlink()


def pass_fits_on(old: StudyFolder, new: StudyFolder) -> None:
    """Tasks whose rows stay the same then need no refit. A fit is never written to again, so both can share it."""
    with suppress(OSError):  # a file system without hard links
        for path in _place(old).iterdir():
            (_place(new) / path.name).hardlink_to(path)


def _place(folder: StudyFolder) -> Path:
    place = folder.path / "fits"
    place.mkdir(mode=0o700, exist_ok=True)
    return place
