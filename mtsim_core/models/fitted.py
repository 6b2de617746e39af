"""A model that mtsim fits to one task."""

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyRegressor

from mtsim_core.arrays import Floats, Ints
from mtsim_core.models.base import Predictor
from mtsim_core.models.estimators import NAMES, new_estimator
from mtsim_core.models.ordering import column_order
from mtsim_core.settings import Settings
from mtsim_core.tables import Schema, Task

RESOLUTION = 2.0**-20


class FittedModel(Predictor):
    """Fits on values freed of their units, so that days or years, points or percent give the same model."""

    origin = "fitted"

    def __init__(self, task: Task, schema: Schema, settings: Settings, rows: Ints | None = None) -> None:
        assert task.y is not None
        self.kind = NAMES[settings.model]
        self._context = task, schema, settings
        values, y = (task.values, task.y) if rows is None else (task.values[rows], task.y[rows])
        distinct = [np.unique(column[~np.isnan(column)]) for column in values.T]
        self._columns = [index for index in column_order(values, y) if len(distinct[index]) > 1]
        # Medians of the distinct values: one wild reading must not squeeze the others together.
        self._centre = np.array([np.median(distinct[index]) for index in self._columns])
        gaps = (np.abs(distinct[index] - centre) for index, centre in zip(self._columns, self._centre, strict=True))
        self._unit = np.array([np.median(gap) for gap in gaps])

        if self._columns and y.min() < y.max():
            categorical = [schema.features[index].categorical for index in self._columns]
            classes = schema.target.chosen is not None
            self._estimator = new_estimator(settings, len(y), categorical, classes=classes, refit=rows is not None)
        else:
            self._estimator = DummyRegressor()
        if rows is None and task.blocks is None and hasattr(self._estimator, "oob_score"):
            self._estimator.oob_score = True
        self._level, self._scale = (0.0, 1.0) if is_classifier(self._estimator) else (float(y.mean()), float(y.std()))
        target = (y - self._level) / (self._scale or 1.0)
        self._estimator.fit(self._encoded(values), target if settings.model == "linear" else _snapped(target))

    def _encoded(self, values: Floats) -> Floats:
        free = (values[:, self._columns] - self._centre) / self._unit
        return free if self._context[2].model == "linear" else _snapped(free)

    def predict(self, values: Floats, rows: Ints) -> Floats:
        if is_classifier(self._estimator):
            return self._estimator.predict_proba(self._encoded(values))[:, 1]
        return self._level + self._scale * self._estimator.predict(self._encoded(values))

    def refit(self, rows: Ints) -> "FittedModel":
        return FittedModel(*self._context, rows)

    def own_importances(self) -> Floats | None:
        own = getattr(self._estimator, "feature_importances_", None)
        if own is None:
            return None
        importances = np.zeros(len(self._context[1].features))
        importances[self._columns] = own
        return importances

    def out_of_bag(self) -> Floats | None:
        predictions = getattr(self._estimator, "oob_prediction_", None)
        return None if predictions is None else self._level + self._scale * predictions


def _snapped(values: Floats) -> Floats:
    """Rounding errors differ from unit to unit, and would decide a tree's ties."""
    return np.round(values / RESOLUTION) * RESOLUTION
