"""What can be learnt about someone else's model by looking at it."""

from typing import Any

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import label


def is_model(candidate: object) -> bool:
    return not isinstance(candidate, type) and (hasattr(candidate, "predict") or callable(candidate))


def list_stages(model: Any) -> list[Any]:
    """A search's winner or a pipeline's steps, flattened; the last one predicts."""
    if hasattr(model, "best_estimator_"):
        return list_stages(model.best_estimator_)
    if isinstance(getattr(model, "steps", None), list):
        return [stage for _, step in model.steps if step not in (None, "passthrough") for stage in list_stages(step)]
    return [model]


def describe_model(model: Any) -> str:
    last = list_stages(model)[-1]
    name = type(last).__name__ if hasattr(last, "predict") else "function"
    return name if last is model else f"{name} in a {type(model).__name__}"


def class_lists(model: Any) -> list[list[str]]:
    """A classifier's classes, one list for each of its outputs; empty for any other model."""
    classes = getattr(model, "classes_", None)
    if classes is None or not len(classes):  # a CatBoost regressor has an empty list
        return []
    return [[label(name) for name in output] for output in (classes if np.ndim(classes[0]) else [classes])]


def list_classes(model: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for output in class_lists(model) for name in output))


def input_names(model: Any) -> list[str] | None:
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
    # LightGBM and CatBoost make up names where they were given none.
    if names is None or all(name in (f"Column_{place}", str(place)) for place, name in enumerate(names)):
        return None
    return [str(name) for name in names]


def importances_by_column(model: Any, columns: list[str]) -> dict[str, float] | None:
    """`feature_importances_`, unless a step before the last makes columns of its own."""
    *before, last = list_stages(model)
    if (own := _own_importances(last)) is None:
        return None
    names = columns
    for step in before:
        try:
            outputs = step.get_feature_names_out(None if input_names(step) else names)
        except (AttributeError, ValueError):
            return None
        # A ColumnTransformer puts its part's name in front.
        outputs = [name if name in columns else str(name).partition("__")[2] for name in outputs]
        if not set(outputs) <= set(columns):
            return None
        names = outputs
    if len(names) != len(own) or len(set(names)) < len(names) or not np.isfinite(own).all():
        return None
    return dict(zip(names, map(float, own), strict=True))


def _own_importances(model: Any) -> Floats | None:
    if hasattr(getattr(model, "booster_", None), "feature_importance"):
        return model.booster_.feature_importance("gain")  # by default LightGBM counts splits, most of them on noise
    own = getattr(model, "feature_importances_", None)
    return own if own is not None and np.ndim(own) == 1 else None


def count_inputs(model: Any) -> int | None:
    """A CatBoost model that was read from a file says 0, and knows only its names."""
    return getattr(model, "n_features_in_", None) or len(getattr(model, "feature_names_", None) or ()) or None
