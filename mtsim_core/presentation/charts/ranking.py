"""One task's nearest and farthest, each as a bar stacked by feature."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import describe_rank, percent, rounded
from mtsim_core.analyses.stability.intervals import DistanceIntervals, distance_intervals
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.naming import draw_noun, name_task

AT_EACH_END = 5
NAMED_FEATURES = 5
WORDY_ROOM = 2.4


def nearest_and_farthest(comparison: Comparison, task: int, count: int = AT_EACH_END) -> tuple[Ints, Ints]:
    """The comparable tasks that are nearest, and those that are farthest; both from near to far."""
    ranked = comparison.ranked(task)[: comparison.comparable[task].sum()]
    near = min(count, (len(ranked) + 1) // 2)
    return ranked[:near], ranked[max(near, len(ranked) - count) :]


def ranking(comparison: Comparison, task: int, *, quick: bool = False) -> Chart:
    """A `quick` one leaves out what resampling says, to keep up with a slider."""
    data = comparison.data
    near, far = nearest_and_farthest(comparison, task)
    others = np.append(near, far)
    rows = np.append(np.arange(len(near)), len(near) + 1 + np.arange(len(far)))
    contributions = comparison.breakdown(task).contribution[others]
    totals = comparison.distances[task, others]
    # By share, not by size, or the far tasks would decide which features are named.
    prominence = (contributions / np.where(totals > 0, totals, 1)[:, None]).sum(axis=0)
    by_prominence = np.argsort(-prominence, kind="stable")[: np.count_nonzero(prominence)]
    colours = style.feature_colours(data)
    parts = [
        (style.text(data.feature_names[f], 22), colours[f], contributions[:, f]) for f in by_prominence[:NAMED_FEATURES]
    ]
    if len(by_prominence) > NAMED_FEATURES:
        parts.append(("all others", style.GREY, contributions[:, by_prominence[NAMED_FEATURES:]].sum(axis=1)))
    traces: list[Spec] = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": values,
            "y": rows,
            "marker": {"color": shade},
            "hovertemplate": f"{name}: %{{x:.3~g}}<extra></extra>",
        }
        for name, shade, values in parts
    ]
    closer = comparison.closer_than(totals)
    readings = [
        f" <b>{rounded(total)}</b>  {describe_rank(share)}" for total, share in zip(totals, closer, strict=True)
    ]
    ends, found = totals, None if quick else distance_intervals(comparison, task)
    if found is not None:
        ends = np.fmax(totals, found.high[others])
        interval = style.whiskers(totals - found.low[others], found.high[others] - totals, style.INK)
        traces.append(
            {"type": "scatter", "mode": "none", "x": totals, "y": rows, "error_x": interval}
            | {"hoverinfo": "skip", "showlegend": False, "cliponaxis": False}
        )
        readings[: len(near)] = [
            reading + _resampled(found, other, total, draw_noun(data))
            for reading, other, total in zip(readings, near, totals, strict=False)
        ]
    traces.append(
        {
            "type": "scatter",
            "mode": "text",
            "x": ends,
            "y": rows,
            "text": readings,
            "textposition": "middle right",
            "cliponaxis": False,
            "hoverinfo": "skip",
            "showlegend": False,
        }
    )
    names = [f"{style.text(data.tasks[other], 20)} (mean {rounded(data.means[other])})" for other in others]
    headings = [
        {"text": f"<b>{words}</b>", "x": 0, "xref": "paper", "xanchor": "left", "y": row, "showarrow": False}
        for words, row, present in [("Most alike", -0.9, len(near)), ("Least alike", len(near) + 0.1, len(far))]
        if present
    ]
    layout = style.layout(
        90 + 23 * (len(others) + 2),
        (44, 210, 44, style.margin_for(names)),
        xaxis=style.axis(title=style.title("distance"), range=[0, _widest(ends, len(near), found is not None)]),
        yaxis=style.axis(
            range=[len(others) + 0.6, -1.4], tickvals=rows.tolist(), ticktext=names, showgrid=False, ticklabelstandoff=4
        ),
        barmode="stack",
        bargap=0.3,
        annotations=headings,
        meta={
            "tasks": dict(zip(map(str, rows), (data.tasks[other] for other in others), strict=True)),
            "kind": "ranking",
            "reference": data.tasks[task],
        },
        **style.legend_on_top(),
    )
    guide = (
        f"A shorter bar means a more alike response, and its colours show which features make up the distance. Beside "
        f"each name is its mean {data.target.label}: alike means changing alike, not being at the same level."
    ) + (
        f" A whisker is a 90% interval from {draw_noun(data)}s. Not distinguishable means that noise alone moves the "
        "two this far apart."
    ) * (data.resamples is not None)
    question = f"Who is most and least like {name_task(data, task)}?"
    return Chart(question, guide, {"data": traces, "layout": layout}, lambda: _table(comparison, task))


def _resampled(found: DistanceIntervals, other: int, distance: float, draw: str) -> str:
    if np.isnan(found.among_nearest[other]):
        return " · not validated"
    words = f" · {found.rank} in {percent(found.among_nearest[other])} of {draw}s"
    return style.text(words + " · not distinguishable" * bool(distance <= found.noise[other]))


def _widest(ends: Floats, near: int, wordy: bool) -> float:
    """Where the near bars are almost as long as the far ones, their longer readings need room."""
    return float(max(ends.max(initial=0), WORDY_ROOM * wordy * ends[:near].max(initial=0))) or 1


def _table(comparison: Comparison, task: int) -> pd.DataFrame:
    data, ranked = comparison.data, comparison.ranked(task)
    totals = {"task": data.tasks, "distance": comparison.distances[task], "coverage": comparison.coverage[task]}
    if (found := distance_intervals(comparison, task)) is not None:
        totals |= {name: getattr(found, name) for name in ("low", "high", "among_nearest", "noise")}
    parts = pd.DataFrame(comparison.breakdown(task).contribution, columns=data.feature_names).add_prefix("from ")
    return pd.concat([pd.DataFrame(totals), parts], axis=1).take(ranked)
