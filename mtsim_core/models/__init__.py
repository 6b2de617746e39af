"""Models behind one interface, and what a study keeps of each."""

from mtsim_core.models.base import Predictor
from mtsim_core.models.explanation import Explanation, Loss, Summary, explain
from mtsim_core.models.fitted import FittedModel
from mtsim_core.models.given import GivenModel
from mtsim_core.models.inspection import classes_of, is_model, kind_of
from mtsim_core.models.ordering import in_content_order
from mtsim_core.models.single import ale
from mtsim_core.models.step import Step
from mtsim_core.models.trial import TestPrediction, try_model
from mtsim_core.models.validation import labelled_rows

__all__ = [
    "Explanation",
    "FittedModel",
    "GivenModel",
    "Loss",
    "Predictor",
    "Step",
    "Summary",
    "TestPrediction",
    "ale",
    "classes_of",
    "explain",
    "in_content_order",
    "is_model",
    "kind_of",
    "labelled_rows",
    "try_model",
]
