"""Changes between periods as tables."""

import numpy as np
import pandas as pd

from mtsim_core._utils.wording import capital, rounded
from mtsim_core.analyses.periods.changes import find_period_changes
from mtsim_core.presentation.tables.display import DisplayTable, p_value
from mtsim_core.results.comparison import Comparison


def period_changes(comparison: Comparison) -> pd.DataFrame:
    found, data = find_period_changes(comparison), comparison.data
    assert data.periods is not None
    labels = np.take(data.periods.labels, data.periods.numbers)
    columns = {
        "earlier": labels[found.earlier],
        "later": labels[found.later],
        "distance": found.distance,
        "p": found.p,
        "changed": found.changed,
        "feature": pd.array([*data.feature_names, None], "str")[found.feature],
        "level": found.level,
        "level_only": found.level_only,
    }
    return pd.DataFrame(columns, pd.Index(np.take(data.periods.whose, found.later), name="task"))


def changed_rows(comparison: Comparison, *, level_only: bool = False) -> DisplayTable:
    """The strongest evidence first."""
    found, table, data = find_period_changes(comparison), period_changes(comparison), comparison.data
    order = np.argsort(-np.abs(found.level) if level_only else found.p, kind="stable")
    order = order[(found.level_only if level_only else found.changed)[order]]
    table["feature"] = table.feature.where(found.feature_is_clear, "unclear")
    several = data.periods is not None and len(data.periods.labels) > 2
    rows = [
        [row.Index + f", {row.earlier} to {row.later}" * several]
        + ([f"{row.level:+.3g}"] if level_only else [row.feature, rounded(row.distance), p_value(row.p)])
        for row in table.iloc[order].itertuples()
    ]
    unit = "log odds" if data.target.chosen else data.target.name
    headings = [f"Level alone, in {unit}"] if level_only else ["Most changed", "Distance", "p"]
    subjects = list(zip(found.later[order].tolist(), found.earlier[order].tolist(), strict=True))
    return DisplayTable([capital(data.plain_noun), *headings], rows, subjects=subjects)
