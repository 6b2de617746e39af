"""The study file: a versioned zip of JSON and arrays. docs/exports.md describes it.

A file is read as plain data, brought up to date by the migrations, and only then made into classes. Its fields must
then be exactly theirs, so that a field that is renamed without a migration stops the reading and loses nothing.
"""

import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from mtsim_core._utils.archive import read_header, replacing, unpacked_size, validated, with_arrays, write_archive
from mtsim_core._utils.wording import listing
from mtsim_core.errors import MtsimError
from mtsim_core.limits import MEGABYTE, Limits
from mtsim_core.models.mixed.repeats import block_noise
from mtsim_core.models.mixed.scales import Grades, Scale, normal_scale
from mtsim_core.study.analysis import analyses
from mtsim_core.study.joining import with_joined_resamples
from mtsim_core.study.result import StudyData, UnreadResult
from mtsim_core.study.validation import validate_study

Content = dict[str, Any]

FORMAT = "mtsim study"
VERSION = 3
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    TokenError,
    EOFError,
    AttributeError,
    ValueError,
    KeyError,
    TypeError,
    IndexError,
    RuntimeError,
    MemoryError,
)


def _from_1(content: Content) -> None:
    """Format 2 only added fields, which its own files may lack too."""


def _from_2(content: Content) -> None:
    content["mixed"] = content.pop("pooled", None)
    if content["mixed"]:
        _cohort_from_2(content["mixed"]["cohort"])
    names = ("period_tests", "heterogeneity", "smoothing_effect", "changes", "resamples", "borrowing", "training")
    results = content["results"] = {name: result for name in names if (result := content.pop(name, None)) is not None}
    if tests := results.get("period_tests"):
        tests["autocorrelated"] = tests.pop("wandering", ())
    # A study from before a setting existed did not follow its default.
    settings = content["settings"]
    settings["ranges"] = settings.get("ranges") or "flat"
    if settings.get("model") == "fast_forest":
        settings["model"] = "forest"
    if "borrowing" in results and not results["borrowing"].get("own_levels"):
        settings["borrowing_level"] = "shared"


def _cohort_from_2(cohort: Content) -> None:
    """Its target was normal, or else 0/1 with the logistic link, which normal noise of this variance matches."""
    centre, unit, noise = cohort.pop("centre"), cohort["scale"], block_noise(cohort.pop("block_variance"))
    scale: Scale = normal_scale(centre, unit)
    if cohort.pop("binary"):
        scale, noise = Grades(np.array([0.0, 1.0]), np.zeros(1)), replace(noise, independent=1.7**2)
    cohort.update(scale=asdict(scale), noise=asdict(noise))


MIGRATIONS: dict[int, Callable[[Content], None]] = {1: _from_1, 2: _from_2}
"""Each changes the content of a file of that format into the next one's."""
FIRST_COMPLETE = 3
"""Before this format, a field that a file lacked stood for its default. Since then, a new field needs a new format."""


def write_study(data: StudyData, path: Path) -> None:
    try:
        with replacing(path) as file:
            write_study_to(file, data)
    except OSError as error:
        raise MtsimError(f"'{path.name}' cannot be written: {error.strerror}.") from error


def write_study_to(file: IO[bytes], data: StudyData) -> None:
    write_archive(file, _with_plain_results(data), format=FORMAT, version=VERSION)


def _with_plain_results(data: StudyData) -> StudyData:
    results = {
        name: each.stored if isinstance(each, UnreadResult) else _plain(each)
        for name, each in data.results.items()
        if not (data.scores and each is data.resamples)
    }
    return replace(data, results=results, scores=tuple(map(_with_plain_results, data.scores)))


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity, which a result may well hold, so they are written as text."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float | np.floating) and not np.isfinite(value) else value


def read_study(path: Path, name: str | None = None) -> StudyData:
    """`name` is what the user calls the file, where that is not its name on disk."""
    name = name or path.name
    try:
        with zipfile.ZipFile(path) as archive:
            size = unpacked_size(archive) // MEGABYTE
            Limits.read().enforce("max_memory_mb", size, f"'{name}' holds {size:,} MB")
            # numpy stops reading where an array's own header says, which may be short of the checksum.
            if archive.testzip() is not None:
                raise ValueError
            header = read_header(archive)
            if header["format"] != FORMAT:
                raise ValueError
            if header["version"] > VERSION:
                raise MtsimError(
                    f"'{name}' was saved by a newer mtsim (format {header['version']}; this one reads up to "
                    f"{VERSION}). Upgrade mtsim to open it."
                )
            data = _read_content(archive, header["content"], header["version"], name)
        validate_study(data)
    except OSError as error:
        raise MtsimError(f"'{name}' cannot be opened: {error.strerror}.") from None
    except DAMAGE as error:
        raise MtsimError(f"'{name}' is not a study file, or is damaged or cut short. Get a fresh copy.") from error
    return data if data.matches is None else replace(data, matches=data.matches.astype(np.int32))


def _read_content(archive: zipfile.ZipFile, content: Content, version: int, name: str) -> StudyData:
    for step in range(version, VERSION):
        MIGRATIONS[step](content)

    def whole(stored: Any, kind: type[Any], place: str) -> Any:
        value = validated(stored, kind, finite=kind is StudyData)
        if faults := list(dict.fromkeys(_unmatched(stored, value, place, complete=version >= FIRST_COMPLETE))):
            raise MtsimError(
                f"'{name}' cannot be opened without loss: {listing(faults, quote=False)}. It is damaged, or was saved "
                "by another version of mtsim or of a plugin."
            )
        return value

    known, results = analyses(), {}
    for key, stored in with_arrays(content["results"], archive, as_floats=False).items():
        kind = known[key].result if key in known else None
        results[key] = whole(known[key].migrate(stored), kind, f"results.{key}.") if kind else UnreadResult(stored)
    scores = tuple(_read_content(archive, part, version, name) for part in content.get("scores", ()))
    data = whole(with_arrays(content | {"results": {}, "scores": []}, archive), StudyData, "")
    return with_joined_resamples(replace(data, results=results, scores=scores))


def _unmatched(stored: Any, value: Any, place: str, *, complete: bool) -> Iterator[str]:
    """The stored fields, at any depth, that `value` has no place for; and those that a `complete` file lacks."""
    if is_dataclass(value):
        own = [field.name for field in fields(value)]
        yield from (f"its field '{place}{key}' is unknown" for key in stored if key not in own)
        for key in own:
            if isinstance(stored.get(key), dict | list):
                yield from _unmatched(stored[key], getattr(value, key), f"{place}{key}.", complete=complete)
            elif complete and key not in stored:
                yield f"it lacks the field '{place}{key}'"
    elif isinstance(value, dict | tuple | list):
        pairs = (
            zip(stored.values(), value.values(), strict=True)
            if isinstance(value, dict)
            else zip(stored, value, strict=True)
        )
        for part, made in pairs:
            if isinstance(part, dict | list):
                yield from _unmatched(part, made, place, complete=complete)
