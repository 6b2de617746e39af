"""Who is alike: all pairs, each task's nearest, one task and one pair."""

import numpy as np

from mtsim_core._utils.wording import capital, rounded
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.distances.breakdown import contributions_chart, interval_rows, ranking_chart, surfaces_chart
from mtsim_core.analyses.distances.curves import neighbourhood_chart, pair_curves_chart
from mtsim_core.analyses.distances.heatmap import heatmap_chart
from mtsim_core.analyses.distances.nearness import why_nobody
from mtsim_core.analyses.distances.sentences import (
    closest_sentence,
    farthest_sentence,
    pair_sentence,
    task_sentence,
    trust_sentence,
)
from mtsim_core.analyses.distances.tables import (
    MOST_TASKS_WITH_INTERVALS,
    NEIGHBOURS_LISTED,
    curves_table,
    features_table,
    nearest_table,
    neighbours_table,
)
from mtsim_core.reporting.charts import Chart
from mtsim_core.reporting.section import DOUBTS, RANKINGS, Export, Figure, Section
from mtsim_core.reporting.tables import DisplayTable, square_table
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.analysis import Analysis
from mtsim_core.study.closest_pairs import closest_pairs
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.naming import draw_noun, name_task, with_how_known

PAIRS_LISTED, LONG_RECORD = 5, 30


def _heatmap(view: StudyView) -> Chart:
    return heatmap_chart(
        view.comparison,
        order=view.order,
        count=view.count,
        linkage=view.linkage,
        arranged_by=view.held,
        quick=view.reweighing,
        zoom=view.zoom,
        height=view.height,
    )


def _closest_pairs(view: StudyView) -> DisplayTable:
    names, pairs = view.data.tasks, closest_pairs(view.comparison, PAIRS_LISTED)
    rows = [
        (f"{names[one]} and {names[other]}", rounded(view.comparison.symmetric[one, other])) for one, other in pairs
    ]
    guide = (
        f"A distance is the mean of both ways. The order may be chance: each {view.data.noun}'s own page says whether "
        "anybody stands out as most like them."
    )
    return DisplayTable(("Pair", "Distance"), rows, guide=guide, subjects=pairs)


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
            all_pairs=True,
            doubtful=lambda view: ~view.comparison.comparable & ~np.eye(len(view.data.tasks), dtype=bool),
        ),
        Export(
            "Coverage",
            lambda view: (
                "The weighted share of data that each pair has in common."
                + " Under 0.5, nothing is claimed." * (view.data.certainty is None)
            ),
            lambda view: square_table(view.data.tasks, view.comparison.coverage),
            "coverage",
            "Shared data",
            all_pairs=True,
        ),
        Export(
            "Neighbours",
            lambda view: f"Each {view.data.noun}'s {NEIGHBOURS_LISTED} nearest, of those that it can be compared with.",
            lambda view: neighbours_table(view.comparison),
            "neighbours",
            "Ranked neighbours",
            all_pairs=True,
        ),
        Export(
            "Distances by feature",
            lambda view: "Each pair's contributions sum to its distance.",
            lambda view: features_table(view.comparison),
            "features",
            "Distances by feature",
            all_pairs=True,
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
    shown_in=("report", "overview"),
    position=42,
)
CLOSEST_PAIRS = Section(
    lambda view: "Which pairs are among the most alike?",
    [_closest_pairs],
    needs_signal=True,
    shown_in=("overview", "notebook"),
    position=70,
    folded=RANKINGS,
)


def _nearest_rows(view: StudyView) -> DisplayTable:
    comparison, data, table = view.comparison, view.data, nearest_table(view.comparison)
    if "most_alike" in table:
        heading, names = "Most like", table.most_alike.tolist()
    else:  # whether anybody stands out would take too long to tell for all
        reasons = (why_nobody(comparison, task) for task in range(len(table)))
        heading = "One of the nearest"
        names = [reason.value if reason else name for reason, name in zip(reasons, table.nearest, strict=True)]
    rows = [(with_how_known(data, task), name, rounded(table.distance[task])) for task, name in enumerate(names)]
    guide = "Several are named where they are about equally near. The workbook has the intervals."
    return DisplayTable((capital(data.noun), heading, "Smallest distance"), rows, guide=guide)


