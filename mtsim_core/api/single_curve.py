"""One curve of one model, outside any study."""

from typing import Any

import pandas as pd

from mtsim_core.cohort.classes import with_class
from mtsim_core.cohort.splitting import lone_task
from mtsim_core.errors import MtsimError
from mtsim_core.limits import Limits
from mtsim_core.measure import Curve, accumulate, bin_features
from mtsim_core.models.external.adapters import adapt
from mtsim_core.models.external.inspection import list_classes
from mtsim_core.models.external.model import ExternalModel
from mtsim_core.settings import Partition, Settings


def ale(
    model: Any,
    X: pd.DataFrame,
    feature: str,
    *,
    bins: int = 20,
    partition: Partition = "quantile",
    target_class: str | None = None,
) -> Curve:
    """Compute the accumulated local effect (ALE) of one feature on one model.

    Parameters
    ----------
    model : estimator, or a function of a DataFrame
    X : DataFrame
        The rows to average over.
    feature : str
    bins : int, default 20
    partition : {"quantile", "width"}, default "quantile"
        Bins with equally many rows, or of equal width.
    target_class : str, optional
        The class whose probability is explained. By default it is a classifier's last.

    Returns
    -------
    Curve

    Examples
    --------
    >>> ale(lambda X: 2 * X["x"], pd.DataFrame({"x": [0, 1, 2]}), "x").effect.round(2).tolist()
    [-2.67, -0.67, 1.33]
    """
    if not isinstance(X, pd.DataFrame):
        raise MtsimError(f"X must be a pandas DataFrame, not a {type(X).__name__}.")
    model = adapt(model)
    settings = Settings(bins=bins, partition=partition, target_class=target_class)
    Limits.read().enforce("max_bins", bins, f"bins is {bins:,}")
    cohort = with_class(lone_task(X, str(feature)), settings.target_class, list_classes(model))
    (task,), schema = cohort.tasks, cohort.schema
    binned = bin_features(task.values, schema.categorical, settings.bins, settings.partition)
    curves = accumulate(ExternalModel(model, task, schema, settings).differences, task.values, binned)
    return curves[0].single(schema.features[0].levels)
