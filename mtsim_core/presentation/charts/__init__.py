"""A study's figures, for the dashboard, the report and `mtsim_core.plots` alike."""

from mtsim_core.presentation.charts.chart import CONFIG, Chart
from mtsim_core.presentation.charts.coefficients import coefficient_matrix, learnt_matrix
from mtsim_core.presentation.charts.continuation import continuation
from mtsim_core.presentation.charts.contributions import contributions
from mtsim_core.presentation.charts.donors import data_and_response, donors
from mtsim_core.presentation.charts.gains import bound, gains, gains_by_rows
from mtsim_core.presentation.charts.group_curves import group_curves
from mtsim_core.presentation.charts.heatmap import list_orders, matrix, order_tasks
from mtsim_core.presentation.charts.model_errors import model_errors
from mtsim_core.presentation.charts.overlay import FEATURES_A_PAGE, neighbourhood, pair_curves
from mtsim_core.presentation.charts.ranking import ranking
from mtsim_core.presentation.charts.style import feature_colours
from mtsim_core.presentation.charts.surfaces import surfaces
from mtsim_core.presentation.charts.survival import survival_curves
from mtsim_core.presentation.charts.task_map import task_map
from mtsim_core.presentation.charts.training import shared_features, training_curves
from mtsim_core.presentation.charts.visits import visits

__all__ = [
    "CONFIG",
    "FEATURES_A_PAGE",
    "Chart",
    "bound",
    "coefficient_matrix",
    "continuation",
    "contributions",
    "data_and_response",
    "donors",
    "feature_colours",
    "gains",
    "gains_by_rows",
    "group_curves",
    "learnt_matrix",
    "list_orders",
    "matrix",
    "model_errors",
    "neighbourhood",
    "order_tasks",
    "pair_curves",
    "ranking",
    "shared_features",
    "surfaces",
    "survival_curves",
    "task_map",
    "training_curves",
    "visits",
]
