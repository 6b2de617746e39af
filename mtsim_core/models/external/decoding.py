"""Encoded feature values back to a table's own types, for a model that was fitted on those."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.cohort.encoding import DAY
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.models.external.categories import as_category, training_categories


class Decoder:
    """Builds a model's input. Columns that are no features ride along, unchanged, from the task's own rows."""

    def __init__(self, model: Any, task: Task, schema: Schema, columns: Sequence[str], *, fill_blanks: bool) -> None:
        assert task.frame is not None
        self.columns = list(columns)
        self._task, self._features = task, schema.features
        self._originals = {name: task.frame[name] for name in self.columns}
        self._categories = training_categories(model, task.frame, self.columns)
        self._places = {feature.name: index for index, feature in enumerate(schema.features)}
        self._places |= {
            other: self._places[name] for other, name in schema.columns.same.items() if name in self._places
        }
        self._labels = _labels(tuple(columns))
        self._plain = not self._categories and all(map(self._is_encoded_as_it_is, self.columns))
        blanks = {name: np.asarray(pd.isna(column.values)) for name, column in self._originals.items()}
        self.first_blanks = {name: int(blank.argmax()) for name, blank in blanks.items() if blank.any()}
        self._fillers = {name: _typical(self._originals[name]) for name in self.first_blanks if fill_blanks}

    def by_feature(self, by_column: Floats) -> Floats:
        """(..., columns) as (..., features). A feature that goes by several names gets their sum."""
        result = np.zeros((*by_column.shape[:-1], len(self._features)))
        for place, name in enumerate(self.columns):
            if name in self._places:
                result[..., self._places[name]] += by_column[..., place]
        return result

    def _is_encoded_as_it_is(self, name: str) -> bool:
        is_number = name in self._places and not self._features[self._places[name]].categorical
        return is_number and self._originals[name].dtype == np.float64

    def frame(self, values: Floats, rows: Ints) -> pd.DataFrame:
        if (shift := self._task.shift) is not None:  # the model knows the table's own times
            values = np.where(shift == 0, values, (values + shift).round(9))
        if self._plain:  # one block, which spares most of what a small task costs
            chosen = values[:, [self._places[name] for name in self.columns]]
            frame = pd.DataFrame(chosen, columns=self._labels.view(), copy=False)
        else:
            frame = pd.DataFrame({name: self._column(name, values, rows) for name in self.columns}, copy=False)
        for name, categories in self._categories.items():
            frame[name] = as_category(frame[name], categories)
        return frame.fillna(self._fillers) if self._fillers else frame

    def _column(self, name: str, values: Floats, rows: Ints) -> pd.Series:
        original = self._originals[name]
        if name not in self._places:
            return _taken(original, rows)
        index = self._places[name]
        feature, column = self._features[index], values[:, index]
        if feature.categorical:
            # Any row of a level serves as its example. NaN sorts last, and so finds a blank row.
            codes, examples = np.unique(self._task.values[:, index], return_index=True)
            return _taken(original, examples[np.searchsorted(codes, column)])
        if feature.kind == "date" or types.is_timedelta64_dtype(original):
            elapsed = pd.to_timedelta(pd.Series(np.round(column * (DAY / pd.Timedelta(milliseconds=1)))), unit="ms")
            moments = pd.Timestamp(0, tz=original.dt.tz) + elapsed if feature.kind == "date" else elapsed
            return moments.astype(original.dtype)
        return pd.Series(column).astype(original.dtype) if types.is_numeric_dtype(original) else pd.Series(column)


@lru_cache(maxsize=8)
def _labels(columns: tuple[str, ...]) -> pd.Index:
    return pd.Index(columns)


def _taken(column: pd.Series, rows: Ints) -> pd.Series:
    return column.take(rows).reset_index(drop=True)


def _typical(column: pd.Series) -> object:
    """A value that the column really holds, so that it keeps its type."""
    known = column.dropna()
    if known.empty:
        return 0 if types.is_numeric_dtype(column) else np.nan
    if types.is_numeric_dtype(column) and not types.is_bool_dtype(column):
        return known.quantile(0.5, interpolation="lower")
    return known.mode().iloc[0]
