"""Who borrows from whom, as a matrix: the second paper's Fig. 2."""

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import plural
from mtsim_core.analyses.borrowing.weights import BorrowingWeights, options_in_words, require_training
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.presentation.charts.heatmap import LABEL_PIXELS, MOST_LABELS, ticks
from mtsim_core.presentation.charts.heatmap_cells import Side, block_means
from mtsim_core.presentation.tables.long_form import square_table
from mtsim_core.presentation.text.borrowing import OPPOSITE
from mtsim_core.results.study_data import StudyData

# Warm, where distances are blue and green.
NONE_TO_MUCH = ("#fffaf3", "#fdd49e", "#fc8d59", "#d7301f", "#7f0000")
OWN = ("#e6e9ed", "#39424e")


def coefficient_matrix(
    borrowing: BorrowingWeights, places: Ints, *, zoom: tuple[range, range] | None = None, height: int | None = None
) -> Chart:
    """`places` is the order of the tasks."""
    data, tasks = borrowing.data, tuple(borrowing.data.tasks[task] for task in places)
    shares = borrowing.shares[np.ix_(places, places)]
    figure = _figure(data.noun, tasks, shares, zoom, height)
    fit = "the borrower's model predicts its rows well, level included"
    fit = "its model predicts the borrower's rows well, level aside" if borrowing.found.own_levels else fit
    guide = (
        f"{_guide(data.noun, figure)} A donor gets more where {fit}"
        ", and where those rows lie near the borrower's own. A larger κ1 spreads the weight over more donors, "
        f"and a larger κ2 keeps it to those with alike rows. Here {options_in_words(borrowing.settings)} are used. The "
        "order is that of the heatmap of distances."
    )
    return Chart(f"From whom should each {data.noun} borrow?", guide, figure, lambda: square_table(tasks, shares))


def learnt_matrix(data: StudyData, places: Ints) -> Chart:
    training = require_training(data)
    rank = {data.tasks[task]: place for place, task in enumerate(places)}
    order = np.argsort([rank.get(name, len(rank)) for name in training.tasks])
    tasks, shares = tuple(training.tasks[task] for task in order), training.coefficients[np.ix_(order, order)]
    figure = _figure(data.noun, tasks, shares, None, None)
    del figure["layout"]["meta"]  # a zoom in the address is of all the study's tasks
    for axis in ("xaxis", "yaxis"):
        figure["layout"][axis]["fixedrange"] = True
    guide = f"{_guide(data.noun, figure)} These were learnt in training, so no slider changes them."
    question = f"From whom did the network let each {data.noun} borrow?"
    return Chart(question, guide, figure, lambda: square_table(tasks, shares))


def _guide(noun: str, figure: Spec) -> str:
    blocked = max(figure["data"][0]["dx"], figure["data"][0]["dy"]) > 1
    return (
        f"Each row shares out 100% of one {noun}'s training weight. {OPPOSITE} Dark red is a large loan from the "
        "column to the row. The grey diagonal is what each keeps for its own rows, on a scale of its own."
    ) + f" With so many {plural(noun)}, a cell is the mean over a block of them." * blocked


def _figure(
    noun: str, tasks: tuple[str, ...], shares: Floats, zoom: tuple[range, range] | None, height: int | None
) -> Spec:
    rows, columns = map(Side, zoom or [range(len(tasks))] * 2)
    noun, names = style.text(noun, 30), [style.text(name, 22) for name in tasks]
    room, upright = style.margin_for(names), style.crowded(names, min(len(columns.places), MOST_LABELS))
    margin = (6, 130, 22 + (room if upright else 18), room + 26)
    least = max(LABEL_PIXELS * len(rows.places), 220) if len(rows.places) <= MOST_LABELS else 360
    pixels = max(min((height or 520) - margin[0] - margin[2], 72 * len(tasks), 900), least)
    step = max(rows.step, columns.step)
    layout = style.layout(
        pixels + margin[0] + margin[2],
        margin,
        xaxis=style.axis(
            **ticks(columns, names, noun),
            range=columns.ends,
            tickangle=-90 * upright,
            title=style.title(f"from this {noun}"),
        ),
        yaxis=style.axis(**ticks(rows, names, noun), range=rows.ends[::-1], title=style.title(f"this {noun} borrows")),
        meta={"tasks": list(tasks), "kind": "matrix", "step": step},
    )
    return {"data": _cells(shares, rows, columns), "layout": layout}


def _cells(shares: Floats, rows: Side, columns: Side) -> list[Spec]:
    """The diagonal has its own colours, or it would use up the scale. Blocks leave it out."""
    sight = np.ix_(rows.places, columns.places)
    values, own = shares[sight], np.eye(len(shares), dtype=bool)[sight]
    loans = block_means(values, ~own, rows, columns)
    frame = {"type": "heatmap", **columns.placing("x"), **rows.placing("y"), "hoverongaps": False, "zmin": 0}
    made = loans[loans > 0]
    lent = frame | {
        "z": loans.astype(np.float32),
        "zmax": float(np.quantile(made, 0.98, method="higher")) if len(made) else 1,
        "colorscale": style.scale(NONE_TO_MUCH),
        "colorbar": _bar("borrowed: more related →", 0.36, 0.64),
        "hovertemplate": "<b>%{y}</b> borrows %{z:.1%}<br>from <b>%{x}</b><extra></extra>",
    }
    if max(rows.step, columns.step) > 1 or not own.any():
        return [lent]
    kept = frame | {
        "z": np.where(own, values, np.nan).astype(np.float32),
        "zmax": 1,
        "colorscale": style.scale(OWN),
        "colorbar": _bar("own rows", 0, 0.32) | {"dtick": 0.5},
        "hovertemplate": "<b>%{y}</b> keeps %{z:.1%} for its own rows<extra></extra>",
    }
    return [lent, kept]


def _bar(title: str, bottom: float, length: float) -> Spec:
    place = {"x": 1, "y": bottom, "yanchor": "bottom", "len": length, "ypad": 6, "thickness": 12, "outlinewidth": 0}
    return place | {"title": {"text": title, "side": "right"}, "tickformat": ".2~%", "nticks": 6}
