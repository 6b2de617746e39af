"""The versions of the libraries that results depend on."""

from functools import cache
from importlib.metadata import version

LIBRARIES = ("mtsim", "numpy", "pandas", "scikit-learn", "scipy", "numba")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}
