"""Who has changed, in plain words."""

import numpy as np

from mtsim_core._utils.wording import capital, counted
from mtsim_core.analyses.periods.changes import find_period_changes
from mtsim_core.results.comparison import Comparison


def changed_sentence(comparison: Comparison) -> str:
    """Empty in a study without periods."""
    data = comparison.data
    if data.periods is None:
        return ""
    found, whose = find_period_changes(comparison), np.array(data.periods.whose)
    changed, tested = (len(set(whose[found.later[chosen]])) for chosen in (found.changed, ~np.isnan(found.p)))
    untold = len(set(whose)) - tested
    if not tested:
        return f"Too few visits in common to tell whether any {data.plain_noun} has changed between periods."
    if changed:
        verdict = f"{changed:,} of {counted(tested, data.plain_noun)} responded otherwise than in their period before."
    else:
        verdict = (
            f"No sign that any of {counted(tested, data.plain_noun)} responded otherwise than in their period before."
        )
    return verdict + f" For {untold:,} more, the rows cannot tell." * bool(untold)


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
            return f"The rows cannot tell whether {who} has changed."
        level = f" The level has {'risen' if found.level[pair] > 0 else 'fallen'}." * int(found.level_only[pair])
        return f"There is no sign that the response of {who} has changed.{level}"
    return ""
