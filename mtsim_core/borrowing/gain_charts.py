"""One task's donors, and what borrowing gains."""

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import percent, plural, rounded
from mtsim_core.borrowing.result import DIVERGENCES, BorrowingWeights, require_borrowing
from mtsim_core.borrowing.summaries import bound_table, error_ratios, gains_by_rows_table, gains_table
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import Chart, Spec
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.naming import name_task
from mtsim_core.study.result import StudyData

LISTED, MOST_PAIRS = 8, 1500
LOAN, NEAR = "#d7301f", "#225ea8"
MEANINGS = {
    "h": "The H-divergence is 2 × accuracy − 1 of a classifier that tells the two apart: 0 if it cannot, 1 if it "
    "always can.",
    "wasserstein": "Wasserstein-1 is how far rows must move to turn one set into the other, in typical distances "
    "between two rows. It stays above 0 even for two samples of the same data.",
}
MOST_LABELS, FARTHEST = 50, 8


def donors_chart(borrowing: BorrowingWeights, comparison: Comparison, task: int) -> Chart:
    data, shares, distances = borrowing.data, borrowing.shares[task], comparison.distances[task]
    lenders = borrowing.donors(task)[:LISTED]
    nearest = comparison.ranked(task)[: min(comparison.comparable[task].sum(), LISTED)]
    both, rows = set(lenders) & set(nearest), max(len(lenders) + 1, len(nearest))

    def bars(others: Ints, values: Floats, readings: list[str], shade: str, side: str) -> Spec:
        names = [f"{charts.named(data, other)} (mean {rounded(data.means[other])})" for other in others]
        words = [
            f"{f'<b>{name}</b>' if other in both else name}{', itself' * bool(other == task)}: {reading}"
            for other, name, reading in zip(others, names, readings, strict=True)
        ]
        marker = {"color": [charts.GREY if other == task else shade for other in others]}
        return {
            "type": "bar",
            "orientation": "h",
            "xaxis": side,
            "x": values[others],
            "y": list(range(len(others))),
            "marker": marker,
            "text": words,
            "textposition": "outside",
            "constraintext": "none",
            "cliponaxis": False,
            "hoverinfo": "skip",
        }

    def side(words: str, domain: list[float], longest: float) -> Spec:
        scale = {"domain": domain, "range": [0, 2.8 * longest or 1], "showticklabels": False, "showgrid": False}
        return charts.axis(**scale, side="top", title={"text": words, "font": {"size": 13}, "standoff": 4})

    given = np.append(task, lenders)
    traces = [
        bars(given, shares, [percent(share) for share in shares[given]], LOAN, "x"),
        bars(nearest, distances, [rounded(distance) for distance in distances[nearest]], NEAR, "x2"),
    ]
    layout = charts.layout(
        52 + 24 * rows,
        (44, 12, 8, 8),
        xaxis=side("<b>Donors</b>, by coefficient: longer is more related", [0, 0.48], shares[given].max()),
        xaxis2=side("<b>Nearest</b>, by distance: shorter is more alike", [0.52, 1], distances[nearest].max(initial=0)),
        yaxis=charts.axis(range=[rows - 0.5, -0.5], visible=False),
        bargap=0.3,
    )
    needs = f"must be at about the same level of {data.target.label}, which the distance ignores"
    needs = "must also have rows like its own, and enough of them" if borrowing.found.own_levels else needs
    guide = (
        f"On the left is whose rows would help this {data.noun}'s model; on the right, who responds most alike. "
        f"Names on both sides are bold. The lists can differ: a donor {needs}."
    )

    def table() -> pd.DataFrame:
        loss, apart = borrowing.found.losses[task], borrowing.found.divergences(borrowing.settings.divergence)[task]
        columns = {"task": data.tasks, "coefficient": shares, "loss": loss, "divergence": apart, "distance": distances}
        return pd.DataFrame(columns).take(np.argsort(-shares, kind="stable"))

    question = f"Who would help {name_task(data, task)}, and who responds like it?"
    return Chart(question, guide, {"data": traces, "layout": layout}, table)


