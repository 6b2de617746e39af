"""The scikit-learn estimators that mtsim fits to one task at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mtsim_core.models.builtin.fast_forest import FastForest
from mtsim_core.models.builtin.forest import Forest

TREES = 100
TREES_IN_A_REFIT = 30
MOST_ROWS_OF_A_SMALL_TASK = 2500


@dataclass(frozen=True)
class Problem:
    """What an estimator is about to be fitted to. Trees take a category as the place of its level."""

    rows: int
    categorical: Sequence[bool]
    classes: bool
    refit: bool
    seed: int


def forest(problem: Problem, kind: type[Forest | FastForest] = Forest) -> Any:
    # On a 0/1 target a regression forest is a probability forest. Trying every feature at each split keeps
    # noise out of the curves.
    trees = TREES_IN_A_REFIT if problem.refit else TREES
    if problem.rows <= MOST_ROWS_OF_A_SMALL_TASK:
        return kind(trees, problem.seed)
    # A bin's mean over hundreds of rows evens out what more and deeper trees would.
    drawn = max(MOST_ROWS_OF_A_SMALL_TASK, problem.rows // 10)
    return kind(trees // 2, problem.seed, max_samples=drawn, min_samples_leaf=2)


def fast_forest(problem: Problem) -> Any:
    return forest(problem, FastForest)


def boosting(problem: Problem) -> Any:
    booster = HistGradientBoostingClassifier if problem.classes else HistGradientBoostingRegressor
    leaf = int(np.clip(problem.rows // 20, 2, 20))
    return booster(min_samples_leaf=leaf, early_stopping=False, random_state=problem.seed)


def linear(problem: Problem) -> Any:
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), np.flatnonzero(problem.categorical)),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    last = LogisticRegression(max_iter=1000) if problem.classes else RidgeCV(np.logspace(-3, 3, 13))
    return make_pipeline(columns, last)
