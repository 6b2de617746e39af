"""A study as one HTML file, made of the dashboard's own charts and sentences."""

from mtsim_core.report.page import report_html

__all__ = ["report_html"]
