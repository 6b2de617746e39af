"""Who did what to which study, one JSON object a line. Titles and file names stay out: they can name a patient."""

import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import orjson

from mtsim_app.workspace.sharing import Visitor

SECONDS_OF_ONE_VISIT = 1800


class Audit:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._period, self._opened = 0.0, set[tuple[Visitor, str]]()

    def note(self, visitor: Visitor, action: str, study_id: str | None = None, **details: object) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = {"time": now, "user": visitor.name, "address": visitor.address, "action": action, "study": study_id}
        line = orjson.dumps(entry | details, option=orjson.OPT_APPEND_NEWLINE)
        try:
            # One appending write, so that processes never mix their lines. Opened afresh, so that it can be rotated.
            with self._path.open("ab") as file:
                file.write(line)
        except OSError:  # on a full disk, people must still be able to delete a study
            print("Audit:", line.decode(), end="", file=sys.stderr)

    def note_opening(self, visitor: Visitor, study_id: str) -> None:
        """Once for a visit, and not for every move of a slider."""
        if (period := time.time() // SECONDS_OF_ONE_VISIT) != self._period:
            self._period, self._opened = period, set()
        if (visitor, study_id) not in self._opened:
            self._opened.add((visitor, study_id))
            self.note(visitor, "opened", study_id)
