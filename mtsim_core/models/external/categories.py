"""Columns that a booster was fitted on as pandas categories. A CSV loses that, and the booster knows only codes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
from pandas.api import types

from mtsim_core._utils.wording import listing
from mtsim_core.cohort.encoding import class_key
from mtsim_core.errors import ModelError
from mtsim_core.models.external.boosters import LightGBMBooster, XGBoostBooster, library_name
from mtsim_core.models.external.inspection import list_stages

Categories = dict[str, pd.Index]


def training_categories(model: Any, frame: pd.DataFrame, columns: list[str]) -> Categories:
    """For each of the `columns`, the model's input, that must be restored: its categories as they were."""
    first, *rest = list_stages(model)
    if rest:
        return {}
    if library_name(first) == "lightgbm" or isinstance(first, LightGBMBooster):
        found = _of_lightgbm(first.booster_, frame[columns])
    elif library_name(first) == "xgboost" or isinstance(first, XGBoostBooster):
        found = _of_xgboost(first.get_booster(), frame[columns])
    else:
        return {}
    for name, categories in found.items():
        if frame[name].notna().any() and as_category(frame[name], categories).isna().all():
            raise ModelError(
                f"Column '{name}' cannot be restored as the model knew it: its categories were {listing(categories)}, "
                f"and the table has {listing(frame[name].dropna().unique())}. Write them as they were in training."
            )
    return found


def as_category(column: pd.Series, categories: pd.Index) -> pd.Series:
    """A value that the model never saw becomes a blank, as it does in the boosters' own hands."""
    codes, values = pd.factorize(column)
    exact = {str(category): code for code, category in enumerate(categories)}
    loose = {_key(category): code for code, category in enumerate(categories)}
    places = pd.Index([*(exact.get(str(value), loose.get(_key(value), -1)) for value in values), -1])
    return pd.Series(pd.Categorical.from_codes(places[codes], categories), index=column.index)


def _key(value: object) -> str:
    with suppress(TypeError, ValueError):
        value = float(value)  # type: ignore[arg-type]
    return class_key(value).strip()


def _of_lightgbm(booster: Any, frame: pd.DataFrame) -> Categories:
    """LightGBM keeps the lists of categories in the order of their columns, but not which columns those were."""
    lists: Sequence[list[object]] = booster.pandas_categorical or []
    if not lists:
        return {}
    declared = re.search(r"^\[categorical_feature: ([\d,]*)\]", booster.model_to_string(1), re.MULTILINE)
    places = declared[1].split(",") if declared else []
    names = [
        name for place, name in enumerate(frame) if str(place) in places or not types.is_numeric_dtype(frame[name])
    ]
    if len(names) != len(lists):
        # An ordered category is not declared, so it is known only by its values.
        fits = [
            [name for name in frame if as_category(frame[name].dropna(), pd.Index(values)).notna().all()]
            for values in lists
        ]
        names = list(dict.fromkeys(name for fit in fits for name in fit))
    if len(names) != len(lists):
        raise ModelError(
            f"The model was fitted on {len(lists)} category columns, and it is not clear which of "
            f"{listing(names or frame.columns)} they are. Put an encoder in its pipeline."
        )
    return {name: pd.Index(values) for name, values in zip(names, lists, strict=True)}


def _of_xgboost(booster: Any, frame: pd.DataFrame) -> Categories:
    places = [place for place, kind in enumerate(booster.feature_types or []) if kind == "c"]
    stored = booster.get_categories(export_to_arrow=True) if places else None
    if stored is not None and not stored.empty():
        lists = [values for _, values in stored.to_arrow()]
        return {frame.columns[place]: pd.Index(lists[place].to_pandas()) for place in places}
    lost = [name for name in frame.columns[places] if not isinstance(frame[name].dtype, pd.CategoricalDtype)]
    if lost:
        raise ModelError(
            f"The categories of {listing(lost)} cannot be restored, because the model does not hold them. Fit it with "
            "XGBoost 3.1 or later, or give the table as Parquet, with the category columns that it was fitted on."
        )
    return {}
