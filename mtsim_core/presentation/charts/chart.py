"""A figure with the question that it answers and the table behind it."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

Spec = dict[str, Any]
"""Part of a Plotly figure. Plain dicts, since building graph objects takes longer than a slider can wait."""

CONFIG: Spec = {
    "showSendToCloud": False,  # that button would upload the figure's data to Plotly
    "displaylogo": False,
    "displayModeBar": False,
    "showAxisDragHandles": False,
    "showTips": False,
    "responsive": True,
}


@dataclass(frozen=True)
class Chart:
    question: str
    guide: str
    figure: Spec
    table: Callable[[], pd.DataFrame]

    def for_browser(self) -> Spec:
        """The figure with its arrays in Plotly's binary form, which is several times quicker than text."""
        return {
            **self.figure,
            "data": [{key: _binary(value) for key, value in trace.items()} for trace in self.figure["data"]],
        }


def _binary(value: object) -> object:
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind not in "fu" or not value.size:
        return value.tolist()
    data = base64.b64encode(value.tobytes()).decode()
    return {"dtype": value.dtype.str[1:], "bdata": data, "shape": ", ".join(map(str, value.shape))}
