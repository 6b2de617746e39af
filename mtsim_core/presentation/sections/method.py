"""The sections on how a study was made: its weights, smoothing and settings."""

import pandas as pd

from mtsim_core._utils.wording import percent, rounded
from mtsim_core.presentation.sections.section import Export, Section
from mtsim_core.presentation.tables import frames
from mtsim_core.presentation.tables.display import DisplayTable, smoothing_rows, smoothing_sentence
from mtsim_core.presentation.tables.summaries import weights_table
from mtsim_core.presentation.text.provenance import describe_study, weights_sentence
from mtsim_core.presentation.view import StudyView
from mtsim_core.results.comparison import Comparison


def _weight_table(comparison: Comparison) -> DisplayTable:
    table = weights_table(comparison).sort_values(["weight", "importance"], ascending=False, kind="stable")
    rows = [
        [
            row.feature,
            percent(row.weight) if row.factor else "off",
            percent(row.importance),
            rounded(row.typical_effect),
        ]
        for row in table.itertuples()
    ]
    effect = f"Typical effect on {comparison.data.target.label}"
    return DisplayTable(["Feature", "Mean weight", "Models' own importance", effect], rows)


def _facts(view: StudyView) -> pd.DataFrame:
    facts = [(part, *fact) for part, listed in describe_study(*view.cut).items() for fact in listed]
    return pd.DataFrame(facts, columns=["part", "name", "value"])


WEIGHTS = Section(
    lambda view: "How are the features weighed?",
    [lambda view: weights_sentence(view.comparison), lambda view: _weight_table(view.comparison)],
    [Export("Weights", lambda view: weights_sentence(view.comparison), lambda view: weights_table(view.comparison))],
)
SMOOTHING = Section(
    lambda view: "What does smoothing change?",
    [lambda view: smoothing_sentence(view.data), lambda view: smoothing_rows(view.data)],
    [
        Export(
            "Smoothing",
            lambda view: smoothing_sentence(view.data),
            lambda view: frames.smoothing(view.data).rename_axis("figure").reset_index(name="value"),
            needs="smoothing_effect",
        )
    ],
    needs="smoothing_effect",
    shown_in=("report", "overview"),
)
PROVENANCE = Section(
    lambda view: "How was the study made?",
    [lambda view: [DisplayTable((), rows, caption) for caption, rows in describe_study(*view.cut).items()]],
    [Export("Settings", lambda view: "How the study was made.", _facts)],
)
