"""A curve in words."""

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import rounded
from mtsim_core.cohort.tasks import Feature
from mtsim_core.measure import Curve

NEGLIGIBLE = 0.05
"""A change under this share of the larger curve's is not worth a number."""
TURN = 0.3


def contrast(feature: Feature, one: Curve, other: Curve) -> tuple[str, str, str] | None:
    """Where both curves have data, and what each does there: ('Over day 10 to 170', 'rises by 12', 'falls by 3')."""
    if not (one.estimable and other.estimable):
        return None
    if feature.levels is None:
        low, high = max(one.edges[0], other.edges[0]), min(one.edges[-1], other.edges[-1])
        if low >= high:
            return None
        x = np.unique(np.clip(np.append(one.edges, other.edges), low, high))
        where = f"Over {feature.name} {feature.reading(low)} to {feature.reading(high)}"
    else:
        shared = np.intersect1d(one.edges, other.edges)
        if len(shared) < 2:
            return None
        gap = np.interp(shared, one.edges, one.effect) - np.interp(shared, other.edges, other.effect)
        x = shared[np.sort(np.argsort(gap, kind="stable")[[0, -1]])]
        where = f"From {feature.name} {feature.reading(x[0])} to {feature.reading(x[1])}"
    first, second = (np.interp(x, curve.edges, curve.effect) for curve in (one, other))
    least = NEGLIGIBLE * max(np.ptp(first), np.ptp(second))
    return where, course(first, least), course(second, least)


def course(effect: Floats, least: float) -> str:
    """
    >>> course(np.array([0, 5, 12.0]), 1), course(np.array([0, 5, -2.0]), 1), course(np.array([0, 0.5]), 1)
    ('rises by 12', 'rises by 5 and then falls by 7', 'hardly changes')
    """
    if np.ptp(effect) <= least:
        return "hardly changes"
    ends = effect[[0, -1]]
    above, below = effect.max() - ends.max(), ends.min() - effect.min()
    if max(above, below) <= max(least, TURN * np.ptp(effect)):
        return _leg(ends[1] - ends[0])
    turn = effect.max() if above > below else effect.min()
    return f"{_leg(turn - ends[0])} and then {_leg(ends[1] - turn)}"


def _leg(change: float) -> str:
    return f"{'rises' if change > 0 else 'falls'} by {rounded(abs(change), 2)}"
