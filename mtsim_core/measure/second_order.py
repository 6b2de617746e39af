"""Second-order accumulated local effects (Apley and Zhu, 2020), on knots that all tasks share."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.measure.ale import FEWEST_ROWS_AFTER_BLANKS, Predict
from mtsim_core.measure.curves import Curves

MOST_ROWS = 4000


@dataclass(frozen=True)
class Interaction:
    """Two features, and the knots of each. A cell holds the rows that lie nearest to one pair of knots."""

    features: tuple[int, int]
    knots: tuple[tuple[float, ...], tuple[float, ...]]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.knots[0]), len(self.knots[1])

    def cells(self, values: Floats) -> Floats:
        """Each row's cell as a number, counted row by row through the grid; NaN where a feature is blank."""
        columns = values[:, self.features].T
        one, other = (
            np.searchsorted(np.add(knots[1:], knots[:-1]) / 2, column)
            for knots, column in zip(self.knots, columns, strict=True)
        )
        return np.where(np.isnan(columns).any(axis=0), np.nan, one * self.shape[1] + other)


def surface(predict: Predict, values: Floats, interaction: Interaction, counts: Ints | None = None) -> Curves:
    """What two features do together beyond their own curves, as a categorical curve over the cells that have rows.

    `counts` says how often a resample drew each row.
    """
    cells = interaction.cells(values)
    rows = np.flatnonzero(~np.isnan(cells))
    sizes = np.bincount(cells[rows].astype(np.intp), minlength=np.prod(interaction.shape)).reshape(interaction.shape)
    used = np.flatnonzero(sizes.any(axis=1)), np.flatnonzero(sizes.any(axis=0))
    if len(rows) < FEWEST_ROWS_AFTER_BLANKS or min(map(len, used)) < 2:
        return Curves(np.empty(0), np.empty(0), np.empty(0))
    knots = [np.take(own, places) for own, places in zip(interaction.knots, used, strict=True)]
    rows, shares = rows[:: 1 + len(rows) // MOST_ROWS], sizes[np.ix_(*used)] / sizes.sum()
    local = _local_effects(predict, values, rows, interaction.features, knots, counts)
    effect = np.pad(local.cumsum(axis=0).cumsum(axis=1), [(1, 0), (1, 0)])
    effect -= _main_effect(effect, shares)[:, None] + _main_effect(effect.T, shares.T)
    effect -= (effect * shares).sum()
    return Curves(np.flatnonzero(sizes).astype(float), effect[shares > 0], shares[shares > 0])


def _local_effects(
    predict: Predict, values: Floats, rows: Ints, features: tuple[int, int], knots: list[Floats], counts: Ints | None
) -> Floats:
    """The mean second difference in each rectangle between knots. One with no rows takes its nearest neighbour's."""
    one, other = (
        (own.searchsorted(values[rows, feature]) - 1).clip(0, len(own) - 2)
        for feature, own in zip(features, knots, strict=True)
    )
    corners = np.tile(values[rows], (2, 2, 1, 1))
    for up, right in np.ndindex(2, 2):
        corners[up, right][:, features] = np.column_stack([knots[0][one + up], knots[1][other + right]])
    at = predict(corners.reshape(-1, values.shape[1]), np.tile(rows, 4)).reshape(2, 2, -1)
    # A rectangle that a resample missed is measured on all its rows.
    weights = np.ones(len(rows)) if counts is None else counts[rows] + 1e-9
    totals, sizes = np.zeros((2, len(knots[0]) - 1, len(knots[1]) - 1))
    np.add.at(totals, (one, other), weights * (at[1, 1] - at[1, 0] - at[0, 1] + at[0, 0]))
    np.add.at(sizes, (one, other), weights)
    nearest = tuple(distance_transform_edt(sizes == 0, return_distances=False, return_indices=True))
    return totals[nearest] / sizes[nearest]


def _main_effect(effect: Floats, shares: Floats) -> Floats:
    """The first-order effect that a surface has along its first axis."""
    return np.append(0, np.average(np.diff(effect, axis=0), 1, shares[1:] + shares[:-1]).cumsum())