def data_and_response(borrowing: BorrowingWeights, comparison: Comparison) -> Chart:
    data, kind = borrowing.data, "wasserstein" if borrowing.settings.divergence == "wasserstein" else "h"
    apart = borrowing.found.divergences(kind)
    ones, others = np.nonzero(np.triu(comparison.comparable & comparison.comparable.T & ~np.isnan(apart)))
    x, y = apart[ones, others], comparison.symmetric[ones, others]
    drawn = np.sort(np.random.default_rng(0).permutation(len(x))[:MOST_PAIRS])
    names, pairs = [charts.text(name, 22) for name in data.tasks], np.column_stack([ones, others])[drawn].tolist()
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": x[drawn],
        "y": y[drawn],
        "customdata": pairs,
        "text": [f"{names[one]} and {names[other]}" for one, other in pairs],
        "hovertemplate": f"<b>%{{text}}</b><br>{DIVERGENCES[kind]} %{{x:.2f}}<br>distance %{{y:.3~g}}<extra></extra>",
        "marker": {
            "color": charts.colour(0),
            "size": 9 if len(x) < 100 else 6,
            "opacity": 0.8 if len(x) < 100 else 0.4,
        },
        "cliponaxis": False,
    }
    corners = [
        {"text": f"<b>{rows} in data, {response} in response</b>", "showarrow": False, "font": {"color": charts.MUTED}}
        | {"xref": "paper", "yref": "paper", "x": across, "y": up}
        | {"xanchor": ("left", "right")[across], "yanchor": ("top", "bottom")[up], "yshift": (-22, 4)[up]}
        for across, rows in enumerate(["alike", "different"])
        for up, response in enumerate(["alike", "different"])
    ]
    few = f" Of {len(x):,} pairs, {len(drawn):,} are drawn at random." * (len(drawn) < len(x))
    caption = f"{DIVERGENCES[kind]} of the rows" if len(x) else "no pair can be compared"
    widest = 1 if kind == "h" else x.max(initial=0) or 1
    layout = charts.layout(
        380,
        (28, 16, 48, 56),
        xaxis=charts.axis(title=charts.title(caption), range=[-0.02 * widest, 1.02 * widest]),
        yaxis=charts.axis(title=charts.title("distance between responses"), range=[0, 1.04 * y.max(initial=0) or 1]),
        annotations=corners,
        meta={"tasks": list(data.tasks), "kind": "pairs"},
    )
    guide = (
        "Each point is a pair. Further right, their rows lie further apart, whatever the target; higher up, they "
        "respond more differently, under the weights in force. Pairs at the top left look alike on paper and are not. "
        f"{MEANINGS[kind]} Pairs that share too little data to compare are left out.{few}"
    )

    def table() -> pd.DataFrame:
        tasks = np.array(data.tasks, object)
        return pd.DataFrame({"task": tasks[ones], "other": tasks[others], "divergence": x, "distance": y})

    return Chart("Do those with alike data also respond alike?", guide, {"data": [dots], "layout": layout}, table)


SPECIAL_TICKS = {1 / FARTHEST: f"≤ 1/{FARTHEST}", 1: "alone", FARTHEST: f"≥ {FARTHEST}×"}
MODEL = {"color": charts.colour(2), "symbol": "diamond", "size": 7}
MARKS = {
    "helps": {"color": charts.colour(0), "symbol": "triangle-down", "size": 11},
    "no clear difference": {"color": charts.INK, "symbol": "circle-open", "size": 8},
    "harms": {"color": charts.colour(1), "symbol": "triangle-up", "size": 11},
}


def gains_chart(data: StudyData) -> Chart:
    found, ratios = require_borrowing(data), error_ratios(data)
    order = np.argsort(ratios[:, 1], kind="stable")[: np.count_nonzero(~np.isnan(ratios[:, 1]))]
    heights, verdicts = ratios[order].clip(1 / FARTHEST, FARTHEST), np.array(found.verdicts)[order]

    def dots(name: str, places: Ints, values: Floats, marker: Spec) -> Spec:
        readings = [
            "{}<br>error alone {}, everybody {}, borrowing {}".format(
                charts.named(data, task), *map(rounded, found.errors[task])
            )
            for task in order[places]
        ]
        spots = {"x": places.tolist(), "y": values[places], "hovertext": readings, "hoverinfo": "text"}
        return {"type": "scatter", "mode": "markers", "name": name, "marker": marker, **spots}

    pooled = {"color": charts.GREY, "symbol": "square", "size": 7}
    traces = [
        dots("one model of everybody", np.arange(len(order)), heights[:, 0], pooled),
        *[dots("the mixed model", np.arange(len(order)), heights[:, 2], MODEL)] * (found.pooled_model is not None),
        *(
            dots(f"borrowing: {verdict}", np.flatnonzero(verdicts == verdict), heights[:, 1], marker)
            for verdict, marker in MARKS.items()
            if verdict in verdicts
        ),
    ]
    low, high = np.log10([np.nanmin(heights, initial=0.8), np.nanmax(heights, initial=1.25)]).tolist()
    steps = [0.125, 0.25, 0.5, 1, 2, 4, 8] if high - low > 0.6 else [0.33, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3]
    layout = _by_task(
        data,
        order,
        "from the largest gain to the largest loss",
        charts.axis(
            title=charts.title("error, against learning alone"),
            type="log",
            range=[low - 0.05 * (high - low), high + 0.05 * (high - low)],
            tickvals=steps,
            ticktext=[SPECIAL_TICKS.get(step, f"{step:g}×") for step in steps],
        ),
    )
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "layer": "above"}
    layout["shapes"] = [line | {"line": {"color": charts.MUTED, "width": 1}}]
    measure = "root mean squared error" if data.target.chosen is None else "Brier score"
    guide = (
        f"Each {data.noun}'s model was fitted in several ways and tried on rows that it had not seen: on its own rows "
        f"alone, on everybody's, and on rows weighted by its coefficients. Under the line, the {measure} is "
        f"lower than alone. Ratios past {FARTHEST} times either way are drawn at that."
    )
    return Chart("Would borrowing help?", guide, {"data": traces, "layout": layout}, lambda: gains_table(data))


