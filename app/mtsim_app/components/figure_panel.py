"""A card around a chart: its question, how to read it, and buttons that save it."""

from typing import Any

from dash import html

from mtsim_app.components.graph import graph
from mtsim_core.charts import Chart


def figure_panel(name: str, *, controls: Any = None) -> html.Section:
    saves = [
        html.Button(form.upper(), title=f"Save as {form.upper()}", **{"data-save": form, "data-chart": name})
        for form in ("png", "svg", "csv")
    ]
    guide = html.Details([html.Summary("How to read this"), html.P(id=f"{name}-guide")], className="guide")
    head = html.Div([html.H2(id=f"{name}-question"), guide, html.Div(saves, className="saves")], className="panel-head")
    figure = html.Div(graph(name), role="img", **{"aria-labelledby": f"{name}-question"})
    return html.Section([head, controls and html.Div(controls, className="controls"), figure], className="card panel")


def showing(name: str, chart: Chart, *, figure_only: bool = False) -> dict[str, dict[str, Any]]:
    """The properties, by component, that put `chart` in its panel."""
    words = {f"{name}-question": {"children": chart.question}, f"{name}-guide": {"children": chart.guide}}
    # Plotly forgets a figure's height when the window is resized, and then takes its container's.
    size = {"height": chart.figure["layout"]["height"]}
    return {name: {"figure": chart.for_browser(), "style": size}} | ({} if figure_only else words)
