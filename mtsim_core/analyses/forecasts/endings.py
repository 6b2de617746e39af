"""Who can have no next visit, by what the table says beside the scores, whether or not it is named as the outcome."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count, takewhile

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core._utils.arrays import Bools
from mtsim_core.analyses.forecasts.records import MOST_SLIPS, Records
from mtsim_core.cohort.encoding import class_key
from mtsim_core.cohort.event_coding import (
    CENSORING,
    DEATH,
    FILLERS,
    LIFE,
    NEGATIONS,
    NO,
    UNKNOWN,
    YES,
    names_censoring,
    says_no_event,
)
from mtsim_core.cohort.outcomes import EVENT
from mtsim_core.io.column_names import UNRECORDED, plain_name, split_words

OF_OTHERS = re.compile(
    r"\b(mother|father|parent|parental|spouse|spousal|husband|wife|partner|sibling|brother|sister|relative|family|"
    r"friend|child|children|donor|fetal|cell death|history|fear|thought|wish|risk|predicted|expected)s?\b"
)
"""Beside these words, a death or a life is somebody else's or only thought of"""
CIRCUMSTANCES = re.compile(
    r"has|was|still|subject|participant|vital|ind(icator)?|binary|observed|confirmed|during|with(in)?|before|by|at|"
    r"in|of|end|last|final|study|follow|up|followup|fu|os|hospital|icu|discharged?|(day|week|month|year|yr)s?|[dmy]"
)
"""Words of a name that say when or where, and leave its question as it is"""
FILLED_AT_DEATH = re.compile(
    r"(date|age|year|days?|cause)(of|at|to)?(death|died)|(death|died|deceased)(date|dt|age|year|days?|cause)|dthdtc?|dod"
)
NOT_FILLED = re.compile(rf"{UNRECORDED}|\W*|n\W?a\.?|-?9+(\.0)?|.*\b(0000|1899|1900|2999|9999)\b.*")
"""The living may have a dash, a code such as -99, or a date in a year that stands for none"""
STATUS = {"status", "event", "outcome", "failure", "failed", "final", "patient", "os", *CENSORING}
"""Without 'vital': cancer registries write a vital status of 1 for the living, and other tables for the dead"""
SURELY_DEAD = {"dead", "died", "death"}
OF_THE_END = {"vital", "survival", "discharge", "disposition", "outcome", "reason", "visit", *DEATH, *LIFE}
"""A graft is 'Deceased' too, and an insurance 'Expired', so those values need such a name"""
VITAL = {"vital", "survival", *DEATH, *LIFE} - {"living"}
INITIALS = {"d", "a", "l", "c", "u"}
"""Of dead, alive, living or lost, censored and unknown"""
TRANSPLANT = {"transplant", "transplanted", "transplantation"}
MOST_WORDS, MOST_CODES, MOST_CATEGORIES, LONGEST_CODE = 5, 10, 100, 2


def find_endings(records: Records, known: tuple[str, ...] = ()) -> tuple[str, ...]:
    """What each task's record ends with, or ''. A few placed tasks show too little, and go by the `known` endings."""
    endings = np.full(len(records.data.tasks), "", object)
    deaths = list(_deaths(records, known))
    deaths += _filled_at_death(records, known, flagged=bool(deaths))
    for name, dead in reversed(deaths):
        endings[dead] = _death(name)
    dead, before = endings != "", set(known)
    for name in records.names:
        if not known:
            for value, members in _closing_events(records, name, dead):
                endings[members & (endings == "")] = _event(name, value)
        elif any(f"('{name}' is " in each for each in before):
            own = records.final(name).map(partial(_event, name))
            endings = np.where((endings == "") & own.isin(before), own, endings)
    return tuple(endings)


def _is_vital_status(name: str) -> bool:
    """Whether the name is only about being dead or alive, whichever way round.

    >>> [_is_vital_status(name) for name in ("vital_status", "alive_or_dead", "survival", "vital_signs", "status")]
    [True, True, True, False, False]
    """
    words = set(split_words(name)) - FILLERS - {"state", "final", "last"}
    return bool(words) and words <= VITAL


def _is_about_death(name: str) -> bool:
    return _is_vital_status(name) or _asks_if_dead(name)


