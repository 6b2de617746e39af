"""Fitted models, kept so that other bins or another preset need no refit. These pickles are mtsim's own."""

import hashlib
import os
import pickle
import stat
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.extras import source_digest, versions
from mtsim_core._utils.parallel import one_thread
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.errors import MtsimError
from mtsim_core.models.builtin import BuiltinModel
from mtsim_core.models.explanation import Explanation, rebin
from mtsim_core.models.predictor import Step
from mtsim_core.settings import SETTINGS, Settings

DIGEST_BYTES = hashlib.sha256().digest_size
CODE = source_digest(Path(__file__).parents[1])
"""All of the library, since a fit passes through much of it. Taken on import, before an upgrade can replace it."""


@dataclass(frozen=True)
class CachedFit:
    """A source like `ToFit`, for explanations. It carries bytes both ways, since a worker may share no disk."""

    key: str
    kept: bytes | None

    def run(self, step: Step, task: Task, schema: Schema, settings: Settings) -> "NewFit | Explanation":
        arguments = task, schema, settings
        fit, explanations = self.opened()
        with one_thread():
            model = BuiltinModel(*arguments, fit=fit)
            if settings.importance in explanations:
                return rebin(explanations[settings.importance], model, *arguments)
            explanations[settings.importance] = step.function(model, *arguments)
        return NewFit(explanations[settings.importance], self.key, self.sealed((model.fit, explanations)))

    def sealed(self, content: object) -> bytes:
        buffer = pa.BufferOutputStream()
        with pa.CompressedOutputStream(buffer, "zstd") as stream:
            pickle.dump(content, stream, pickle.HIGHEST_PROTOCOL)
        body = buffer.getvalue().to_pybytes()
        return self._digest(body) + body

    def opened(self) -> tuple[Any, dict[str, Explanation]]:
        """The fit, and its explanation under each kind of importance so far. What is damaged counts as absent."""
        if self.kept and self.kept[:DIGEST_BYTES] == self._digest(body := self.kept[DIGEST_BYTES:]):
            with suppress(Exception), pa.CompressedInputStream(pa.BufferReader(body), "zstd") as stream:
                return pickle.loads(stream.read())
        return None, {}

    def _digest(self, body: bytes) -> bytes:
        """With the key, so that one task's fit is never taken for another's."""
        digest = hashlib.sha256(self.key.encode())
        digest.update(body)
        return digest.digest()


@dataclass(frozen=True)
class NewFit:
    explanation: Explanation | None
    key: str
    content: bytes


class FitCache:
    """A folder with a file for each fit. Keeping only saves time, so a disk that is full stops no study."""

    def __init__(self, folder: Any, tasks: list[Task], schema: Schema, settings: Settings) -> None:
        if not isinstance(folder, str | os.PathLike) or folder == "":
            raise MtsimError(f"cache must be the path of a folder, not {folder!r}.")
        self._folder = Path(folder).expanduser()
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise MtsimError(f"'{folder}' cannot be the folder for kept fits: {error.strerror}.") from None
        if not os.access(self._folder, os.W_OK | os.X_OK):
            raise MtsimError(f"'{folder}' cannot be the folder for kept fits: you may not write to it.")
        bearing = {name: value for name, value in vars(settings).items() if SETTINGS[name].refits}
        common = ascii((CODE, versions(), bearing, schema.features, schema.target))
        self._keys = {task.name: _key(task, common) for task in tasks}

    def has(self, task: Task) -> bool:
        return os.path.isfile(self._path(self._keys[task.name]))

    def source(self, task: Task) -> CachedFit:
        key = self._keys[task.name]
        with suppress(OSError), self._path(key).open("rb") as file:
            about = os.fstat(file.fileno())
            # Opening a pickle runs code, so one that someone else could have written is passed over.
            if about.st_uid == os.geteuid() and not about.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                os.utime(file.fileno())  # its date says when it was last of use
                return CachedFit(key, file.read())
        return CachedFit(key, None)

    def keep(self, outcome: Any) -> Any:
        """The outcome, without the fit that came with it."""
        if not isinstance(outcome, NewFit):
            return outcome
        path = self._path(outcome.key)
        with suppress(OSError):
            path.unlink(missing_ok=True)
            try:
                with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.write(outcome.content)
            except OSError:
                path.unlink()
        return outcome.explanation

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.fit"


def fitted_on(rows: Ints, task: Task, schema: Schema, settings: Settings, folder: Any) -> BuiltinModel:
    """A model of some of a task's rows that is as large as a study's, kept in the `folder` if there is one."""
    part = replace(task.take(rows), name="")  # no whole task lacks a name
    if folder is None:
        return BuiltinModel(part, schema, settings)
    source = (cache := FitCache(folder, [part], schema, settings)).source(part)
    model = BuiltinModel(part, schema, settings, fit=(kept := source.opened()[0]))
    if kept is None:
        cache.keep(NewFit(None, source.key, source.sealed((model.fit, {}))))
    return model


def _key(task: Task, common: str) -> str:
    parts = [task.values, task.y, task.units]
    shapes = [None if part is None else (part.shape, part.dtype.str) for part in parts]
    digest = hashlib.sha256(ascii((common, task.name, shapes)).encode())
    for part in parts:
        digest.update(b"" if part is None else np.ascontiguousarray(part).data)
    return digest.hexdigest()