def _about(view: StudyView) -> str:
    fewer = ", or fewer under best match" if view.data.matches is not None else ""
    return (
        f"The smallest distance of each {view.data.noun}, and under most_alike those who stand out as the nearest. "
        f"{capital(draw_noun(view.data))}s add a 90% interval (low, high), the share of them in which it is among "
        "the nearest, and the distance that noise alone gives. What rests on them needs a "
        f"reliable signal and at most {MOST_TASKS_WITH_INTERVALS} rows{fewer}."
    )


NEAREST = Section(
    lambda view: f"Whom is each {view.data.noun} most like?",
    [_nearest_rows],
    [Export("Nearest", _about, lambda view: nearest_table(view.comparison), all_pairs=True)],
    needs=lambda data: data.has_pairs,
    needs_signal=True,
    position=110,
    folded=RANKINGS,
)


def _neighbourhood(view: StudyView) -> Chart:
    return neighbourhood_chart(view.comparison, view.task, own_scales=view.own_scales, arranged_by=view.held)


def _pair_curves(view: StudyView) -> Chart:
    return pair_curves_chart(*view.pair, page=view.page, own_scales=view.own_scales, coupled=view.coupled)


TASK = Section(
    lambda view: f"{capital(name_task(view.data, view.task))} in detail",
    [
        lambda view: task_sentence(view.comparison, view.task, view.count, view.linkage),
        Figure("ranking", lambda view: ranking_chart(view.comparison, view.task)),
        Figure("neighbourhood", _neighbourhood),
    ],
    needs_signal=True,
    shown_in=("report", "task"),
    position=120,
)
INTERVALS = Section(
    lambda view: f"How sure are the distances from {name_task(view.data, view.task)}?",
    [lambda view: interval_rows(view.comparison, view.task)],
    needs=lambda data: data.resamples,
    needs_signal=True,
    shown_in=("report", "task"),
    position=155,
    folded=DOUBTS,
)
PAIR = Section(
    lambda view: f"{capital(name_task(view.data, view.task))} beside {name_task(view.data, view.other)}",
    [
        lambda view: pair_sentence(*view.pair),
        lambda view: "" if no_signal(view.comparison) else trust_sentence(*view.pair),
        Figure("contributions", lambda view: contributions_chart(*view.pair)),
        Figure("pair-curves", _pair_curves),
    ],
    needs_signal=True,
    shown_in=("report", "pair"),
    position=160,
)
SURFACES = Section(
    lambda view: "What do features do together in these two?",
    [Figure("surfaces", lambda view: surfaces_chart(*view.pair))],
    needs=lambda data: data.interactions,
    needs_signal=True,
    shown_in=("report", "pair"),
    position=170,
)


class Distances(Analysis):
    name = "distances"
    per_score = False
    sections = (DISTANCES, CLOSEST_PAIRS, NEAREST, TASK, INTERVALS, PAIR, SURFACES)

    def headline(self, view: StudyView) -> str:
        if not _has_extremes(view.comparison):
            return ""
        closest = closest_sentence(view.comparison) if view.data.resamples is None else ""
        return f"{closest} {farthest_sentence(view.comparison)}".strip()

    def late_headline(self, view: StudyView) -> str:
        resampled = view.data.resamples is not None
        return closest_sentence(view.comparison) if resampled and _has_extremes(view.comparison) else ""


def _has_extremes(comparison: Comparison) -> bool:
    """On a few visits each, or where tasks do not differ, who is nearest and who is farthest is mostly chance."""
    data = comparison.data
    long = not data.partially_pooled or np.median([summary.rows for summary in data.summaries]) >= LONG_RECORD
    return bool(long and comparison.has_signal and comparison.tasks_differ)
