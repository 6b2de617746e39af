"""What borrowing gains in a test, and what its theory can say."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import plural, rounded
from mtsim_core.analyses.borrowing.weights import BorrowingWeights, require_borrowing
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.presentation.tables import frames
from mtsim_core.presentation.tables.borrowing import bound_table, gains_table
from mtsim_core.presentation.text.borrowing import error_ratios
from mtsim_core.results.study_data import StudyData

MOST_LABELS, FARTHEST = 50, 8
SPECIAL_TICKS = {1 / FARTHEST: f"≤ 1/{FARTHEST}", 1: "alone", FARTHEST: f"≥ {FARTHEST}×"}
MODEL = {"color": style.colour(2), "symbol": "diamond", "size": 7}
MARKS = {
    "helps": {"color": style.colour(0), "symbol": "triangle-down", "size": 11},
    "no clear difference": {"color": style.INK, "symbol": "circle-open", "size": 8},
    "harms": {"color": style.colour(1), "symbol": "triangle-up", "size": 11},
}


def gains(data: StudyData) -> Chart:
    found, ratios = require_borrowing(data), error_ratios(data)
    order = np.argsort(ratios[:, 1], kind="stable")[: np.count_nonzero(~np.isnan(ratios[:, 1]))]
    heights, verdicts = ratios[order].clip(1 / FARTHEST, FARTHEST), np.array(found.verdicts)[order]

    def dots(name: str, places: Ints, values: Floats, marker: Spec) -> Spec:
        readings = [
            "{}<br>error alone {}, everybody {}, borrowing {}".format(
                style.named(data, task), *map(rounded, found.errors[task])
            )
            for task in order[places]
        ]
        spots = {"x": places.tolist(), "y": values[places], "hovertext": readings, "hoverinfo": "text"}
        return {"type": "scatter", "mode": "markers", "name": name, "marker": marker, **spots}

    pooled = {"color": style.GREY, "symbol": "square", "size": 7}
    traces = [
        dots("one model of everybody", np.arange(len(order)), heights[:, 0], pooled),
        *[dots("the pooled model", np.arange(len(order)), heights[:, 2], MODEL)] * (found.pooled_model is not None),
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
        style.axis(
            title=style.title("error, against learning alone"),
            type="log",
            range=[low - 0.05 * (high - low), high + 0.05 * (high - low)],
            tickvals=steps,
            ticktext=[SPECIAL_TICKS.get(step, f"{step:g}×") for step in steps],
        ),
    )
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "layer": "above"}
    layout["shapes"] = [line | {"line": {"color": style.MUTED, "width": 1}}]
    measure = "root mean squared error" if data.target.chosen is None else "Brier score"
    guide = (
        f"Each {data.noun}'s model was fitted in several ways and tried on rows that it had not seen: on its own rows "
        f"alone, on everybody's, and on rows weighted by its coefficients. Under the line, the {measure} is "
        f"lower than alone. Ratios past {FARTHEST} times either way are drawn at that."
    )
    return Chart("Would borrowing help?", guide, {"data": traces, "layout": layout}, lambda: gains_table(data))


def gains_by_rows(data: StudyData) -> Chart:
    table = frames.gains_by_rows(data)
    ratios = table.drop(columns="alone").div(table.alone.where(table.alone > 0), axis=0)
    looks = {
        "borrowing": ("borrowing", {"color": style.colour(0), "size": 9}),
        "pooled": ("one model of everybody", {"color": style.GREY, "symbol": "square", "size": 8}),
        "pooled_model": ("the pooled model", MODEL),
    }
    traces: list[Spec] = [
        {"type": "scatter", "mode": "lines+markers", "name": name, "marker": marker, "line": {"color": marker["color"]}}
        | {"x": table.index.tolist(), "y": ratios[column].to_numpy() - 1}
        | {"hovertemplate": f"{name}, %{{x}} rows: %{{y:+.0%}}<extra></extra>"}
        for column, (name, marker) in looks.items()
    ]
    rows = f"rows a {style.text(data.noun, 30)} has to learn from" if len(table) else "too few rows to leave any out"
    layout = style.layout(
        300,
        (36, 12, 44, 64),
        xaxis=style.axis(title=style.title(rows), type="log", tickvals=table.index.tolist()),
        yaxis=style.axis(title=style.title("error, against learning alone"), tickformat="+.0%", rangemode="tozero")
        | {"zeroline": True, "zerolinecolor": style.MUTED},
        **style.legend_on_top(),
    )
    guide = (
        f"The test was repeated with every {data.noun} cut down to so many rows. Under the line, the mean error on "
        f"other rows is lower than alone. The same {plural(data.noun)} are tested at each size."
    )
    return Chart(
        "How much does borrowing gain with few rows?", guide, {"data": traces, "layout": layout}, table.reset_index
    )


def bound(borrowing: BorrowingWeights) -> Chart:
    data, settings = borrowing.data, borrowing.settings
    terms = borrowing.found.bound(settings) * [1, settings.kappa1, settings.kappa2]
    # By each task's own loss, so that bars keep their places while a slider moves.
    order = np.argsort(borrowing.found.losses.diagonal(), kind="stable")
    names = ["weighted loss", "κ1 × norm of the coefficients", "κ2 × weighted divergence"]
    traces: list[Spec] = [
        {
            "type": "bar",
            "name": name,
            "y": terms[order, term],
            "text": [style.named(data, task) for task in order],
            "textposition": "none",
            "hovertemplate": f"%{{text}}<br>{name}: %{{y:.3~g}}<extra></extra>",
            "marker": {"color": shade, "line": {"width": 0}},
        }
        for term, (name, shade) in enumerate(zip(names, [style.colour(5), style.GREY, style.colour(4)], strict=True))
    ]
    layout = _by_task(data, order, "by their own loss", style.axis(title=style.title("part of the bound")))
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
    names = [style.text(data.tasks[task], 16) for task in order] if len(order) <= MOST_LABELS else []
    below = style.margin_for(names) * style.crowded(names, len(names))
    xaxis = style.axis(
        title=style.title(style.text(f"{plural(data.noun)}, {ordered}" if len(order) else "nothing to draw")),
        range=[-0.7, max(len(order), 1) - 0.3],
        tickvals=list(range(len(names))),
        ticktext=names,
        tickfont={"size": 10},
        tickangle=-90 * bool(below),
        showgrid=False,
    )
    return style.layout(300 + below, (36, 12, 44 + below, 64), xaxis=xaxis, yaxis=yaxis, **style.legend_on_top())
