"""What killed processes leave in a study's folder."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mtsim_app.disk import locked
from mtsim_core._utils.archive import DRAFTS

SECONDS_UNTIL_STALE = 3600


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
