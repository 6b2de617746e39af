"""Which model belongs to which task, going by names. Doubt is reported, never settled by a guess."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

Words = tuple[str, ...]


def _words(name: str) -> Words:
    """'v2' and '1a' stay whole, so that neither is taken for a task's number."""
    return tuple(re.findall(r"(?<![a-z])v\d+|\d+[^\W\d_]*|[^\W\d_]+", name.lower()))


def _unpadded(words: Words) -> Words:
    return tuple(re.sub(r"^0+(?=\d)", "", word) for word in words)


def tasks_named(names: Mapping[str, str], tasks: Sequence[str]) -> dict[str, list[str]]:
    """For each model's label, the tasks that its name fits best: one, several (doubt) or none.

    >>> tasks_named({"a": "model-014", "b": "patient_1_v2"}, ["1", "2", "14"])
    {'a': ['14'], 'b': ['1']}
    """
    by_words = defaultdict(list)
    for task in tasks:
        by_words[_unpadded(_words(task))].append(task)
    fits = {label: _fits(name, by_words) for label, name in names.items()}
    # A number that every file carries, such as a year, tells none of them apart.
    everywhere = set.intersection(*(set(found) for found in fits.values())) if len(fits) > 1 else set()
    best = {}
    for label, found in fits.items():
        telling = {task: fit for task, fit in found.items() if task not in everywhere} or found
        best[label] = (
            [names[label]] if names[label] in tasks else [t for t in telling if telling[t] == max(telling.values())]
        )
    return best


def _fits(name: str, by_words: Mapping[Words, list[str]]) -> dict[str, tuple[int, bool]]:
    """Tasks whose words stand together in `name`. More words fit better, and so do the same leading zeros."""
    words = _words(name)
    found: dict[str, tuple[int, bool]] = {}
    for start in range(len(words)):
        for stop in range(start + 1, len(words) + 1):
            stretch = words[start:stop]
            rivals = by_words.get(_unpadded(stretch), [])
            exact = [task for task in rivals if _words(task) == stretch]
            for task in rivals:
                found[task] = max(found.get(task, (0, False)), (len(stretch), task in exact or not exact))
    return found
