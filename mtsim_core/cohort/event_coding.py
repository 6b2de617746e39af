"""Which value of an outcome is the event, which is none, and which is a competing event."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import label, listing
from mtsim_core.cohort.encoding import class_key, encode_target
from mtsim_core.errors import AmbiguousInputError, Choice, MtsimError
from mtsim_core.io.column_names import UNRECORDED, split_words
from mtsim_core.io.metadata import TableMetadata
from mtsim_core.options import Columns

MOST_VALUES = 10
YES, NO = {"1", "yes", "y", "t", "checked"}, {"0", "no", "n", "f", "unchecked"}
DEATH = {"dead", "died", "death", "deceased", "expired", "mortality"}
LIFE = {"alive", "living", "survived", "survivor", "survives"}
EVENT = {"event", "failure", "failed", *DEATH}
CENSORING = {"cnsr", "censored"}
"""In a column of this name 0 is the event. ADaM gives each reason for censoring a positive number."""
EITHER_WAY = {"cens", "censor", "censoring", "surv", "survival"}
"""Published data sets write 1 for the event under these names, and others write 0."""
NEGATIONS = {"no", "not", "non", "without", "free"}
LOST = {"lost", "ltfu", "withdrew", "withdrawn"}
NO_EVENT = {"censored", "censor", "ongoing", "completed", "none", *LOST}
"""With LIFE and NEGATIONS, the words of a value that says that follow-up ended with no event"""
UNKNOWN = re.compile(f"{UNRECORDED}|not sure")
FILLERS = {"is", "status", "flag", "event", "all", "any", "cause", "overall", "patient", "yn", "or"}


@dataclass(frozen=True)
class Coding:
    """Values as the table writes them. Any other leaves the outcome unknown."""

    events: tuple[str, ...]
    censored: tuple[str, ...]
    competing: tuple[str, ...] = ()


def outcome_values(column: pd.Series) -> tuple[str, ...]:
    return encode_values(column)[0]


def encode_values(column: pd.Series) -> tuple[tuple[str, ...], Floats]:
    """The distinct values as text or by their labels, and each row's place among them. 'Unknown' is a blank."""
    target, values = encode_target(column)
    value_labels = TableMetadata.on(column).value_labels.get(str(column.name), [])
    texts: dict[float, str] = dict(enumerate(target.classes) if target.classes else value_labels)
    unknown = [code for code, text in texts.items() if UNKNOWN.fullmatch(" ".join(split_words(text)))]
    known = ~np.isnan(values) & ~np.isin(values, unknown)
    distinct = np.unique(values[known])
    found = tuple(texts.get(each) or label(each) for each in distinct.tolist())
    return found, np.where(known, distinct.searchsorted(values), np.nan)


def find_coding(columns: Columns, found: Sequence[str], numeric: bool, metadata: TableMetadata) -> Coding | None:
    """None for an outcome that is a measurement. Stops where the values can be read in several ways."""
    name, timed = str(columns.outcome), columns.outcome_time is not None
    keys, words = {_key(value) for value in found}, set(split_words(name))
    labels = {label(code): text for code, text in metadata.value_labels.get(name, ()) if text in found}
    variable_label = metadata.labels.get(name, "")
    numeric = numeric and not (labels and len(found) <= 2)
    reasons = bool(words & CENSORING) and "0" in keys and all(key.isdigit() for key in keys)
    coded = len(found) <= MOST_VALUES and (reasons or bool(words and words - FILLERS <= DEATH | LIFE | CENSORING))
    if numeric and not (timed or columns.event or keys <= YES | NO or coded):
        return None
    if len(found) > MOST_VALUES:
        raise MtsimError(
            f"The outcome '{name}' holds {len(found):,} different values, which is too many for an event. "
            "Choose the column that says whether the event came."
        )
    events, censored = (_named(name, given, found, labels) for given in (columns.event, columns.no_event))
    if both := set(events) & set(censored):
        raise MtsimError(f"{listing(sorted(both))} in '{name}' cannot stand both for the event and for none.")
    if not events and not censored and (keys <= YES | NO or reasons):
        return _by_name(name, found, variable_label)
    if "cnsr" in words and "0" in labels and len(found) > 2 and not censored and set(events) <= {labels["0"]}:
        return Coding((labels["0"],), tuple(value for value in found if value != labels["0"]))
    rest = [value for value in found if value not in events]
    if not censored and keys & YES and keys & NO and not any(key.isdigit() for key in keys - YES - NO):
        # Beside 'Lost to follow-up', a yes or a no still answers the question that the name asks.
        answers = [value for value in found if _key(value) in YES | NO]
        noes = answers if set(events) & set(answers) else _by_name(name, answers, variable_label).censored
        censored = tuple(value for value in rest if (value in noes if value in answers else says_no_event(value)))
    if not censored:
        needs_no_other = events and (len(rest) < 2 or not timed or (reasons and "0" in events))
        censored = tuple(rest if needs_no_other else filter(says_no_event, rest))
        if not events and len(censored) == len(found) > 1:  # completed or withdrawn
            censored = ()
    rest = [value for value in rest if value not in censored]
    if not events and censored and len(rest) < 2:
        events, rest = tuple(rest) or ("yes",), []
    elif not events and len(rest) == 2 and not censored:
        # With no time, either value describes the groups as well as the other, and the pages say which is taken.
        named = [value for value in rest if EVENT & set(split_words(value))] or ([] if timed else rest[1:])
        if len(named) == 1:
            events, censored, rest = tuple(named), tuple(value for value in rest if value not in named), []
    if events and (censored or not rest):
        if timed:
            return Coding(events, censored, tuple(rest))
        # With no time, nothing says how long somebody who was lost stayed without the event.
        followed = tuple(value for value in (*censored, *rest) if not LOST & set(split_words(value)))
        return Coding(events, followed if followed and columns.no_event is None else (*censored, *rest))
    raise _ambiguous(name, found, events, censored, timed)


