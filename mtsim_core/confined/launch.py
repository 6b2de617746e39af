"""What a confined child starts with: a bare environment, and the few places that it may read."""

import json
import site
import sys
import sysconfig
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from mtsim_core.confined.policy import Policy

SYSTEM_FILES = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/etc/localtime", "/dev/urandom"),
    # Libraries count cores and memory as they are imported.
    *("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
)


def command(pipes: Mapping[str, int], policy: Policy) -> list[str]:
    """With no `pipes`, the child only tests its confinement and prints what is missing."""
    libraries = [
        *site.getsitepackages(),
        *(str(Path(_origins([name])[name]).parents[1]) for name in ("numpy", "sklearn")),
    ]
    # Not sys.path, which begins with the folder that mtsim was started in, and the user's data with it.
    modules = _origins(["mtsim_core", *(name.partition(".")[0] for name in policy.trusted)])
    packages = [origin.removesuffix("__init__.py") for origin in modules.values()]
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib"]
    plan = {
        "pipes": pipes,
        "libraries": libraries,
        "modules": modules,
        "readable": [*SYSTEM_FILES, *python, *libraries, *packages],
        "memory_mb": policy.model_memory_mb,
    }
    return [sys.executable, "-I", str(Path(__file__).with_name("bootstrap.py")), json.dumps(plan)]


def environment(scratch: str) -> dict[str, str]:
    """One thread for each child, since there is one child for each core."""
    single = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT", "MALLOC_ARENA_MAX"]
    folders = ["HOME", "TMPDIR", "NUMBA_CACHE_DIR"]
    # Arrow's own allocator reserves a gigabyte of addresses, which would come out of the model's memory.
    frugal = {"JOBLIB_MULTIPROCESSING": "0", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    return dict.fromkeys(single, "1") | dict.fromkeys(folders, scratch) | frugal


def _origins(names: list[str]) -> dict[str, str]:
    specs = (find_spec(name) for name in names)
    return {spec.name: spec.origin for spec in specs if spec and spec.has_location and spec.origin}
