"""Boosters in their libraries' own formats, made to look like scikit-learn estimators."""

import json
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.extras import optional


def library_name(model: object) -> str:
    return type(model).__module__.partition(".")[0]


def _two_columns(chances: Floats) -> Floats:
    return np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances


class XGBoostBooster:
    def __init__(self, booster: Any) -> None:
        self.booster = booster
        learner = json.loads(booster.save_config())["learner"]
        self.objective: str = learner["objective"]["name"]
        self.n_features_in_ = booster.num_features()
        self.feature_names_in_ = booster.feature_names
        # As XGBoost's own estimators do, stop where early stopping found the best round.
        self.rounds = int(booster.attr("best_iteration") or -1) + 1
        if self.objective.startswith(("binary:logi", "multi:")):
            self.classes_ = np.arange(max(int(learner["learner_model_param"]["num_class"]), 2))
        if learner["gradient_booster"]["name"] != "gblinear":
            gains = booster.get_score(importance_type="gain")
            names = booster.feature_names or [f"f{index}" for index in range(self.n_features_in_)]
            own = np.array([gains.get(name, 0) for name in names], np.float32)
            self.feature_importances_ = own / (own.sum() or 1)

    @classmethod
    def parse(cls, content: bytes) -> Self:
        return cls(optional("xgboost").Booster(model_file=bytearray(content)))

    def get_booster(self) -> Any:
        return self.booster

    def predict(self, inputs: pd.DataFrame | np.ndarray, *, margin: bool = False) -> Floats:
        matrix = optional("xgboost").DMatrix(inputs, enable_categorical=True)
        return self.booster.predict(matrix, output_margin=margin, iteration_range=(0, self.rounds))

    def predict_proba(self, inputs: pd.DataFrame | np.ndarray) -> Floats:
        if self.objective == "multi:softmax":
            return softmax(self.predict(inputs, margin=True), axis=1)
        raw = self.objective == "binary:logitraw"
        return _two_columns(expit(self.predict(inputs)) if raw else self.predict(inputs))


class LightGBMBooster:
    def __init__(self, booster: Any) -> None:
        self.booster_ = booster
        self.n_features_in_ = booster.num_feature()
        self.feature_names_in_ = booster.feature_name()
        if str(booster.dump_model(1).get("objective")).startswith(("binary", "multiclass")):
            self.classes_ = np.arange(max(booster.num_model_per_iteration(), 2))

    @classmethod
    def parse(cls, content: bytes) -> Self:
        return cls(optional("lightgbm").Booster(model_str=content.decode().replace("\r\n", "\n")))

    def predict(self, inputs: pd.DataFrame | np.ndarray) -> Floats:
        return self.booster_.predict(inputs)

    def predict_proba(self, inputs: pd.DataFrame | np.ndarray) -> Floats:
        return _two_columns(self.predict(inputs))


def parse_catboost(content: bytes) -> Any:
    catboost = optional("catboost")
    classifies = len(catboost.CatBoost().load_model(blob=content).classes_)
    return (catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor)().load_model(blob=content)
