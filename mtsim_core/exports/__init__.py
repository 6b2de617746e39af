"""A study's results as tables to take away."""

from mtsim_core.exports.facts import facts_of, weights_sentence
from mtsim_core.exports.spreadsheets import csv_text
from mtsim_core.exports.summaries import nearest_table, weights_table
from mtsim_core.exports.tables import TABLES, clusters_table, curves_table, distances_table, features_table
from mtsim_core.exports.workbook import workbook

__all__ = [
    "TABLES",
    "clusters_table",
    "csv_text",
    "curves_table",
    "distances_table",
    "facts_of",
    "features_table",
    "nearest_table",
    "weights_sentence",
    "weights_table",
    "workbook",
]
