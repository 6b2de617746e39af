"""The kinds of model that mtsim fits by itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mtsim_core.settings import Settings

NAMES = {"forest": "random forest", "boosting": "gradient boosting", "linear": "linear model"}
TREES = 100
TREES_IN_A_REFIT = 30
MOST_ROWS_OF_A_SMALL_TASK = 2500


def new_estimator(settings: Settings, rows: int, categorical: Sequence[bool], *, classes: bool, refit: bool) -> Any:
    """An unfitted estimator. Trees take a category as the place of its level, where alike levels stand together."""
    if settings.model == "forest":
        # On a 0/1 target a regression forest is a probability forest. Trying every feature at each split keeps
        # noise out of the curves.
        forest = RandomForestRegressor(
            TREES_IN_A_REFIT if refit else TREES, max_features=1.0, random_state=settings.seed
        )
        if rows > MOST_ROWS_OF_A_SMALL_TASK:
            # A bin's mean over hundreds of rows evens out what more and deeper trees would.
            drawn = max(MOST_ROWS_OF_A_SMALL_TASK, rows // 10)
            forest.set_params(n_estimators=forest.n_estimators // 2, max_samples=drawn, min_samples_leaf=2)
        return forest
    if settings.model == "boosting":
        booster = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
        leaf = int(np.clip(rows // 20, 2, 20))
        return booster(min_samples_leaf=leaf, early_stopping=False, random_state=settings.seed)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), np.flatnonzero(categorical)),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000) if classes else RidgeCV(np.logspace(-3, 3, 13)))
