"""From a table and models to a study."""

from mtsim_core.pipeline.analysis import analyze, compute, relate
from mtsim_core.pipeline.follow_ups import borrow, resample
from mtsim_core.pipeline.model_check import ModelCheck, TaskModel, check_models
from mtsim_core.pipeline.plan import Plan

__all__ = [
    "ModelCheck",
    "Plan",
    "TaskModel",
    "analyze",
    "borrow",
    "check_models",
    "compute",
    "relate",
    "resample",
]