def gains_by_rows_chart(data: StudyData) -> Chart:
    table = gains_by_rows_table(data)
    ratios = table.drop(columns="alone").div(table.alone.where(table.alone > 0), axis=0)
    looks = {
        "borrowing": ("borrowing", {"color": charts.colour(0), "size": 9}),
        "pooled": ("one model of everybody", {"color": charts.GREY, "symbol": "square", "size": 8}),
        "pooled_model": ("the mixed model", MODEL),
    }
    traces: list[Spec] = [
        {"type": "scatter", "mode": "lines+markers", "name": name, "marker": marker, "line": {"color": marker["color"]}}
        | {"x": table.index.tolist(), "y": ratios[column].to_numpy() - 1}
        | {"hovertemplate": f"{name}, %{{x}} rows: %{{y:+.0%}}<extra></extra>"}
        for column, (name, marker) in looks.items()
    ]
    rows = f"rows a {charts.text(data.noun, 30)} has to learn from" if len(table) else "too few rows to leave any out"
    layout = charts.layout(
        300,
        (36, 12, 44, 64),
        xaxis=charts.axis(title=charts.title(rows), type="log", tickvals=table.index.tolist()),
        yaxis=charts.axis(title=charts.title("error, against learning alone"), tickformat="+.0%", rangemode="tozero")
        | {"zeroline": True, "zerolinecolor": charts.MUTED},
        **charts.legend_on_top(),
    )
    guide = (
        f"The test was repeated with every {data.noun} cut down to so many rows. Under the line, the mean error on "
        f"other rows is lower than alone. The same {plural(data.noun)} are tested at each size."
    )
    return Chart(
        "How much does borrowing gain with few rows?", guide, {"data": traces, "layout": layout}, table.reset_index
    )


def bound_chart(borrowing: BorrowingWeights) -> Chart:
    data, settings = borrowing.data, borrowing.settings
    terms = borrowing.found.bound(settings) * [1, settings.kappa1, settings.kappa2]
    # By each task's own loss, so that bars keep their places while a slider moves.
    order = np.argsort(borrowing.found.losses.diagonal(), kind="stable")
    order = order[borrowing.found.taking_part[order]]
    names = ["weighted loss", "κ1 × norm of the coefficients", "κ2 × weighted divergence"]
    traces: list[Spec] = [
        {
            "type": "bar",
            "name": name,
            "y": terms[order, term],
            "text": [charts.named(data, task) for task in order],
            "textposition": "none",
            "hovertemplate": f"%{{text}}<br>{name}: %{{y:.3~g}}<extra></extra>",
            "marker": {"color": shade, "line": {"width": 0}},
        }
        for term, (name, shade) in enumerate(zip(names, [charts.colour(5), charts.GREY, charts.colour(4)], strict=True))
    ]
    layout = _by_task(data, order, "by their own loss", charts.axis(title=charts.title("part of the bound")))
    layout |= {"barmode": "stack", "bargap": 0.2 * (len(order) <= MOST_LABELS)}
    guide = (
        "The method's theory bounds the error by these three terms and by others that cannot be computed, so they are "
        "not the whole bound and promise no error. The coefficients make each bar as short as it can be. A loss is the "
        "mean squared error over the variance of the borrower's target: 1 is no better than its mean. The norm is 1 "
        f"for a {data.noun} that borrows nothing, and falls as the weight spreads. The CSV has the terms without "
        "the kappas."
    )
    question = "What do the coefficients trade off? (Three terms of the bound, not all of it)"
    return Chart(question, guide, {"data": traces, "layout": layout}, lambda: bound_table(borrowing))


def _by_task(data: StudyData, order: Ints, ordered: str, yaxis: Spec) -> Spec:
    names = [charts.text(data.tasks[task], 16) for task in order] if len(order) <= MOST_LABELS else []
    below = charts.margin_for(names) * charts.crowded(names, len(names))
    xaxis = charts.axis(
        title=charts.title(charts.text(f"{plural(data.noun)}, {ordered}" if len(order) else "nothing to draw")),
        range=[-0.7, max(len(order), 1) - 0.3],
        tickvals=list(range(len(names))),
        ticktext=names,
        tickfont={"size": 10},
        tickangle=-90 * bool(below),
        showgrid=False,
    )
    return charts.layout(300 + below, (36, 12, 44 + below, 64), xaxis=xaxis, yaxis=yaxis, **charts.legend_on_top())
