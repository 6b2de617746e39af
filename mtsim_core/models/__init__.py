"""Models behind one interface, and what a study keeps of each."""

from mtsim_core.models.base import Predictor
from mtsim_core.models.boosters import LightGBMBooster, XGBoostBooster, native
from mtsim_core.models.ensembles import is_tree_ensemble
from mtsim_core.models.explanation import Explanation, Summary, bins_of, curves_of, explain, redrawn
from mtsim_core.models.fitted import FittedModel
from mtsim_core.models.given import FEWEST_CELLS_FOR_TREES, GivenModel
from mtsim_core.models.inspection import classes_of, is_model
from mtsim_core.models.network import Layer, Network
from mtsim_core.models.onnx_model import OnnxModel
from mtsim_core.models.ordering import in_content_order
from mtsim_core.models.resampling import Resampled, drawn_rows, random_for, resample_model
from mtsim_core.models.scaling import Scaling
from mtsim_core.models.single import ale
from mtsim_core.models.step import Step
from mtsim_core.models.trial import TestPrediction, try_model
from mtsim_core.models.validation import folds_of, held_out_trials, labelled_rows

__all__ = [
    "FEWEST_CELLS_FOR_TREES",
    "Explanation",
    "FittedModel",
    "GivenModel",
    "Layer",
    "LightGBMBooster",
    "Network",
    "OnnxModel",
    "Predictor",
    "Resampled",
    "Scaling",
    "Step",
    "Summary",
    "TestPrediction",
    "XGBoostBooster",
    "ale",
    "bins_of",
    "classes_of",
    "curves_of",
    "drawn_rows",
    "explain",
    "folds_of",
    "held_out_trials",
    "in_content_order",
    "is_model",
    "is_tree_ensemble",
    "labelled_rows",
    "native",
    "random_for",
    "redrawn",
    "resample_model",
    "try_model",
]
