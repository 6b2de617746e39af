"""The dashboard's main figures as Plotly figures. They follow the study's weights."""

from dataclasses import replace
from typing import Any

import plotly.graph_objects as go

from mtsim_core.analyses.borrowing.weights import BorrowingWeights
from mtsim_core.api.study import Study, get_comparison
from mtsim_core.presentation import charts
from mtsim_core.settings import Divergence

__all__ = [
    "breakdown",
    "coefficients",
    "curves",
    "gains",
    "group_curves",
    "heatmap",
    "model_errors",
    "ranking",
    "task_map",
]


def heatmap(study: Study, *, k: int | None = None, linkage: str = "ward", order: str = "tree") -> go.Figure:
    """The distances, joined to the tree cut into `k` groups. `order` is "tree", "name", "mean" or "attribute:NAME"."""
    return _figure(charts.matrix(get_comparison(study), order=order, count=k, linkage=linkage))


def task_map(study: Study, *, k: int | None = None, linkage: str = "ward") -> go.Figure:
    """The tasks as points, placed by their distances and coloured by group."""
    return _figure(charts.task_map(get_comparison(study), k, linkage))


def group_curves(study: Study, *, k: int | None = None, linkage: str = "ward") -> go.Figure:
    """Each group's curves, on the features that tell the groups apart."""
    return _figure(charts.group_curves(get_comparison(study), k, linkage))


def ranking(study: Study, task: str) -> go.Figure:
    """The tasks most and least like `task`, each as a bar stacked by feature."""
    return _figure(charts.ranking(get_comparison(study), _place(study, task)))


def curves(study: Study, task: str, other: str | None = None) -> go.Figure:
    """`task`'s curves over `other`'s; with no `other`, over its nearest and its farthest on the top features."""
    if other is None:
        return _figure(charts.neighbourhood(get_comparison(study), _place(study, task)))
    return _figure(charts.pair_curves(get_comparison(study), _place(study, task), _place(study, other)))


def breakdown(study: Study, task: str, other: str) -> go.Figure:
    """What each feature adds to the distance from `task` to `other`."""
    return _figure(charts.contributions(get_comparison(study), _place(study, task), _place(study, other)))


def model_errors(study: Study) -> go.Figure:
    """How well each task's model predicts."""
    return _figure(charts.model_errors(get_comparison(study).data))


def coefficients(
    study: Study, *, kappa1: float | None = None, kappa2: float | None = None, divergence: Divergence | None = None
) -> go.Figure:
    """From whom each task should borrow, in the heatmap's order. An option left at None is the study's own."""
    comparison = get_comparison(study)
    options: dict[str, Any] = {"kappa1": kappa1, "kappa2": kappa2, "divergence": divergence}
    settings = replace(study.settings, **{name: value for name, value in options.items() if value is not None})
    return _figure(
        charts.coefficient_matrix(BorrowingWeights(comparison.data, settings), charts.order_tasks(comparison))
    )


def gains(study: Study) -> go.Figure:
    """Each tested task's error with borrowing and pooled, against learning alone."""
    return _figure(charts.gains(get_comparison(study).data))


def _place(study: Study, task: str) -> int:
    return get_comparison(study).data.task_index(task)


class _PrivateFigure(go.Figure):
    """Shown or written without the button that would send its data to Plotly's cloud."""

    def show(self, *args: Any, **kwargs: Any) -> None:
        super().show(*args, **_private(kwargs))

    def to_html(self, *args: Any, **kwargs: Any) -> str:
        return super().to_html(*args, **_private(kwargs))

    def write_html(self, *args: Any, **kwargs: Any) -> None:
        super().write_html(*args, **_private(kwargs))

    def _ipython_display_(self) -> None:
        self.show()


def _private(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"config": {"showSendToCloud": False} | (options.get("config") or {})}


def _figure(chart: charts.Chart) -> go.Figure:
    return _PrivateFigure(chart.figure).update_layout(template="none")
