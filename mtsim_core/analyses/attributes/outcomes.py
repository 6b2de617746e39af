"""Attributes that seem to be outcomes, such as death or the length of follow-up.

They are known only after the visits. That those who died got worse faster is true, but explains no difference.
"""

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats
from mtsim_core.analyses.attributes.coding import Coded, Units
from mtsim_core.analyses.rates.features import time_feature
from mtsim_core.cohort.event_coding import CENSORING, DEATH, EITHER_WAY, EVENT, FILLERS, LIFE, LOST
from mtsim_core.io.column_names import split_words
from mtsim_core.study.result import StudyData

WORDS = EVENT | LIFE | CENSORING | EITHER_WAY | LOST | {"dropout", "relapse", "vital"}
LEAST_CORRELATION, LEAST_Z = 0.7, 3
FEWEST_LETTERS = 3


def seeming_outcomes(data: StudyData, units: Units, attributes: list[Coded]) -> set[str]:
    """An arm may go with the length of follow-up too, so a category is known only by its words."""
    ends = {coded.name for coded in attributes if coded.step and _follows_the_last_visit(data, units, coded)}
    return ends | {coded.name for coded in attributes if _names_an_event(coded, {*ends, *data.columns.outcomes})}


def _names_an_event(coded: Coded, ends: set[str]) -> bool:
    """Beside an outcome or a time of follow-up, 'status' does too, and so does 'dem' beside 'agedem'."""
    words, levels = set(split_words(coded.name)), {level.lower() for level in coded.levels}
    if words & DEATH or levels & (DEATH | CENSORING) or (words - FILLERS <= WORDS and (words & WORDS or ends)):
        return True
    flag = set(coded.levels) == {"0", "1"} and len(coded.name) >= FEWEST_LETTERS
    return flag and any(coded.name.lower() in name.lower() for name in ends)


def _follows_the_last_visit(data: StudyData, units: Units, coded: Coded) -> bool:
    if (time := time_feature(data)) is None:
        return False
    first, last = units.means(data.ranges[units.tasks, time])[coded.units].T
    return follows_last_visit(first, last, coded.x[:, 0])


def follows_last_visit(first: Floats, last: Floats, values: Floats) -> bool:
    """By the rank correlation with the time of the last visit, given that of the first."""
    columns = np.column_stack([first, last, values])
    ranks = stats.rankdata(columns[~np.isnan(columns).any(axis=1)], axis=0)
    given = np.column_stack([np.ones(len(ranks)), ranks[:, 0]])
    last, own = (ranks[:, 1:] - given @ np.linalg.lstsq(given, ranks[:, 1:])[0]).T
    least = max(LEAST_CORRELATION, LEAST_Z / np.sqrt(max(len(ranks), 1)))
    return bool(last @ own > least * np.linalg.norm(last) * np.linalg.norm(own) + 1e-6)
