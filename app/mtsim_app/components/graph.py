"""The one graph component. Its configuration keeps a figure's data from being sent anywhere."""

from dash import dcc

from mtsim_core.charts import CONFIG

BLANK = {
    "data": [],
    "layout": {"height": 200, "autosize": True, "xaxis": {"visible": False}, "yaxis": {"visible": False}},
}


def graph(graph_id: str) -> dcc.Graph:
    return dcc.Graph(id=graph_id, figure=BLANK, config=CONFIG)  # type: ignore[arg-type]
