"""Checks that need the rows, and so are made while a study runs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core._utils.wording import counted, listing
from mtsim_core.check import Check
from mtsim_core.cohort.tasks import Feature, Task

NEAR_DUPLICATE = 0.995
MOST_ROWS_CORRELATED = 20_000
MOST_PAIRS_NAMED = 10


def row_checks(tasks: Sequence[Task], features: Sequence[Feature]) -> list[Check]:
    return [*_near_duplicates(tasks, features), *_blanks(tasks, features)]


def _near_duplicates(tasks: Sequence[Task], features: Sequence[Feature]) -> list[Check]:
    """Correlated within tasks, since that is all that a task's model sees."""
    stride = 1 + sum(len(task.values) for task in tasks) // MOST_ROWS_CORRELATED
    parts = [task.values[::stride] for task in tasks]
    by_task = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    rows = pd.DataFrame(np.concatenate(parts))
    rows -= rows.groupby(by_task).transform("min")  # first, so that a constant leaves no rounding error behind
    rows -= rows.groupby(by_task).transform("mean")
    values, known = rows.fillna(0.0).to_numpy(), rows.notna().to_numpy(float)
    squares = (values**2).T @ known
    norms = np.sqrt(squares * squares.T)
    enough = (norms > 0) & (known.T @ known >= 10)
    correlation = np.divide(values.T @ values, norms, out=np.zeros(norms.shape), where=enough)
    pairs = [
        (features[one].name, features[other].name)
        for one, other in zip(*np.nonzero(np.triu(np.abs(correlation) >= NEAR_DUPLICATE, 1)), strict=True)
    ]
    if not pairs:
        return []
    named = "; ".join(listing(pair) for pair in pairs[:MOST_PAIRS_NAMED])
    more = f"; and {counted(len(pairs) - MOST_PAIRS_NAMED, 'more pair')}" if len(pairs) > MOST_PAIRS_NAMED else ""
    return [
        check_catalogue.NEAR_DUPLICATE_FEATURES(
            f"Some features are near copies of each other: {named}{more}. A model credits either one by chance, so "
            "their curves can differ for no reason.",
            features=(tuple(dict.fromkeys(name for pair in pairs for name in pair))),
        )
    ]


def _blanks(tasks: Sequence[Task], features: Sequence[Feature]) -> list[Check]:
    """A task that lacks a feature altogether has no curve for rows to leave, and is not counted."""
    blanks = np.array([np.isnan(task.values).sum(axis=0) % len(task.values) for task in tasks])
    counts = {feature.name: int(count) for feature, count in zip(features, blanks.sum(axis=0), strict=True) if count}
    if not counts:
        return []
    each = listing((f"{counted(count, 'row')} for '{name}'" for name, count in counts.items()), 30, quote=False)
    message = f"Rows where a feature is blank are left out of that feature's curves only: {each}."
    names = tuple(task.name for task, row in zip(tasks, blanks, strict=True) if row.any())
    return [check_catalogue.BLANKS(message, tasks=names, features=(tuple(counts)))]
