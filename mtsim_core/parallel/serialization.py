"""A call as it travels to another machine, which shares no disk and no process with this one."""

import io
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mtsim_core._utils.versions import versions
from mtsim_core.confined import Children, ModelFile
from mtsim_core.confined.pool import job_children
from mtsim_core.errors import MtsimError
from mtsim_core.parallel.local import Call

SAME_EVERYWHERE = "Install the same versions on every machine, and start the workers again."


@dataclass(frozen=True)
class SentFile(ModelFile):
    """Its bytes go on to a confined child just as those of a file on disk do."""

    sent: bytes = field(default=b"", repr=False)

    def content(self) -> bytes:
        return self.sent


@dataclass(frozen=True)
class SerializedCall:
    job: str
    versions: dict[str, str]
    call: bytes

    def __call__(self, *contents: bytes) -> Any:
        """On the worker, with the content of each of the files that `serialize` named."""
        if self.versions != versions():  # it joined after the others were asked
            raise MtsimError(f"It has another version of mtsim or of a library. {SAME_EVERYWHERE}")
        with job_children(self.job) as children:

            class Unpacker(pickle.Unpickler):
                def persistent_load(self, left_out: Any) -> Children | SentFile:
                    if not left_out:
                        return children
                    place, name, sha256 = left_out
                    return SentFile(name, Path(), sha256, sent=contents[place])

            return Unpacker(io.BytesIO(self.call)).load()()


def serialize(call: Call, job: str) -> tuple[bytes, list[ModelFile]]:
    """A pickled `SerializedCall`, and its model files. Those travel apart, since many calls may need one."""
    files: list[ModelFile] = []

    class Packer(pickle.Pickler):
        def persistent_id(self, part: object) -> tuple[Any, ...] | None:
            if isinstance(part, ModelFile):
                files.append(part)
                return len(files) - 1, part.name, part.sha256
            return () if isinstance(part, Children) else None

    Packer(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(call)
    return pickle.dumps(SerializedCall(job, versions(), buffer.getvalue())), files
