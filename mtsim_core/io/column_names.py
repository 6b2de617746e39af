"""What a column's name says about it."""

import re

TASK_WORDS = {"task", "subject", "patient", "participant", "station", "site", "school", "hospital", "dataset", "centre"}


def split_words(name: object) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def names_ids(name: object) -> bool:
    """
    >>> [names_ids(name) for name in ("subject#", "wardID", "patient no", "days_in_hospital")]
    [True, True, True, False]
    """
    words = split_words(name)
    return words[-1:] == ["id"] or (len(rest := set(words) - {"no", "number", "code"}) == 1 and rest <= TASK_WORDS)
