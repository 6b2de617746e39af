"""Libraries that only some users need."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from mtsim_core.errors import ModelError

EXTRAS = {
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "skops": "skops",
    "onnx": "onnx",
    "onnxruntime": "onnx",
    "distributed": "dask",
}
"""From a package to the extra that installs it."""


def how_to_install(package: str) -> str:
    return f"Install it where mtsim runs: pip install 'mtsim[{EXTRAS[package]}]'."


def optional(module: str) -> Any:
    package = module.partition(".")[0]
    if find_spec(package) is None:
        raise ModelError(f"This needs '{package}', which is not installed. {how_to_install(package)}")
    return import_module(module)
