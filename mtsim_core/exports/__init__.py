"""A study's results as tables to take away."""

from mtsim_core.exports.spreadsheets import csv_text
from mtsim_core.exports.tables import TABLES, clusters_table, curves_table, distances_table, features_table

__all__ = ["TABLES", "clusters_table", "csv_text", "curves_table", "distances_table", "features_table"]
