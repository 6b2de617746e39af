"""What either method finds of one attribute and one feature."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Floats


@dataclass(frozen=True, eq=False)
class Shift:
    """The mean curve at each of `Coded.rows`, at real scores.

    The first axis of `curves` and `sides` has the estimate, and then independent errors of one standard deviation.
    """

    curves: Floats
    """(1 + sources, rows, knots)"""
    sides: Floats
    """(1 + sources, pairs, 2): the slope, or the level, of both rows of each of `Coded.pairs`"""
    degrees: float
    p: float
    explained: float
    stretches: tuple[int, Floats] | None = None
    """A feature, and (pairs, 2) its values between which each pair was compared; NaN where that is the whole range"""


def slopes(curves: Floats, knots: Floats, weights: Floats) -> Floats:
    """Of weighted least-squares lines along the last axis; NaN where only one knot has any weight."""
    with np.errstate(invalid="ignore", divide="ignore"):
        offsets = knots - (weights * knots).sum(axis=-1, keepdims=True) / weights.sum(axis=-1, keepdims=True)
        found = (weights * offsets * curves).sum(axis=-1) / (weights * offsets**2).sum(axis=-1)
    return np.where((weights > 0).sum(axis=-1) > 1, found, np.nan)
