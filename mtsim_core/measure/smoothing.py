"""Roughness-penalised cubic splines through ALE curves (section 4.3.2)."""

import numpy as np
from scipy.interpolate import make_smoothing_spline

from mtsim_core._utils.arrays import Floats
from mtsim_core.measure.curves import Curves

PENALTY = 1e-4
"""With x in standard deviations and weights that sum to 1. It is fixed because an ALE curve's errors accumulate, and
cross-validation, which takes them to be independent, would keep them all as signal."""
FEWEST_POINTS = 5
LEAST_GAP = 1e-3
"""Edges that are closer, in standard deviations, would leave the spline's equations too ill-conditioned to solve."""


def smoothed(curves: Curves, categorical: list[bool], effect: Floats | None = None) -> Floats:
    """The effect of `curves` (tasks, features, points), or another `effect` (..., tasks, features, points) on them."""
    result = np.array(curves.effect if effect is None else effect)
    numeric = ~np.array(categorical)
    for task, feature in zip(*np.nonzero(numeric & (curves.lengths >= FEWEST_POINTS)), strict=True):
        result[..., task, feature, :] = smoothed_curve(curves[task, feature], result[..., task, feature, :])
    return result


def smoothed_curve(curve: Curves, effect: Floats) -> Floats:
    """`effect` (..., points) on the edges of one numeric `curve`. Its mean over the rows stays as it is."""
    result, length = np.array(effect), int(curve.lengths)
    if length < FEWEST_POINTS:
        return result
    edges, share, raw = curve.edges[:length], curve.share[:length], effect[..., :length].reshape(-1, length)
    weights = (share + np.append(share[1:], 0)) / 2  # a bin's rows count for both of its edges
    deviation = np.sqrt(weights @ (edges - weights @ edges) ** 2)
    x = np.append(0, np.cumsum(np.maximum(np.diff(edges) / deviation, LEAST_GAP)))
    fitted = make_smoothing_spline(x, raw.T, weights, PENALTY)(x).T
    fitted += ((raw - fitted) @ share)[:, None]
    result[..., :length] = fitted.reshape(*effect.shape[:-1], length)
    return result
