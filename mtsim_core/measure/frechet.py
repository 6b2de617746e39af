"""The weighted discrete Fréchet distance (Algorithm 1), for one pair or for many."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from joblib import cpu_count
from numpy.typing import ArrayLike

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.errors import MtsimError
from mtsim_core.settings import Aggregate, Settings

FEWEST_PAIRS_FOR_THREADS = 4000
STRIP = 16


@dataclass(frozen=True)
class Polylines:
    """Curves as they are compared. `effect` is (n, points), NaN past each curve's end.

    `x` and `share` have the same shape, or shape (points,) where all curves share a grid.
    """

    x: Floats
    effect: Floats
    share: Floats
    spans: Ints | None = None
    """(n, 2), on a shared grid: each curve's first knot with data, and the one after its last. None is all knots."""

    def __len__(self) -> int:
        return len(self.effect)

    def __getitem__(self, rows: slice | Ints) -> "Polylines":
        if self.x.ndim == 1:
            return Polylines(self.x, self.effect[rows], self.share, None if self.spans is None else self.spans[rows])
        return Polylines(self.x[rows], self.effect[rows], self.share[rows])

    def extents(self) -> tuple[Ints, Floats]:
        """The spans, and the running totals of share times effect."""
        sums = np.zeros((len(self), len(self.x) + 1))
        np.cumsum(self.effect * self.share, axis=1, out=sums[:, 1:])
        return np.tile([0, len(self.x)], (len(self), 1)) if self.spans is None else self.spans, sums

    def packed(self) -> tuple[Floats, Ints]:
        """An (n, 3, points) array with harmless padding, and each curve's length."""
        points = np.stack(np.broadcast_arrays(self.x, self.effect, self.share), axis=1)
        return np.nan_to_num(points, nan=1.0), np.count_nonzero(~np.isnan(self.effect), axis=1)


def frechet(
    a: ArrayLike,
    b: ArrayLike,
    shares_a: ArrayLike | None = None,
    shares_b: ArrayLike | None = None,
    *,
    aggregate: Aggregate = "sum",
) -> float:
    """Compute the weighted discrete Fréchet distance between two curves.

    Parameters
    ----------
    a, b : array_like
        Points, of shape (n, 2) and (m, 2).
    shares_a, shares_b : array_like, optional
        A share for each point. A coupled pair of points then weighs the larger share over the smaller.
    aggregate : {"sum", "max"}, default "sum"
        Add up the costs along the coupling, or take the largest, which gives the classic distance.

    Returns
    -------
    float

    Examples
    --------
    >>> frechet([[0, 0], [1, 0]], [[0, 1], [1, 2]])
    3.0
    """
    if (shares_a is None) != (shares_b is None):
        raise MtsimError("Give both shares_a and shares_b, or neither.")
    settings = Settings(pair_weight="ratio", aggregate=aggregate)
    return float(all_pairs(_polyline(a, shares_a, "a"), settings, _polyline(b, shares_b, "b"))[0, 0])


def _polyline(points: ArrayLike, shares: ArrayLike | None, name: str) -> Polylines:
    try:
        curve = np.asarray(points, float)
        share = np.ones(curve.shape[:1]) if shares is None else np.asarray(shares, float)
    except (TypeError, ValueError) as error:
        raise MtsimError(f"{name} and shares_{name} must be arrays of numbers: {error}") from None
    if curve.ndim != 2 or curve.shape[1] != 2 or not len(curve) or not np.isfinite(curve).all():
        raise MtsimError(f"{name} must be finite points of shape (n, 2); it has shape {curve.shape}.")
    if share.shape != (len(curve),) or not (np.isfinite(share) & (share > 0)).all():
        raise MtsimError(f"shares_{name} must hold one number above 0 for each of the {len(curve)} points of {name}.")
    return Polylines(curve[None, :, 0], curve[None, :, 1], share[None])


