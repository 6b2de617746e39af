"""Which tasks are alike, why, and whether to trust it. These names and `mtsim_core.plots` are the public interface."""

from mtsim_core.api.analysis import analyze, relate
from mtsim_core.api.relations import Relations
from mtsim_core.api.single_curve import ale
from mtsim_core.api.study import Study, load
from mtsim_core.api.surveys import Survey, survey
from mtsim_core.check import Check
from mtsim_core.encoders.attention import attention_regions
from mtsim_core.errors import MtsimError
from mtsim_core.io.reading import read_table
from mtsim_core.measure import Curve, frechet
from mtsim_core.settings import Settings

__all__ = [
    "Check",
    "Curve",
    "MtsimError",
    "Relations",
    "Settings",
    "Study",
    "Survey",
    "ale",
    "analyze",
    "attention_regions",
    "frechet",
    "load",
    "read_table",
    "relate",
    "survey",
]
