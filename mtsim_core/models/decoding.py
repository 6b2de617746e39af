"""Encoded feature values back to a table's own types, for a model that was fitted on those."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core.arrays import Floats, Ints
from mtsim_core.models.categories import as_category, training_categories
from mtsim_core.tables import DAY, Schema, Task


class Decoder:
    """Builds a model's input. Columns that are no features ride along, unchanged, from the task's own rows."""

    def __init__(self, model: Any, task: Task, schema: Schema, columns: Sequence[str], *, fill_blanks: bool) -> None:
        assert task.frame is not None
        self.columns = list(columns)
        self._task, self._features = task, schema.features
        self._frame = task.frame[self.columns].reset_index(drop=True)
        self._categories = training_categories(model, self._frame)
        self._places = {feature.name: index for index, feature in enumerate(schema.features)}
        self.blank_columns = [name for name in self.columns if self._frame[name].isna().any()]
        self._fillers = {name: _typical(self._frame[name]) for name in self.blank_columns if fill_blanks}

    def frame(self, values: Floats, rows: Ints) -> pd.DataFrame:
        frame = pd.DataFrame({name: self._column(name, values, rows) for name in self.columns}, copy=False)
        for name, categories in self._categories.items():
            frame[name] = as_category(frame[name], categories)
        return frame.fillna(self._fillers) if self._fillers else frame

    def _column(self, name: str, values: Floats, rows: Ints) -> pd.Series:
        original = self._frame[name]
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
