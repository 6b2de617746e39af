"""Rows that are copies of each other, as after a faulty join. A model that has seen one knows the other's target."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import counted, listing
from mtsim_core.check import Check
from mtsim_core.cohort.tasks import Task

TIMES_CHANCE, BEYOND_CHANCE = 2, 3


def with_copies_in_blocks(tasks: Sequence[Task]) -> tuple[list[Task], list[Check]]:
    """Features with few values give equal rows by chance, so copies count only if a shuffled target has far fewer."""
    if any(task.y is None for task in tasks):
        return list(tasks), []
    random, numbers, by_chance = np.random.default_rng(0), [], 0
    for task in tasks:
        features, target = _hashes(task.values), _hashes(np.asarray(task.y)[:, None])
        numbers.append(pd.factorize(features * np.uint64(31) + target)[0])
        if _copies(numbers[-1]):
            by_chance += _copies(pd.factorize(features * np.uint64(31) + random.permutation(target))[0])
    copies = list(map(_copies, numbers))
    if sum(copies) < TIMES_CHANCE * by_chance + BEYOND_CHANCE * np.sqrt(by_chance) or not sum(copies):
        return list(tasks), []
    names = tuple(task.name for task, count in zip(tasks, copies, strict=True) if count)
    message = (
        f"{counted(sum(copies), 'row')} of {sum(map(len, numbers)):,} repeat{'s' * (sum(copies) == 1)} another in the "
        f"task, the target and every feature. They belong to {listing(names)}."
    )
    blocked = [
        replace(task, blocks=number if task.blocks is None else task.blocks, has_copies=True) if count else task
        for task, number, count in zip(tasks, numbers, copies, strict=True)
    ]
    return blocked, [check_catalogue.DUPLICATE_ROWS(message, tasks=names)]


def _hashes(values: np.ndarray) -> np.ndarray:
    total = np.zeros(len(values), np.uint64)
    for column in values.T:
        total = total * np.uint64(1_000_003) + pd.util.hash_array(column + 0.0)
    return total


def _copies(numbers: Ints) -> int:
    return len(numbers) - 1 - int(numbers.max(initial=-1))
