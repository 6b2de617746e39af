"""The saved result, its queries and its file format."""

from mtsim_core.study.comparison import ENOUGH_COVERAGE, Breakdown, Comparison
from mtsim_core.study.grouping import Grouping
from mtsim_core.study.record import Provenance, Record
from mtsim_core.study.sentences import overview_sentence, pair_sentence, task_sentence
from mtsim_core.study.storage import read_record, write_record
from mtsim_core.study.study import Study, comparison_of, load
from mtsim_core.study.weights import Weights

__all__ = [
    "ENOUGH_COVERAGE",
    "Breakdown",
    "Comparison",
    "Grouping",
    "Provenance",
    "Record",
    "Study",
    "Weights",
    "comparison_of",
    "load",
    "overview_sentence",
    "pair_sentence",
    "read_record",
    "task_sentence",
    "write_record",
]
