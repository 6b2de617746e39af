"""How kernels are compiled, and kept so that only the first study waits for that.

They release the GIL and use no OpenMP: callers spread them over plain threads, which is safe in a process that
later forks.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit, types

uint32: Any = types.uint32
uint64: Any = types.uint64
inlined: Any = njit(inline="always")


def compiled(function: Callable[..., Any]) -> Any:
    kernel = njit(cache=True, nogil=True, error_model="numpy")(function)
    # numba ignores a cache that it cannot write to, as in a confined child or a read-only image: give it a copy.
    source, cache = Path(function.__code__.co_filename), Path(str(kernel.stats.cache_path))
    kept = sorted(source.parent.glob(f"__pycache__/{source.stem}.{function.__name__}-*.nb[ci]"))  # an index last
    if not all((cache / file.name).exists() for file in kept):
        for file in kept:
            # Processes that start together must never read each other's half-written copy.
            Path(shutil.copyfile(file, cache / f"{file.name}.{os.getpid()}")).replace(cache / file.name)
    return kernel
