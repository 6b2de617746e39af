"""The sections on the whole cohort: what has changed, whether tasks differ, and who is alike."""

import numpy as np

from mtsim_core._utils.wording import plural, rounded
from mtsim_core.presentation import charts
from mtsim_core.presentation.charts import Chart
from mtsim_core.presentation.sections.section import Export, Figure, Section
from mtsim_core.presentation.tables import frames
from mtsim_core.presentation.tables.display import DisplayTable, heterogeneity_rows
from mtsim_core.presentation.tables.long_form import (
    NEIGHBOURS_LISTED,
    curves_table,
    features_table,
    neighbours_table,
    square_table,
)
from mtsim_core.presentation.view import StudyView

PAIRS_LISTED = 5


def _changes(view: StudyView) -> list[str]:
    assert view.data.changes is not None
    basis = "This goes by the weights that each study opens with, and by its suggested groups."
    return [view.data.changes.summary(view.data.noun), *view.data.changes.details(), basis]


def _heatmap(view: StudyView) -> Chart:
    return charts.matrix(
        view.comparison,
        order=view.order,
        count=view.count,
        linkage=view.linkage,
        arranged_by=view.held,
        zoom=view.zoom,
        height=view.height,
    )


def _closest_pairs(view: StudyView) -> DisplayTable:
    names, pairs = view.data.tasks, view.comparison.closest_pairs(PAIRS_LISTED)
    rows = [
        (f"{names[one]} and {names[other]}", rounded(view.comparison.symmetric[one, other])) for one, other in pairs
    ]
    return DisplayTable(("Pair", "Distance, mean of both ways"), rows, subjects=pairs)


CHANGES = Section(lambda view: "What has changed?", [_changes], needs="changes")
DIFFERENCES = Section(
    lambda view: f"On what do {plural(view.data.noun)} differ?",
    [lambda view: heterogeneity_rows(view.data)],
    [
        Export(
            "Heterogeneity",
            lambda view: (
                f"How far the curves spread, in units of {view.data.target.label}, and the p value of no spread."
            ),
            lambda view: frames.heterogeneity(view.data).reset_index(),
            "heterogeneity",
            "Differences by feature",
            needs="heterogeneity",
        )
    ],
    needs="heterogeneity",
    shown_in=("report", "overview", "notebook"),
)
DISTANCES = Section(
    lambda view: "Who is alike?",
    [Figure("heatmap", _heatmap)],
    [
        Export(
            "Distances",
            lambda view: (
                f"From each row's {view.data.noun} to each column's. A pair in grey italics cannot be compared."
            ),
            lambda view: square_table(view.data.tasks, view.comparison.distances),
            "distances",
            "Distances",
            doubtful=lambda view: ~view.comparison.comparable & ~np.eye(len(view.data.tasks), dtype=bool),
        ),
        Export(
            "Coverage",
            lambda view: "The weighted share of data that each pair has in common. Under 0.5, nothing is claimed.",
            lambda view: square_table(view.data.tasks, view.comparison.coverage),
            "coverage",
            "Coverage",
        ),
        Export(
            "Neighbours",
            lambda view: f"Each {view.data.noun}'s {NEIGHBOURS_LISTED} nearest, of those that it can be compared with.",
            lambda view: neighbours_table(view.comparison),
            "neighbours",
            "Ranked neighbours",
        ),
        Export(
            "Distances by feature",
            lambda view: "Each pair's contributions sum to its distance.",
            lambda view: features_table(view.comparison),
            "features",
            "Distances by feature",
            rows=lambda data: len(data.tasks) * (len(data.tasks) - 1) * len(data.features),
        ),
        Export(
            "Curves",
            lambda view: f"Each feature's effect on {view.data.target.label}, with the share of the rows in each bin.",
            lambda view: curves_table(view.data),
            "curves",
            "Curves",
            rows=lambda data: int(np.count_nonzero(~np.isnan(data.curves.edges))),
        ),
    ],
    needs_signal=True,
)
CLOSEST_PAIRS = Section(
    lambda view: "Which pairs are most alike?", [_closest_pairs], needs_signal=True, shown_in=("overview", "notebook")
)
