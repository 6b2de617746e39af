"""From a table and models to a study."""

from mtsim_core.pipeline.analysis import analyze, compute
from mtsim_core.pipeline.model_check import ModelCheck, TaskModel, check_models
from mtsim_core.pipeline.plan import Plan
from mtsim_core.pipeline.stability import RESAMPLES, resample

__all__ = ["RESAMPLES", "ModelCheck", "Plan", "TaskModel", "analyze", "check_models", "compute", "resample"]