def pair_weights(first: Floats, second: Floats, rule: str | None) -> Floats:
    a, b = first[:, None], second[None, :]
    return np.maximum(a, b) / np.minimum(a, b) if rule == "ratio" else (a + b) / 2


def all_pairs(curves: Polylines, settings: Settings, others: Polylines | None = None) -> Floats:
    """Distances of shape (curves, others); with no `others`, among the curves, each pair once."""
    from mtsim_core.measure import _frechet_kernels

    columns = curves if others is None else others
    result = np.empty((len(curves), len(columns)))
    summed = settings.aggregate == "sum"
    shared = curves.x.ndim == columns.x.ndim == 1 and np.array_equal(curves.x, columns.x)
    if shared:
        effects = np.array(curves.effect, order="C")
        gaps = np.subtract.outer(curves.x, curves.x) ** 2
        weights = pair_weights(curves.share, columns.share, settings.pair_weight)
        terms = np.append(0, curves.share.cumsum()), gaps, weights, _least_through(weights * np.sqrt(gaps), summed)
        (spans, sums), (other_spans, other_sums) = curves.extents(), columns.extents()
    else:
        points, lengths = curves.packed()

    def meet(rows: slice, places: slice) -> None:
        block = columns[places]
        out = np.empty((rows.stop - rows.start, len(block)))
        if shared:
            extents = spans[rows], other_spans[places], sums[rows], other_sums[places]
            _frechet_kernels.on_shared_grid(effects[rows], block.effect.T.copy(), *extents, *terms, summed, out)
        else:
            lane_points, lane_lengths = block.packed()
            lane_points = lane_points.transpose(1, 2, 0).copy()
            ratio = settings.pair_weight == "ratio"
            _frechet_kernels.on_own_points(points[rows], lengths[rows], lane_points, lane_lengths, ratio, summed, out)
        result[rows, places] = out
        if others is None:
            result[places, rows] = out.T

    def fill(start: int) -> None:
        stop = min(start + _frechet_kernels.LANES, len(columns))
        if others is not None:
            meet(slice(0, len(curves)), slice(start, stop))
            return
        # A block against itself holds each pair twice, so each strip of it meets only itself and those after it.
        for first in range(start, stop, STRIP):
            meet(slice(0 if first == start else first, min(first + STRIP, stop)), slice(first, stop))

    starts = range(0, len(columns), _frechet_kernels.LANES)[::-1]  # the longest blocks first
    if result.size < 2 * FEWEST_PAIRS_FOR_THREADS:
        for start in starts:
            fill(start)
    else:
        with ThreadPoolExecutor(cpu_count()) as threads:
            list(threads.map(fill, starts))
    return result


def _least_through(costs: Floats, summed: bool) -> Floats:
    """For each cell, the least cost of a whole coupling that passes through it."""
    from mtsim_core.measure._frechet_kernels import least_costs

    before, after = least_costs(costs, summed), least_costs(costs[::-1, ::-1].copy(), summed)[::-1, ::-1]
    return before + after - costs if summed else np.maximum(before, after)


def coupling(pair: Polylines, settings: Settings) -> Ints:
    """The best coupling of two curves, as rows of (point of the first, point of the second)."""
    points, (first_length, second_length) = pair.packed()
    (x, u, first_share), (y, v, second_share) = points[0, :, :first_length], points[1, :, :second_length]
    cost = pair_weights(first_share, second_share, settings.pair_weight) * np.hypot(x[:, None] - y, u[:, None] - v)
    combine = np.add if settings.aggregate == "sum" else np.maximum
    total = np.full((first_length + 1, second_length + 1), np.inf)
    total[0, 0] = 0
    for i, j in np.ndindex(cost.shape):
        total[i + 1, j + 1] = combine(cost[i, j], min(total[i, j], total[i, j + 1], total[i + 1, j]))
    path = [(first_length, second_length)]
    while path[-1] != (1, 1):
        i, j = path[-1]
        path.append(min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=total.__getitem__))
    return np.array(path[::-1]) - 1