def find_unread_code(records: Records, endings: tuple[str, ...]) -> str:
    """A column whose codes may stand for a death but do not say which, or ''. None counts once deaths are known."""
    timed = outcome.name if (outcome := records.data.outcome) and outcome.kind == "event" else ""
    if _is_about_death(timed) or set(map(_death, records.names)) & set(endings):
        return ""
    return next((name for name in records.names if name != timed and _is_unread(records, name, any(endings))), "")


def _is_unread(records: Records, name: str, any_ended: bool) -> bool:
    vital, words = _is_about_death(name), set(split_words(name))
    if not (vital or (words and words <= STATUS and records.ends and not any_ended)):
        return False
    values = records.final(name)
    found = set(values) - {""}
    # A column that changes at most visits holds something else, such as their labels.
    if len(found) > MOST_CODES or records.table[name].groupby(records.owner).nunique().median() > 2:
        return False
    if vital:
        plain = INITIALS | (YES | NO | {"9"} if _asks_if_dead(name) else set())
        return not all(_key(value) in plain or (len(value) > LONGEST_CODE and _is_no_death(value)) for value in found)
    if len(found) < 2 or _events(name, found) or max(len(_key(value)) for value in found) > LONGEST_CODE:
        return False
    # An event that visits follow is no death.
    members = [(values == value).to_numpy() for value in found]
    return any(all(records.nobody_is_seen_after(own, clock) for own in members) for clock in _clocks(records, name))


def _is_no_death(value: str) -> bool:
    return says_no_event(value) or bool(_words(value) & LIFE or UNKNOWN.fullmatch(" ".join(split_words(value))))


def _death(name: str) -> str:
    return f"a death (see '{name}')"


def _event(name: str, value: str) -> str:
    return f"an event after which nobody has a visit ('{name}' is {value})"


def _words(text: str) -> set[str]:
    words = split_words(text)
    return set() if OF_OTHERS.search(" ".join(words)) else set(words)


def _key(value: str) -> str:
    return class_key(value).lower()


def _saying_dead(name: str, found: tuple[str, ...], *, known: bool) -> set[str]:
    """`known` says that the column showed deaths in the cohort in which these few rows are placed."""
    own, words = _words(name), {value: _words(value) for value in found}
    of_the_end = own & OF_THE_END or own <= STATUS | {"state"} or any("alive" in each for each in words.values())
    meaning = (DEATH if of_the_end or known else SURELY_DEAD) | ({"d"} if _is_vital_status(name) else set())
    return {
        value
        for value, each in words.items()
        if each & meaning and len(each) <= MOST_WORDS and not (each & LIFE or says_no_event(value))
    }


def _asks_if_dead(name: str) -> bool:
    """Or if alive.

    >>> [_asks_if_dead(name) for name in ("alive_at_5y", "liver_death", "death_anxiety", "cancer_survivor")]
    [True, True, False, False]
    """
    words = [word for word in split_words(name) if not (word in FILLERS | NEGATIONS or CIRCUMSTANCES.fullmatch(word))]
    if not (words and _words(name)):
        return False
    of_a_kind = (words[0] == "died" or words[-1] in ("death", "mortality")) and not set(words) & (LIFE | CENSORING)
    return of_a_kind or set(words) <= DEATH | {"dthfl"} or set(words) <= LIFE - {"living"}


def _answering_dead(name: str, found: tuple[str, ...], *, whole: bool) -> set[str]:
    """Of 1 and 2, either may be the yes. A 1 alone is one only if these are the `whole` of the codes."""
    codes, plain = {_key(value) for value in found}, _words(name) - FILLERS <= DEATH
    if len(codes) > (MOST_CODES if plain else 3):  # a yes, a no and an unknown
        return set()
    if names_censoring(name):
        return {value for value in found if _key(value) in NO}
    numbers = set(filter(str.isdigit, codes))
    if numbers and not (codes & NO or (whole and numbers == {"1"})):
        return set()
    # Kinds of death are numbered on from 1, where a 9 stands for unknown.
    kinds = set(takewhile(codes.__contains__, map(str, count(1)))) if plain else set()
    return {value for value in found if _key(value) in YES | kinds}


