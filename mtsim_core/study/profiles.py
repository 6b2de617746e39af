"""What sets each group apart, in its features and in its attributes."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from mtsim_core.arrays import Bools, Floats, Ints
from mtsim_core.measure import normalised
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.memo import remembered
from mtsim_core.tables import Attribute
from mtsim_core.wording import label, percent, rounded

SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False)
class Profile:
    number: int
    members: Ints
    features: Floats
    """Each feature's share of how much farther the others are from the members than the members from each other"""
    attributes: tuple[str, ...]
    """In words, the attributes that differ from the rest by more than chance would give"""


@remembered
def profiles_of(comparison: Comparison, count: int, linkage: str) -> list[Profile]:
    record, groups = comparison.record, comparison.grouping(linkage).groups(count)
    members = groups[:, None] == np.arange(1, count + 1)
    excess = np.array([_excess(layer, members) for layer in record.distances]).T
    # Every attribute is tried on every group, so each test must be that much stricter (Bonferroni).
    threshold = SIGNIFICANCE / max(len(record.attributes) * (count if count > 2 else 1), 1)
    profiles = []
    for number, inside in enumerate(members.T):
        places = np.flatnonzero(inside)
        tested = sorted(_difference(name, values, inside) for name, values in record.attributes.items())
        profiles.append(
            Profile(
                number + 1,
                places,
                normalised(np.maximum(excess[number], 0) * comparison.importances.mean(axis=0)),
                tuple(words for chance, words in tested if chance < threshold),
            )
        )
    return profiles


def _excess(layer: Floats, members: Bools) -> Floats:
    """For each group, the mean distance from its members to the others, less that among its members."""
    weights, sizes = members.astype(float), members.sum(axis=0)
    totals, counts = weights.T @ layer @ weights, np.outer(sizes, sizes) - np.diag(sizes)
    if np.isnan(totals).any():
        known = ~np.isnan(layer)
        np.fill_diagonal(known, False)
        totals, counts = (weights.T @ values @ weights for values in (np.where(known, layer, 0), known))
    else:
        totals -= np.diag(layer.diagonal() @ weights)
    among = totals.diagonal() / np.maximum(counts.diagonal(), 1)
    return (totals.sum(axis=1) - totals.diagonal()) / np.maximum(counts.sum(axis=1) - counts.diagonal(), 1) - among


def _difference(name: str, values: Attribute, inside: Bools) -> tuple[float, str]:
    """The chance of such a difference between the members and the rest, and the difference in words."""
    own, rest = (
        [value for value, member in zip(values, inside, strict=True) if value is not None and member == side]
        for side in (True, False)
    )
    levels = sorted({label(value) for value in own + rest})
    if len(own) < 2 or not rest or len(levels) < 2:
        return 1.0, ""
    if len(levels) > 2 and not any(isinstance(value, str) for value in own + rest):
        medians = (rounded(float(np.median(np.array(side, float)))) for side in (own, rest))
        return float(stats.mannwhitneyu(own, rest).pvalue), "{}: median {}, against {}".format(name, *medians)
    hits, others = (np.array([[label(value) for value in side].count(each) for each in levels]) for side in (own, rest))
    chances = len(levels) * stats.hypergeom.sf(hits - 1, len(own) + len(rest), hits + others, len(own))
    best = chances.argmin()
    shares = f"{percent(hits[best] / len(own))}, against {percent(others[best] / len(rest))}"
    return float(chances[best]), f"{name} is {levels[best]} for {shares}"
