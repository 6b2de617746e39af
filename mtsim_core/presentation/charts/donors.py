"""Borrowing beside ALE distance: for one task, and for every pair."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import percent, rounded
from mtsim_core.analyses.borrowing.weights import DIVERGENCES, BorrowingWeights
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.naming import name_task

LISTED, MOST_PAIRS = 8, 1500
LOAN, NEAR = "#d7301f", "#225ea8"
MEANINGS = {
    "h": "The H-divergence is 2 × accuracy − 1 of a classifier that tells the two apart: 0 if it cannot, 1 if it "
    "always can.",
    "wasserstein": "Wasserstein-1 is how far rows must move to turn one set into the other, in typical distances "
    "between two rows. It stays above 0 even for two samples of the same data.",
}


def donors(borrowing: BorrowingWeights, comparison: Comparison, task: int) -> Chart:
    data, shares, distances = borrowing.data, borrowing.shares[task], comparison.distances[task]
    lenders = borrowing.donors(task)[:LISTED]
    nearest = comparison.ranked(task)[: min(comparison.comparable[task].sum(), LISTED)]
    both, rows = set(lenders) & set(nearest), max(len(lenders) + 1, len(nearest))

    def bars(others: Ints, values: Floats, readings: list[str], shade: str, side: str) -> Spec:
        names = [f"{style.named(data, other)} (mean {rounded(data.means[other])})" for other in others]
        words = [
            f"{f'<b>{name}</b>' if other in both else name}{', itself' * bool(other == task)}: {reading}"
            for other, name, reading in zip(others, names, readings, strict=True)
        ]
        marker = {"color": [style.GREY if other == task else shade for other in others]}
        return {
            "type": "bar",
            "orientation": "h",
            "xaxis": side,
            "x": values[others],
            "y": list(range(len(others))),
        } | {
            "marker": marker,
            "text": words,
            "textposition": "outside",
            "constraintext": "none",
            "cliponaxis": False,
            "hoverinfo": "skip",
        }

    def side(words: str, domain: list[float], longest: float) -> Spec:
        scale = {"domain": domain, "range": [0, 2.8 * longest or 1], "showticklabels": False, "showgrid": False}
        return style.axis(**scale, side="top", title={"text": words, "font": {"size": 13}, "standoff": 4})

    given = np.append(task, lenders)
    traces = [
        bars(given, shares, [percent(share) for share in shares[given]], LOAN, "x"),
        bars(nearest, distances, [rounded(distance) for distance in distances[nearest]], NEAR, "x2"),
    ]
    layout = style.layout(
        52 + 24 * rows,
        (44, 12, 8, 8),
        xaxis=side("<b>Donors</b>, by coefficient: longer is more related", [0, 0.48], shares[given].max()),
        xaxis2=side("<b>Nearest</b>, by distance: shorter is more alike", [0.52, 1], distances[nearest].max(initial=0)),
        yaxis=style.axis(range=[rows - 0.5, -0.5], visible=False),
        bargap=0.3,
    )
    needs = f"must be at about the same level of {data.target.label}, which the distance ignores"
    needs = "must also have rows like its own, and enough of them" if borrowing.found.own_levels else needs
    guide = (
        f"On the left is whose rows would help this {data.noun}'s model; on the right, who responds most alike. "
        f"Names on both sides are bold. The lists can differ: a donor {needs}."
    )

    def table() -> pd.DataFrame:
        columns = {"task": data.tasks, "coefficient": shares, "loss": borrowing.found.losses[task]}
        columns |= {
            "divergence": borrowing.found.divergences(borrowing.settings.divergence)[task],
            "distance": distances,
        }
        return pd.DataFrame(columns).take(np.argsort(-shares, kind="stable"))

    question = f"Who would help {name_task(data, task)}, and who responds like it?"
    return Chart(question, guide, {"data": traces, "layout": layout}, table)


def data_and_response(borrowing: BorrowingWeights, comparison: Comparison) -> Chart:
    data, kind = borrowing.data, "wasserstein" if borrowing.settings.divergence == "wasserstein" else "h"
    apart = borrowing.found.divergences(kind)
    ones, others = np.nonzero(np.triu(comparison.comparable & comparison.comparable.T & ~np.isnan(apart)))
    x, y = apart[ones, others], comparison.symmetric[ones, others]
    drawn = np.sort(np.random.default_rng(0).permutation(len(x))[:MOST_PAIRS])
    names, pairs = [style.text(name, 22) for name in data.tasks], np.column_stack([ones, others])[drawn].tolist()
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": x[drawn],
        "y": y[drawn],
        "customdata": pairs,
        "text": [f"{names[one]} and {names[other]}" for one, other in pairs],
        "hovertemplate": f"<b>%{{text}}</b><br>{DIVERGENCES[kind]} %{{x:.2f}}<br>distance %{{y:.3~g}}<extra></extra>",
        "marker": {"color": style.colour(0), "size": 9 if len(x) < 100 else 6, "opacity": 0.8 if len(x) < 100 else 0.4},
        "cliponaxis": False,
    }
    corners = [
        {"text": f"<b>{rows} in data, {response} in response</b>", "showarrow": False, "font": {"color": style.MUTED}}
        | {"xref": "paper", "yref": "paper", "x": across, "y": up}
        | {"xanchor": ("left", "right")[across], "yanchor": ("top", "bottom")[up], "yshift": (-22, 4)[up]}
        for across, rows in enumerate(["alike", "different"])
        for up, response in enumerate(["alike", "different"])
    ]
    few = f"; {len(drawn):,} of {len(x):,} pairs, at random" * (len(drawn) < len(x))
    caption = f"{DIVERGENCES[kind]} of the rows{few}" if len(x) else "no pair shares enough data to compare"
    widest = 1 if kind == "h" else x.max(initial=0) or 1
    layout = style.layout(
        380,
        (28, 16, 48, 56),
        xaxis=style.axis(title=style.title(caption), range=[-0.02 * widest, 1.02 * widest]),
        yaxis=style.axis(title=style.title("distance between responses"), range=[0, 1.04 * y.max(initial=0) or 1]),
        annotations=corners,
        meta={"tasks": list(data.tasks), "kind": "pairs"},
    )
    guide = (
        "Each point is a pair. Further right, their rows lie further apart, whatever the target; higher up, they "
        "respond more differently, under the weights in force. Pairs at the top left look alike on paper and are not. "
        f"{MEANINGS[kind]} Pairs that share too little data to compare are left out."
    )

    def table() -> pd.DataFrame:
        tasks = np.array(data.tasks, object)
        return pd.DataFrame({"task": tasks[ones], "other": tasks[others], "divergence": x, "distance": y})

    return Chart("Do those with alike data also respond alike?", guide, {"data": [dots], "layout": layout}, table)
