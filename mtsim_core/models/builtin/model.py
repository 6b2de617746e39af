"""A model that mtsim fits to one task."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.measure import Trees
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.models.builtin.estimators import Problem
from mtsim_core.models.ordering import column_order
from mtsim_core.models.predictor import Predictor
from mtsim_core.models.tree_ensembles import extract_trees
from mtsim_core.settings import Settings

RESOLUTION = 2.0**-20


@dataclass(frozen=True, eq=False)
class RobustScaling:
    """Frees values of their units, so that days or years, points or percent give the same model."""

    columns: list[int]
    centre: Floats
    unit: Floats
    snapped: bool

    @classmethod
    def of(cls, values: Floats, y: Floats, *, snapped: bool) -> "RobustScaling":
        distinct = [np.unique(column[~np.isnan(column)]) for column in values.T]
        columns = [index for index in column_order(values, y) if len(distinct[index]) > 1]
        # Medians of the distinct values: one wild reading must not squeeze the others together.
        centre = np.array([np.median(distinct[index]) for index in columns])
        gaps = (np.abs(distinct[index] - middle) for index, middle in zip(columns, centre, strict=True))
        return cls(columns, centre, np.array([np.median(gap) for gap in gaps]), snapped)

    def __call__(self, values: Floats) -> Floats:
        free = (values[:, self.columns] - self.centre) / self.unit
        return _snapped(free) if self.snapped else free


@dataclass(frozen=True, eq=False)
class Fit:
    """What fitting found. The model predicts `level + scale * estimator`, which is `Trees` or scikit-learn's."""

    encoding: RobustScaling
    estimator: Any
    level: float
    scale: float
    importances: Floats | None
    out_of_bag: Floats | None


class BuiltinModel(Predictor):
    """Fitted to the task's `rows`, or to all of them, with their `weights`, unless that `fit` was kept from before."""

    origin = "fitted"

    def __init__(
        self,
        task: Task,
        schema: Schema,
        settings: Settings,
        rows: Ints | None = None,
        *,
        fit: Fit | None = None,
        weights: Floats | None = None,
    ) -> None:
        self.kind = MODEL_KINDS[settings.model].noun
        self._context = task, schema, settings
        self.fit = fit or _fit(task, schema, settings, rows, weights)

    def predict(self, values: Floats, rows: Ints) -> Floats:
        return self.fit.level + self.fit.scale * _predict(self.fit.estimator, self.fit.encoding(values))

    def differences(self, values: Floats, lower: Floats, upper: Floats) -> Floats:
        trees, encoding = self.fit.estimator, self.fit.encoding
        if not isinstance(trees, Trees):
            return super().differences(values, lower, upper)
        result = np.zeros(values.shape)
        result[:, encoding.columns] = self.fit.scale * trees.differences(*map(encoding, (values, lower, upper)))
        return result

    def refit(self, rows: Ints) -> "BuiltinModel":
        return BuiltinModel(*self._context, rows)

    def own_importances(self) -> Floats | None:
        return self.fit.importances

    def out_of_bag(self) -> Floats | None:
        return self.fit.out_of_bag


def _fit(task: Task, schema: Schema, settings: Settings, rows: Ints | None, weights: Floats | None) -> Fit:
    assert task.y is not None
    values, y = (task.values, task.y) if rows is None else (task.values[rows], task.y[rows])
    encoding = RobustScaling.of(values, y, snapped=settings.model != "linear")
    estimator = DummyRegressor()
    if encoding.columns and y.min() < y.max():
        categorical = [schema.features[index].categorical for index in encoding.columns]
        classes = schema.target.chosen is not None
        estimator = MODEL_KINDS[settings.model].load()(
            Problem(len(y), categorical, classes, rows is not None, settings.seed)
        )
    if rows is None and task.blocks is None and hasattr(estimator, "oob_score"):
        estimator.oob_score = True
    classifies = hasattr(estimator, "predict_proba")
    level, scale = (0.0, 1.0) if classifies else (float(y.mean()), float(y.std()))
    inputs, target = encoding(values), (y - level) / (scale or 1.0)
    weighed = f"{estimator.steps[-1][0]}__sample_weight" if hasattr(estimator, "steps") else "sample_weight"
    estimator.fit(inputs, _snapped(target) if encoding.snapped else target, **{weighed: weights})

    importances = None
    if (own := getattr(estimator, "feature_importances_", None)) is not None:
        importances = np.zeros(len(schema.features))
        importances[encoding.columns] = own
    unseen = getattr(estimator, "oob_prediction_", None)
    trees = extract_trees(estimator, int(classifies), inputs, lambda few: _predict(estimator, inputs[few]))
    return Fit(
        encoding, trees or estimator, level, scale, importances, None if unseen is None else level + scale * unseen
    )


def _predict(estimator: Any, inputs: Floats) -> Floats:
    classifies = hasattr(estimator, "predict_proba")
    return estimator.predict_proba(inputs)[:, 1] if classifies else estimator.predict(inputs)


def _snapped(values: Floats) -> Floats:
    """Rounding errors differ from unit to unit, and would decide a tree's ties."""
    return np.round(values / RESOLUTION) * RESOLUTION
