"""Attributes that go with where tasks have data, such as the age at entry, or an arm that was followed for longer.

On a bent course, such tasks' own curves have other slopes though the attribute does nothing.
"""

import numpy as np

from mtsim_core.analyses.attributes.coding import FEWEST_UNITS, Coded, Units
from mtsim_core.analyses.attributes.permutation import permutation_p
from mtsim_core.study.result import StudyData

LEAST_GAP, SIGNIFICANCE = 0.1, 0.01
"""Two levels' mean ends lie this share of the usual range apart, and by more than chance."""


def uneven_features(data: StudyData, units: Units, coded: Coded) -> list[int]:
    """Those whose ranges go with the attribute. The mixed model has none, since its curves span the cohort's range."""
    places = () if data.partially_pooled else range(len(data.model_features))
    return [place for place in places if goes_with_range(data, units, coded, place)]


def goes_with_range(data: StudyData, units: Units, coded: Coded, feature: int) -> bool:
    ranges = units.means(data.ranges[units.tasks, feature])[coded.units]
    known = ~np.isnan(ranges).any(axis=1)
    if data.features[feature].categorical or known.sum() < FEWEST_UNITS:
        return False
    ends, members = ranges[known], coded.members[known]
    gap = np.ptp([ends[members == level].mean(axis=0) for level in np.unique(members)], axis=0).max()
    wide = gap > LEAST_GAP * np.diff(ends).mean()
    return wide and permutation_p(coded.x[known], ends - ends.mean(axis=0), data.settings.seed) < SIGNIFICANCE
