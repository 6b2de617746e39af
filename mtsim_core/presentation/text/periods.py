"""Who has changed, in plain words."""

import numpy as np

from mtsim_core._utils.wording import capital, counted, listing
from mtsim_core.analyses.periods.changes import find_period_changes
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData


def changed_sentence(comparison: Comparison) -> str:
    """Empty in a study without periods."""
    data = comparison.data
    if data.periods is None:
        return ""
    found, whose = find_period_changes(comparison), np.array(data.periods.whose)
    changed, tested = (len(set(whose[found.later[chosen]])) for chosen in (found.changed, ~np.isnan(found.p)))
    untold, caveat = len(set(whose)) - tested, _wandering(data)
    if not tested:
        whether = f"whether any {data.plain_noun} has changed between periods."
        return f"The rows cannot tell {whether}{caveat}" if caveat else f"Too few visits in common to tell {whether}"
    if changed:
        verdict = f"{changed:,} of {counted(tested, data.plain_noun)} responded otherwise than in their period before."
    else:
        verdict = (
            f"No sign that any of {counted(tested, data.plain_noun)} responded otherwise than in their period before."
        )
    return verdict + f" For {untold:,} more, the rows cannot tell." * bool(untold) + caveat


def _wandering(data: StudyData) -> str:
    if not (clocks := data.period_tests and data.period_tests.wandering):
        return ""
    return f" Scores wander from visit to visit, so the level and the course along {listing(clocks)} are not tested."


def pair_change_sentence(comparison: Comparison, task: int, other: int) -> str:
    """Empty unless the two are consecutive periods of one task."""
    data = comparison.data
    if data.periods is None:
        return ""
    found = find_period_changes(comparison)
    for pair in np.flatnonzero(np.isin(found.earlier, (task, other)) & np.isin(found.later, (task, other))):
        who = f"this {data.plain_noun}"
        if found.changed[pair]:
            where = f"most clearly on '{data.feature_names[found.feature[pair]]}'"
            where = where if found.feature_is_clear[pair] else "but on which feature is unclear"
            return f"{capital(who)} has changed, {where}."
        if np.isnan(found.p[pair]):
            return f"The rows cannot tell whether {who} has changed.{_wandering(data)}"
        level = f" The level has {'risen' if found.level[pair] > 0 else 'fallen'}." * int(found.level_only[pair])
        return f"There is no sign that the response of {who} has changed.{level}{_wandering(data)}"
    return ""
