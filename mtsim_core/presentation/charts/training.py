"""How an adversarial network learnt, and the features that its tasks share: the second paper's Fig. 3."""

import numpy as np
import pandas as pd

from mtsim_core._utils.wording import plural
from mtsim_core.analyses.borrowing.weights import LEAST_SHARE, require_training
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.results.study_data import StudyData

CURVES = {
    "weighted_loss": "weighted loss in training",
    "held_out_error": "squared error on unseen rows",
    "divergence": "mean divergence",
}
MOST_COLOURED, DONORS_COLOURED = 8, 3


def training_curves(data: StudyData) -> Chart:
    training = require_training(data)
    epochs, kept = np.arange(len(training.history)) + 1, training.kept
    traces: list[Spec] = []
    layout = style.layout(230, (10, 12, 44, 56))
    whole = {"dtick": 1} if len(epochs) <= 8 else {}  # Plotly would mark half epochs
    for place, words in enumerate(CURVES.values()):
        n, values = str(place + 1) * bool(place), training.history[:, place]
        on = {"type": "scatter", "xaxis": f"x{n}", "yaxis": f"y{n}"}
        on["hovertemplate"] = f"epoch %{{x}}<br>{words}: %{{y:.3~g}}<extra></extra>"
        traces += [
            on | {"mode": "lines", "x": epochs, "y": values, "line": {"color": style.colour(0)}},
            on | {"mode": "markers", "x": [kept + 1], "y": values[[kept]], "marker": {"color": style.INK, "size": 9}},
        ]
        across = [0.36 * place, 0.36 * place + 0.28]
        layout[f"xaxis{n}"] = style.axis(domain=across, anchor=f"y{n}", title=style.title("epoch"), **whole)
        layout[f"yaxis{n}"] = style.axis(anchor=f"x{n}", title=style.title(words), rangemode="tozero")
    guide = (
        f"An epoch is one pass of training. The dot marks epoch {kept + 1}, which did best on unseen rows, and whose "
        f"models and coefficients were kept. A falling divergence means that the {plural(data.noun)} become harder "
        "to tell apart by their shared features."
    )

    def table() -> pd.DataFrame:
        return pd.DataFrame({"epoch": epochs, **dict(zip(CURVES, training.history.T, strict=True))})

    return Chart("How did the network's training go?", guide, {"data": traces, "layout": layout}, table)


def shared_features(data: StudyData, task: int) -> Chart:
    """Among many tasks, only `task` and its largest donors have a colour."""
    training = require_training(data)
    names, coloured = np.array(training.tasks, object), list(range(len(training.tasks)))
    if len(names) > MOST_COLOURED:
        own = training.tasks.index(data.tasks[task]) if data.tasks[task] in training.tasks else 0
        shares = training.coefficients[own]
        donors = [other for other in np.argsort(-shares).tolist() if other != own and shares[other] >= LEAST_SHARE]
        coloured = [own, *donors[:DONORS_COLOURED]]
    owners, rows = np.nonzero(~np.isnan(training.map[..., 0]))
    x, y = training.map[owners, rows].T

    def dots(name: str, chosen: np.ndarray, shade: str, size: int) -> Spec:
        spots = {"x": x[chosen], "y": y[chosen], "hovertext": [style.text(one, 30) for one in names[owners[chosen]]]}
        return {"type": "scatter", "mode": "markers", "name": name, "hoverinfo": "text", **spots} | {
            "marker": {"color": shade, "size": size, "opacity": 0.85}
        }

    rest = ~np.isin(owners, coloured)
    traces = [dots("all others", rest, style.GREY, 5)] * bool(rest.any()) + [
        dots(
            style.text(f"{data.noun} {names[owner]}" if names[owner].isdigit() else names[owner], 30),
            owners == owner,
            style.colour(place),
            8,
        )
        for place, owner in enumerate(coloured)
    ]
    bare = {"showticklabels": False, "showgrid": False}
    layout = style.layout(
        400, (36, 12, 12, 12), xaxis=style.axis(**bare), yaxis=style.axis(**bare), **style.legend_on_top()
    )
    guide = (
        f"Each point is one row, placed by t-SNE from the features that all {plural(data.noun)} share in the "
        "network. Where colours mix, it sees the rows alike. Directions, and gaps between islands, mean nothing."
    ) + f" The first colour is '{names[coloured[0]]}', and the others are its largest donors." * bool(rest.any())
    figure, columns = {"data": traces, "layout": layout}, {"task": names[owners], "x": x, "y": y}
    return Chart("Do the rows mix in the network's shared features?", guide, figure, lambda: pd.DataFrame(columns))
