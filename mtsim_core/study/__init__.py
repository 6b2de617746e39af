"""The saved result, its queries and its file format."""

from mtsim_core.study.checks import checks_of, narrowing_of, no_signal, validated
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.grouping import Grouping
from mtsim_core.study.outliers import outliers_of
from mtsim_core.study.pooled_sentences import classes_sentence, differences_sentence
from mtsim_core.study.profiles import profiles_of
from mtsim_core.study.record import Provenance, Record
from mtsim_core.study.relations import Relations
from mtsim_core.study.resamples import Resamples
from mtsim_core.study.sentences import (
    groups_sentence,
    overview_sentence,
    pair_sentence,
    support_sentence,
    task_sentence,
    trust_sentence,
)
from mtsim_core.study.stability import Standing, noise_floors, standing_of
from mtsim_core.study.storage import read_record, write_record
from mtsim_core.study.study import Study, comparison_of, load
from mtsim_core.study.weights import Weights

__all__ = [
    "Comparison",
    "Grouping",
    "Provenance",
    "Record",
    "Relations",
    "Resamples",
    "Standing",
    "Study",
    "Weights",
    "checks_of",
    "classes_sentence",
    "comparison_of",
    "differences_sentence",
    "groups_sentence",
    "load",
    "narrowing_of",
    "no_signal",
    "noise_floors",
    "outliers_of",
    "overview_sentence",
    "pair_sentence",
    "profiles_of",
    "read_record",
    "standing_of",
    "support_sentence",
    "task_sentence",
    "trust_sentence",
    "validated",
    "write_record",
]
