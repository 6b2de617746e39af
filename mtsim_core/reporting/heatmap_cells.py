"""The heatmap's cells: one for each pair of tasks, or for each pair of blocks where those are too many."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import counted, rounded
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import Spec
from mtsim_core.study.comparison import Comparison

MOST_CELLS_A_SIDE = 300
BLOCK_FORMAT = ".1f"
"""Unlike that of the ticks, so that one axis can name both a task and the block around it."""


@dataclass(frozen=True)
class Side:
    """The places in sight along one axis, `step` of them to a cell."""

    places: range
    coarse: bool = False
    """While weights change, half as many cells will do. The browser's time goes into colouring them."""

    @property
    def step(self) -> int:
        return -(-len(self.places) // (MOST_CELLS_A_SIDE // (1 + self.coarse)))

    @property
    def ends(self) -> list[float]:
        return [self.places.start - 0.5, self.places.stop - 0.5]

    @property
    def first_centre(self) -> float:
        return self.places.start + (self.step - 1) / 2

    def aliases(self, names: list[str], noun: str) -> dict[str, str]:
        """What Plotly writes in place of a position."""
        aliases = {str(place): names[place] for place in self.places}
        for offset in range(0, len(self.places), self.step) if self.step > 1 else ():
            block = self.places[offset : offset + self.step]
            span = names[block[0]] if len(block) == 1 else f"{names[block[0]]} … {names[block[-1]]}"
            aliases[format(self.first_centre + offset, BLOCK_FORMAT)] = f"{span} ({counted(len(block), noun)})"
        return aliases

    def placing(self, axis: str) -> Spec:
        named = {f"{axis}hoverformat": BLOCK_FORMAT} if self.step > 1 else {}
        return {f"{axis}0": self.first_centre, f"d{axis}": self.step, **named}


def cells(comparison: Comparison, order: Ints, rows: Side, columns: Side, top: float, *, quick: bool) -> list[Spec]:
    """`top` is where the colour bar ends. `quick` cells have no hover, since the pointer is then on a slider."""
    sample = comparison.sample
    references, others = sample.at(order[rows.places]), sample.at(order[columns.places])
    compared = sample.comparable[references][:, others]
    distances = sample.distances[references].take(others, axis=1)
    blocked = rows.step > 1 or columns.step > 1
    z = block_means(distances, compared, rows, columns) if blocked else np.where(compared, distances, np.nan)
    own_row, own_column = np.nonzero(references[:, None] == others)
    # A task's distance to itself is no part of a block's mean, but shows where the block has nothing else.
    own = own_row // rows.step, own_column // columns.step
    z[own] = np.nan_to_num(z[own])

    frame = {"type": "heatmap", **columns.placing("x"), **rows.placing("y"), "hoverongaps": False}
    pair = f"{charts.text(comparison.data.noun, 30)} <b>%{{y}}</b> to <b>%{{x}}</b>"
    pair = "from <b>%{y}</b><br>to <b>%{x}</b>" if blocked else pair
    shades = frame | {"z": z.astype(np.float32), **_colours(comparison, top)}
    if quick:
        shades["hoverinfo"] = "skip"
    elif blocked:
        shades["hovertemplate"] = f"{pair}<br>mean distance %{{z:.3~g}}<extra></extra>"
    else:
        features = np.array([*(charts.text(name, 30) for name in comparison.data.feature_names), "none"], object)
        shades["text"] = features[sample.top_features(references, others)]
        shades["customdata"] = comparison.percent_farther(z).astype(np.uint8)
        shades["hovertemplate"] = (
            f"{pair}<br>distance %{{z:.3~g}}; %{{customdata}}% of pairs are farther apart<br>"
            "largest part: %{text}<extra></extra>"
        )
    gaps = np.isnan(z)
    if not gaps.any():
        return [shades]
    coverage = 0 if blocked else sample.coverage[references].take(others, axis=1)
    why = "too little shared data to compare" + " (%{z:.0%})" * (sample.pairs.exact_overlap and not blocked)
    if comparison.data.certainty:
        why = "not compared: one has a single visit, came later, or lacks the weighted features"
    elif comparison.data.too_few.any():
        why = "too few visits to tell, or too little shared data"
    apart = frame | {"z": np.where(gaps, coverage, np.nan).astype(np.float32), "opacity": 0, "showscale": False}
    apart["hovertemplate"] = f"{pair}<br>{why}<extra></extra>"
    return [shades, *[apart] * (not quick), _hatching(rows, columns)]


def block_means(distances: Floats, compared: np.ndarray, rows: Side, columns: Side) -> Floats:
    def sums(values: np.ndarray) -> Floats:
        across = np.add.reduceat(values, np.arange(0, values.shape[1], columns.step), axis=1, dtype=float)
        return np.add.reduceat(across, np.arange(0, len(values), rows.step))

    counts = sums(compared)
    return np.divide(
        sums(np.where(compared, distances, 0)), counts, out=np.full(counts.shape, np.nan), where=counts > 0
    )


def _palest(comparison: Comparison) -> float:
    return comparison.distance_at(0.98) or 1.0


def colour_words(comparison: Comparison) -> str:
    clipped = comparison.distance_at(1) > (palest := _palest(comparison))
    return "distance: darker is more alike" + f"<br>palest is {rounded(palest, 2)} or more" * bool(clipped)


def _colours(comparison: Comparison, top: float) -> Spec:
    palest, bar = _palest(comparison), {"thickness": 12, "outlinewidth": 0, "nticks": 6, "ticklabeloverflow": "allow"}
    return {
        # No expected distance is near 0, so the darkest colours would go unused.
        "zmin": least if comparison.data.certainty and (least := comparison.distance_at(0)) < palest else 0,
        # One far task must not use up the whole scale.
        "zmax": palest,
        "colorscale": charts.scale(charts.NEAR_TO_FAR),
        "colorbar": bar | {"len": top, "y": 0, "yanchor": "bottom", "x": 1, "ypad": 6, **charts.PLAIN_NUMBERS},
    }


def _hatching(rows: Side, columns: Side) -> Spec:
    (left, right), (low, high) = columns.ends, rows.ends
    return {
        "type": "scatter",
        "mode": "none",
        "x": [left, right, right, left],
        "y": [low, low, high, high],
        "fill": "toself",
        "fillpattern": {"shape": "/", "size": 5, "solidity": 0.25, "fgcolor": charts.MUTED, "bgcolor": "white"},
        "zorder": -1,
        "hoverinfo": "skip",
    }
