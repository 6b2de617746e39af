"""What a confined child starts with: a bare environment, and the few places that it may read."""

import json
import site
import sys
import sysconfig
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from mtsim_core.limits import Limits


def command(pipes: Mapping[str, int], limits: Limits) -> list[str]:
    libraries = [*site.getsitepackages(), *(str(Path(_origin(name)).parents[1]) for name in ("numpy", "sklearn"))]
    modules = {"mtsim_core": _origin("mtsim_core")}
    plan = {
        **pipes,
        "libraries": libraries,
        "modules": modules,
        "readable": [*libraries, sysconfig.get_path("stdlib")],
        "memory_mb": limits.model_memory_mb,
    }
    return [sys.executable, "-I", str(Path(__file__).with_name("bootstrap.py")), json.dumps(plan)]


def environment(scratch: str) -> dict[str, str]:
    """One thread for each child, since there is one child for each core."""
    single = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"], "1")
    return {
        **single,
        **dict.fromkeys(["HOME", "TMPDIR", "NUMBA_CACHE_DIR"], scratch),
        "JOBLIB_MULTIPROCESSING": "0",
        "MALLOC_ARENA_MAX": "1",
    }


def _origin(module: str) -> str:
    spec = find_spec(module)
    assert spec is not None and spec.origin is not None
    return spec.origin
