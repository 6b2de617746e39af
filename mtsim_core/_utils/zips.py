"""Zips that people upload."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mtsim_core._utils.archive import unpacked_size
from mtsim_core.errors import MtsimError
from mtsim_core.limits import MEGABYTE, Limits


@contextmanager
def opened_zip(path: Path, name: str) -> Iterator[zipfile.ZipFile]:
    """Refuses one past the limits by the sizes that it declares, which zipfile never reads beyond."""
    try:
        with zipfile.ZipFile(path) as archive:
            limits, count, size = Limits.read(), len(archive.infolist()), unpacked_size(archive) / MEGABYTE
            limits.enforce("max_archive_files", count, f"'{name}' holds {count:,} files")
            limits.enforce("max_unpacked_mb", size, f"'{name}' unpacks to {size:,.0f} MB")
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise MtsimError(f"'{name}' is protected by a password. Unpack it, or zip it again without one.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise MtsimError(f"'{name}' cannot be unpacked ({error}). Zip it again.") from None


def is_hidden(name: str) -> bool:
    """What operating systems and editors leave in a folder."""
    return any(part.startswith((".", "__MACOSX", "~$")) and part not in (".", "..") for part in name.split("/"))
