"""The only place that unpickles what users bring, and only in a child process. docs/security.md has the model."""

from mtsim_core.confined.files import ModelFile, ModelFiles, listed
from mtsim_core.confined.messages import Run
from mtsim_core.confined.policy import Policy
from mtsim_core.confined.pool import Children
from mtsim_core.confined.self_test import Confinement, UnconfinedError, self_test

__all__ = [
    "Children",
    "Confinement",
    "ModelFile",
    "ModelFiles",
    "Policy",
    "Run",
    "UnconfinedError",
    "listed",
    "self_test",
]