def is_death(name: str, coding: Coding) -> bool:
    """Whether the event is surely death, and no composite such as death or relapse."""
    words = set(split_words(name)) - FILLERS
    values = [set(split_words(value)) for value in coding.events]
    return bool(words and words <= DEATH | LIFE) or all(each and each <= DEATH for each in values)


def names_censoring(name: str) -> bool:
    """Whether a yes in this column says that the event did not come.

    >>> [names_censoring(name) for name in ("CNSR", "is_alive", "relapse_free", "not_censored", "died")]
    [True, True, True, False, False]
    """
    words = split_words(name)
    negated = "not" in words or words[:1] in (["no"], ["without"]) or words[-1:] == ["free"]
    negated |= "non" in words and not _names_a_kind(set(words))
    return "cnsr" in words or bool((CENSORING | LIFE) & set(words)) != negated


def _names_a_kind(words: set[str]) -> bool:
    """Whether 'non' picks a kind of event, as in non-cardiac death and non-fatal stroke."""
    return "fatal" in words or bool(words & DEATH and words - DEATH - FILLERS - NEGATIONS)


def _key(value: str) -> str:
    return class_key(value).strip().lower()


def says_no_event(value: str) -> bool:
    words = set(split_words(value))
    if words & {"with", "fatal"} or (words & DEATH and words - DEATH - NEGATIONS):  # alive with disease; non-CV death
        return False
    return _key(value) in NO or bool(words & (NO_EVENT | LIFE)) != bool(words & NEGATIONS) or words >= {"alive", "no"}


def _named(name: str, given: str | None, found: Sequence[str], labels: dict[str, str]) -> tuple[str, ...]:
    """One value, or several with commas between. A code stands for its label."""
    if given is None:
        return ()
    keys = {_key(value) for value in found}
    wanted = (
        {_key(given)} if _key(given) in keys else {_key(labels.get(part.strip(), part)) for part in given.split(",")}
    )
    if not wanted <= keys:
        raise MtsimError(f"The outcome '{name}' has no value '{given}'. It holds {listing(found, MOST_VALUES)}.")
    return tuple(value for value in found if _key(value) in wanted)


def _by_name(name: str, found: Sequence[str], variable_label: str) -> Coding:
    """A yes or a no answers the question that the column's name asks."""
    noes = tuple(value for value in found if _key(value) in NO)
    yeses = tuple(value for value in found if value not in noes)
    words, described = set(split_words(name)), set(split_words(variable_label))
    if words & (CENSORING | LIFE):
        doubtful = bool(words & (EVENT - FILLERS)) and "cnsr" not in words
    else:
        hinted = words & EITHER_WAY or (not words & EVENT and described & (CENSORING | LIFE | {"censor"}))
        doubtful = bool(hinted) and not (words & {"surv", "survival"} and words & {"status", *EVENT})
        doubtful |= "vital" in words and not words & DEATH  # cancer registries write 1 for the living
        # Non-union is an event and non-progression is none; a 1 for disease-free status is written for either.
        doubtful |= "non" in words and not _names_a_kind(words)
        doubtful |= "free" in words and not words & EITHER_WAY and split_words(name)[-1] not in {"free", *EVENT}
    if doubtful and noes and yeses:
        raise AmbiguousInputError(
            f"A column named '{name}' can mark those who had the event, or those who did not. Which is the event?",
            *(Choice(f"{listing(each)} is the event", {"event": ",".join(each)}) for each in (yeses, noes)),
        )
    numbers = all(value.isdigit() for value in found)
    if names_censoring(name):
        return Coding(noes or ("0" if numbers else "no",), yeses)
    return Coding(yeses or ("1" if numbers else "yes",), noes)


def _ambiguous(
    name: str, found: Sequence[str], events: tuple[str, ...], censored: tuple[str, ...], timed: bool
) -> MtsimError:
    rest = [value for value in found if value not in (*events, *censored)]
    if events:
        question = "Which value stands for no event? Any other is a competing event."
        choices = [Choice(f"'{value}' is no event", {"no_event": value}) for value in rest]
    elif timed and not censored and len(rest) == 3:
        question = "Which value is the event, and which is none? The third is a competing event."
        choices = [
            Choice(f"'{event}' is the event, and '{none}' is none", {"event": event, "no_event": none})
            for event, none in permutations(rest, 2)
        ]
    else:
        question = "Which value is the event?" + " Any other event competes with it." * bool(censored and timed)
        choices = [Choice(f"'{value}' is the event", {"event": value}) for value in rest]
        if censored and not any("," in value for value in rest):
            choices.append(Choice(f"Any of {listing(rest, MOST_VALUES)} is", {"event": ",".join(rest)}))
    return AmbiguousInputError(f"The outcome '{name}' holds {listing(found, MOST_VALUES)}. {question}", *choices)
