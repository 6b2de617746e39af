"""All of a study's checks, and the remedies that mtsim can apply itself."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import rounded
from mtsim_core.analyses.updates.derived_specs import can_apply
from mtsim_core.analyses.updates.snapshots import other_model
from mtsim_core.check_catalogue import (
    CHECKS,
    COLLINEAR_FEATURES,
    NEAR_DUPLICATE_FEATURES,
    NOT_ESTIMABLE,
    SECOND_TIME,
    Action,
    Check,
)
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.study.analysis import Analysis, analyses_of
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.joining import merged_checks
from mtsim_core.study.result import StudyData

MOST_OFFERED = 10
SAID_BETTER = (
    (COLLINEAR_FEATURES.code, NEAR_DUPLICATE_FEATURES.code, 0),
    (NOT_ESTIMABLE.code, SECOND_TIME.code, 0),
    (NEAR_DUPLICATE_FEATURES.code, SECOND_TIME.code, 1),
)
"""A check, the one that says it better, and how many of its features that one need not name, as the time itself"""


@memoize
def run_checks(comparison: Comparison) -> tuple[Check, ...]:
    """Those of every analysis, and those that came up while the study ran. Warnings come before notes."""
    found = [check for analysis in analyses_of(comparison.data) for check in _checks_of(analysis, comparison)]
    found += comparison.data.checks
    return tuple(sorted(_said_once(list(filter(None, found))), key=lambda check: check.level != "warning"))


def _said_once(checks: list[Check]) -> list[Check]:
    """Without a check whose features are all named by one of more use, which gives the cause or the pairs."""
    named = {check.code: set(check.features) for check in checks}

    def is_said(check: Check) -> bool:
        return any(
            code in named and len(set(check.features) - named[code]) <= others
            for own, code, others in SAID_BETTER
            if own == check.code
        )

    return [check for check in checks if not is_said(check)]


def _checks_of(analysis: Analysis, comparison: Comparison) -> Iterable[Check | None]:
    if not analysis.per_score:
        return analysis.checks(comparison)
    return checks_by_score(comparison, lambda own: analysis.checks(own) if analysis.has_findings(own.data) else ())


def checks_by_score(comparison: Comparison, find: Callable[[Comparison], Iterable[Check | None]]) -> Sequence[Check]:
    """What `find` finds in each score's own study."""
    parts = comparison.data.parts
    found = [list(filter(None, find(comparison.of_score(score)))) for score in range(len(parts))]
    return merged_checks(parts, found) if comparison.data.scores else found[0]


def offered_action(comparison: Comparison, check: Check) -> tuple[Action, str] | None:
    """The action and the words for its button; None where it cannot be taken in this study."""
    kind, data = CHECKS.get(check.code), comparison.data
    if kind is None or kind.action is None or kind.remedy not in ("", check.remedy):
        return None
    if kind.action != "switch_off" and not can_apply(kind.action, comparison):
        return None
    match kind.action:
        case "refit_weighted" if len(check.features) < len(data.features):
            return kind.action, "Refit with the weighted features alone"
        case "common_range":
            return kind.action, "Compare over that range"
        case "other_model" if model := other_model(data):
            return kind.action, f"Run again with the {MODEL_KINDS[model].noun}"
        case "add_interactions" if _can_add_interactions(data):
            return kind.action, "Compare on interactions too"
        case "first_window" if data.outcome and data.outcome.clock:
            return kind.action, f"Learn from {data.outcome.clock} up to {rounded(data.outcome.halfway, 6)}"
        case "switch_off" if np.count_nonzero(comparison.mean_weights) > 1:
            return kind.action, "Switch it off"
    return None


def _can_add_interactions(data: StudyData) -> bool:
    count = len(data.model_features)
    return len(data.interactions) < min(count * (count - 1) // 2, MOST_OFFERED)
