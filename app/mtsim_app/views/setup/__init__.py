"""Setting a study up: data, columns and models on one page. Every choice is saved as it is made."""

from mtsim_app.views.setup.page import layout, register

__all__ = ["layout", "register"]
