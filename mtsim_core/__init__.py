"""Which tasks are alike, why, and whether to trust it. These names and `mtsim_core.plots` are the public interface."""

from mtsim_core.check import Check
from mtsim_core.encoders.attention import attention_regions
from mtsim_core.errors import MtsimError
from mtsim_core.measure import Curve, frechet
from mtsim_core.models import ale
from mtsim_core.pipeline import analyze, relate
from mtsim_core.pipeline.survey import Survey, survey
from mtsim_core.settings import Settings
from mtsim_core.study import Relations, Study, load
from mtsim_core.tables import read_table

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
