"""An outcome's times beside the visits': whether they have one unit and one zero, and who joined late."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core._utils.wording import listing, rounded
from mtsim_core.errors import AmbiguousInputError, Choice, MtsimError
from mtsim_core.io.column_names import split_words
from mtsim_core.io.reshaping.visit_time import UNITS

DAYS_IN = {unit: days for unit, (_, days) in UNITS.items() if unit != "minutes"}
SHORT_NAMES = {"hrs": "hours", "ady": "days", "wks": "weeks", "yrs": "years"}
LEAST_REACH, LEAST_REACH_IN_ONE_UNIT = 0.25, 0.1
"""On one clock, somebody's last visit comes this share of the way to the end of their follow-up. Weeks for months
leave it at 0.23. The second holds where both columns are named after the same unit."""
MOST_SEEN_LATER = 0.25
"""The share of those with no event who may have visits well after their follow-up has ended"""
FEWEST_TO_JUDGE = 3
NEAR_ZERO = 0.05


@dataclass(frozen=True, eq=False)
class FollowUpTimes:
    """Arrays over the tasks that have both an outcome and a visit with a time."""

    names: Sequence[str]
    first: Floats
    last: Floats
    """The times of the first and the last visit"""
    ends: Floats
    events: Bools
    """Of any kind"""
    deaths: Bools

    @property
    def slack(self) -> float:
        """What rounding either column can account for."""
        units = [
            unit
            for unit in (1, 0.5, 0.1, 0.01)
            for times in (self.last, self.ends)
            if np.allclose(times / unit, np.round(times / unit), rtol=0, atol=1e-4)
        ]
        return max(units, default=0.001) * 1.001

    @property
    def seen_after_death(self) -> Bools:
        return self.deaths & (self.last > self.ends + self.slack)

    @property
    def ends_too_early(self) -> bool:
        """An event may rightly come before later visits, but the end of follow-up may not."""
        later = (self.last > self.ends + max(self.slack, 0.1 * np.median(self.last - self.first)))[~self.events]
        many = later.sum() >= FEWEST_TO_JUDGE and later.mean() > MOST_SEEN_LATER
        return bool(many or self.ends.max() < LEAST_REACH * np.median(self.last))

    def ends_too_late(self, least: float) -> bool:
        """An early event that is no death proves nothing, since in any unit it may come before the last visit."""
        reach = np.divide(self.last, self.ends, out=np.zeros(len(self.ends)), where=self.ends > 0)
        final = ~self.events | self.deaths
        signs = reach[final if final.sum() >= FEWEST_TO_JUDGE else slice(None)]
        return bool(signs.max() < least and (not self.events.any() or np.median(reach[self.events]) < least))

    def agrees(self, least: float = LEAST_REACH) -> bool:
        return not (self.seen_after_death.any() or self.ends_too_early or self.ends_too_late(least))


def unit_of(name: str) -> str | None:
    """
    >>> [unit_of(name) for name in ("month", "followUpDays", "ADY", "futime")]
    ['months', 'days', 'days', None]
    """
    units = {SHORT_NAMES.get(word, word.removesuffix("s") + "s") for word in split_words(name)} & set(DAYS_IN)
    return units.pop() if len(units) == 1 else None


def require_one_clock(follow_up: FollowUpTimes, name: str, clock: str, unit: str | None, *, vouched: bool) -> None:
    """`name` is the outcome's time, and `unit` that of the visits' `clock`. A user who gave a scale has `vouched`."""
    own = None if vouched else unit_of(name)
    dead, unlike = follow_up.seen_after_death, bool(own and unit and own != unit)
    least = LEAST_REACH_IN_ONE_UNIT if own and own == unit else LEAST_REACH
    if not dead.any() and (vouched or (not unlike and follow_up.agrees(least))):
        return
    if dead.any():
        who = listing((follow_up.names[task] for task in np.flatnonzero(dead).tolist()), 5)
        sign = f"There are visits after death for {who}"
    elif unlike:
        sign = f"One is named after {own}, and the other after {unit}"
    else:
        sign = (
            f"Follow-up ends at {rounded(float(np.median(follow_up.ends)))} at the median, and the last visit is at "
            f"{rounded(float(np.median(follow_up.last)))}"
        )
    cause = f"The outcome's time '{name}' does not agree with the visits' '{clock}'. {sign}."
    choices = [] if vouched else _other_units(follow_up, name, own if own != unit else None, unit)
    if not dead.any():
        choices.append(Choice("They have the same unit and the same zero", {"outcome_scale": 1}))
    remedy = "Both must count from the same zero, in one unit."
    if not choices:
        raise MtsimError(f"{cause} {remedy} Correct the table.")
    raise AmbiguousInputError(f"{cause} {remedy} Correct the table, or say how '{name}' is counted.", *choices)


def _other_units(follow_up: FollowUpTimes, name: str, own: str | None, unit: str | None) -> list[Choice]:
    """The conversions after which the two agree. Visits that start far from 0, such as ages, call for another zero."""
    if np.median(follow_up.first) > 0.75 * np.median(follow_up.last) and not (own and unit):
        return []
    usual = [each for each in DAYS_IN if each != "hours"]
    pairs = [(one, other) for one in ([own] if own else usual) for other in ([unit] if unit else usual) if one != other]
    choices = []
    for one, other in pairs:
        scale = float(f"{DAYS_IN[one] / DAYS_IN[other]:.6g}")
        scaled = replace(follow_up, ends=follow_up.ends * scale)
        if scaled.agrees() or (own and unit and not scaled.seen_after_death.any()):
            choices.append(Choice(f"'{name}' is in {one}, and the visits in {other}", {"outcome_scale": scale}))
    return choices


def entry_times(follow_up: FollowUpTimes) -> Floats | None:
    """Each task's first visit, if tasks are in the table only because they reached it without the event.

    Where they were watched from 0, as in a trial, about as many events precede the first visit as the event rate
    implies. Where they joined late, next to none do.
    """
    first, ends, events = follow_up.first, follow_up.ends, follow_up.events
    times = np.sort(ends[events])
    hazard = np.append(0, np.cumsum(1 / (len(ends) - np.sort(ends).searchsorted(times))))
    expected = hazard[times.searchsorted(np.minimum(first, ends), "right")].sum()
    if (events & (ends <= first)).sum() > expected / 2:
        return None
    # To join near 0, before anybody has left, is to have been there from the start.
    entries = np.where((first <= 0) | (first < min(ends.min(), NEAR_ZERO * np.median(ends))), 0.0, first)
    return entries if entries.any() else None