def _is_category(column: pd.Series) -> bool:
    """Free text may speak of anybody's death."""
    text = types.infer_dtype(column.dropna()) in ("string", "categorical")
    return text and column.nunique() <= MOST_CATEGORIES


def _deaths(records: Records, known: tuple[str, ...]) -> Iterator[tuple[str, Bools]]:
    """A value such as 'Dead', or the answer to a name such as 'died' or 'alive'."""
    for name in records.names:
        column, words, asks = records.table[name], _words(name), _asks_if_dead(name)
        if not (asks or ((words or not split_words(name)) and (name in records.labels or _is_category(column)))):
            continue
        found, codes = records.texts(name)
        meaning = _saying_dead(name, found, known=_death(name) in known)
        if asks:
            # A few placed rows may lack the codes by which the cohort's were read.
            implied = ("0", "1") if _death(name) in known else ()
            meaning |= _answering_dead(name, (*found, *implied), whole=not known) & set(found)
        if not meaning:
            continue
        dead = records.final(name).isin(meaning).to_numpy()
        ever = np.unique(records.owner[np.isin(codes, [found.index(value) for value in meaning])])
        # What comes and goes, such as the deaths on a ward, is not the task's own.
        if dead.sum() >= (1 - MOST_SLIPS) * (ever >= 0).sum() - 1:
            yield name, dead


def _filled_at_death(records: Records, known: tuple[str, ...], *, flagged: bool) -> Iterator[tuple[str, Bools]]:
    """What everybody has may be the end of follow-up, of the living too, or in a 'dod' the date of a diagnosis.

    Where deaths are `flagged` already, a date or a cause may add those that came later, such as after a discharge.
    """
    for name in filter(lambda name: FILLED_AT_DEATH.fullmatch(plain_name(name)), records.names):
        filled = np.array(
            [not (NOT_FILLED.fullmatch(each.lower()) or says_no_event(each)) for each in records.final(name)]
        )
        numeric = types.is_numeric_dtype(records.table[name])
        of_some = _death(name) in known if known else filled.mean() < 0.9
        doubtful = flagged or numeric or plain_name(name) == "dod"
        if not doubtful or (of_some and not (flagged and numeric)):
            yield name, filled


def _closing_events(records: Records, name: str, dead: Bools) -> Iterator[tuple[str, Bools]]:
    """A code does not say what happened. A transplant shows in that visits stop, and dementia in that they go on."""
    data, words, outcome = records.data, set(split_words(name)), records.data.outcome
    named = outcome if outcome and outcome.kind == "event" and name == outcome.name else None
    if not (named or (words and (words <= STATUS or words <= TRANSPLANT))):
        return
    values, clocks = records.final(name), [data.columns.outcome_time] if named else _clocks(records, name)
    if len(found := set(values) - {""}) > MOST_CODES:
        return
    events = set(values[named.values >= EVENT]) if named else _events(name, found)
    # A status has the dead among its events. A transplant is no start of the record if it rules death out.
    if not named and values[dead].isin(events if words <= TRANSPLANT else found - events).any():
        return
    if words <= TRANSPLANT and not (named or dead.any()):
        return
    fatal = named and _is_about_death(name)
    for value in sorted(events):
        members = (values == value).to_numpy()
        seen = [not records.nobody_is_seen_after(members, each) for each in clocks if each in records.ends]
        if fatal or not all(seen) or (not seen and dead.any() and TRANSPLANT & {*words, *split_words(value)}):
            yield value, members


def _clocks(records: Records, name: str) -> list[str]:
    """An 'event' goes by its 'event_year', whatever other times of follow-up there are."""
    return [each for each in records.ends if set(split_words(name)) & set(split_words(each))] or list(records.ends)


def _events(name: str, found: set[str]) -> set[str]:
    """None unless some value says that there was no event. Of 1 and 2, either may."""
    if all(_key(value).isdigit() or _key(value) in YES | NO for value in found):
        noes = {value for value in found if _key(value) in NO}
        return noes if names_censoring(name) or not noes else found - noes
    none = set(filter(says_no_event, found))
    # Beside 'non-smoker', 'no change' or 'completed', the other values are no events.
    if not any(_words(value) & {"event", *LIFE, *CENSORING} for value in none):
        return set()
    return {value for value in found - none if not LIFE & set(split_words(value))}
