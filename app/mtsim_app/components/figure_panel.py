"""A card around a chart: its question, how to read it, and buttons that save it. assets/study-figures.js draws it."""

from typing import Any

from dash import html

from mtsim_core.presentation.charts import Chart


def figure_panel(name: str, *, controls: Any = None) -> html.Section:
    saves = [
        html.Button(form.upper(), title=f"Save as {form.upper()}", **{"data-save": form, "data-chart": name})
        for form in ("png", "svg", "csv")
    ]
    head = [
        html.H2(id=f"{name}-question"),
        html.Details([html.Summary("How to read this"), html.P(id=f"{name}-guide")], className="guide"),
        controls and html.Div(controls, className="controls"),
        html.Div(saves, className="saves"),
    ]
    figure = html.Div(id=name, className="figure-frame", role="img", **{"aria-labelledby": f"{name}-question"})
    return html.Section([html.Div(head, className="panel-head"), figure], className="card panel")


def captions(name: str, chart: Chart) -> dict[str, str]:
    """The words of `chart`'s panel, by element."""
    return {f"{name}-question": chart.question, f"{name}-guide": chart.guide}
