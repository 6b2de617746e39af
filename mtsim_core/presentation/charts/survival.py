"""Kaplan-Meier curves, with the numbers at risk beneath."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import plural, rounded
from mtsim_core.analyses.outcomes.by_group import require_outcome
from mtsim_core.analyses.outcomes.estimates import round_times, survival
from mtsim_core.presentation.charts import style
from mtsim_core.presentation.charts.chart import Chart, Spec
from mtsim_core.results.study_data import StudyData

PLOT_PIXELS, ROW_PIXELS, ABOVE_THE_ROWS = 240, 18, 62


def survival_curves(data: StudyData, question: str, sets: Mapping[str, Ints], shades: Sequence[str]) -> Chart:
    outcome = require_outcome(data)
    curves = {name: survival(outcome, tasks) for name, tasks in sets.items()}
    step, end = round_times(outcome)[0], max(curve.times[-1] for curve in curves.values())
    ticks = np.arange(0, end + step / 1e6, step * max(np.ceil(end / step / 8), 1))
    traces: list[Spec] = []
    notes = [
        _note("<b>At risk</b>", 0, ABOVE_THE_ROWS - ROW_PIXELS, style.MUTED, xref="paper", xshift=-16, xanchor="right")
    ]
    for row, ((name, curve), shade) in enumerate(zip(curves.items(), shades, strict=True)):
        share, below = curve.steps[:, :1], ABOVE_THE_ROWS + row * ROW_PIXELS
        low, high = np.where(np.isnan(curve.steps), share, curve.steps)[:, 1:].T.repeat(2, axis=1)[:, :-1]
        hover = f"{style.text(name)}<br>at %{{x}}: %{{y:.0%}}<extra></extra>"
        line = {"mode": "lines", "line": {"color": shade, "width": 2.5, "shape": "hv"}, "hovertemplate": hover}
        traces += [
            style.band(curve.times.repeat(2)[1:], low, high, style.faint(shade, 0.12)) | {"showlegend": False},
            {"x": curve.times, "y": share[:, 0].copy(), "name": style.text(name, 40), **line},
        ]
        notes.append(_note(style.text(name, 16), 0, below, shade, xref="paper", xshift=-16, xanchor="right"))
        notes += [_note(f"{curve.at_risk(tick):,}", tick, below, style.INK) for tick in ticks.tolist()]
    since = f" after {rounded(outcome.landmark, 6)}" if outcome.landmark is not None else ""
    bottom = ABOVE_THE_ROWS + (len(curves) + 1) * ROW_PIXELS
    layout = style.layout(
        PLOT_PIXELS + bottom + 34,
        (34, 24, bottom, 124),
        xaxis=style.axis(
            range=[0, end or 1],
            tickvals=ticks.tolist(),
            title=style.title(style.text(data.columns.outcome_time, 40) + since),
        ),
        yaxis=style.axis(
            range=[0, 1.02], tickformat=".0%", title=style.title(f"without '{style.text(outcome.name, 24)}'")
        ),
        annotations=notes,
        **style.legend_on_top(),
    )
    guide = (
        f"Each line is a Kaplan-Meier estimate of the share of {plural(data.plain_noun)} without the event, with "
        "its 95% interval as a band. The numbers beneath say how many were still followed. Where they are few, the "
        "line says little."
    )

    def table() -> pd.DataFrame:
        rows = [
            (name, time, curve.at_risk(time), *steps)
            for name, curve in curves.items()
            for time, steps in zip(curve.times, curve.steps, strict=True)
        ]
        return pd.DataFrame(rows, columns=["who", "time", "at_risk", "survival", "low", "high"])

    return Chart(question, guide, {"data": [{"type": "scatter", **trace} for trace in traces], "layout": layout}, table)


def _note(words: str, x: float, below: int, shade: str, **settings: object) -> Spec:
    place = {"x": x, "y": 0, "yref": "paper", "yshift": -below, "yanchor": "top"}
    return {"text": words, "showarrow": False, "font": {"color": shade, "size": 11}, **place, **settings}
