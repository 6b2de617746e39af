"""Each task's group and neighbour in a study, and how two studies differ in those."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from mtsim_core.analyses.changes.updating import has_features_from, inherited_columns, inherited_settings
from mtsim_core.analyses.groups.number_of_groups import group_tasks
from mtsim_core.columns import Columns
from mtsim_core.results.changes import Changes, Move, Swap
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData
from mtsim_core.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """How to run a study again, and each task's place in it."""

    title: str
    columns: Columns
    settings: Settings
    groups: dict[str, int]
    neighbours: dict[str, str | None]
    from_images: bool = False


def take_snapshot(data: StudyData) -> Snapshot:
    comparison = Comparison(data, data.weights)
    neighbours = [None if nearest < 0 else data.tasks[nearest] for nearest in comparison.neighbours]
    return Snapshot(
        title=data.title,
        columns=inherited_columns(data),
        settings=inherited_settings(data),
        groups=dict(zip(data.tasks, group_tasks(comparison, "ward").groups().tolist(), strict=True)),
        neighbours=dict(zip(data.tasks, neighbours, strict=True)),
        from_images=has_features_from(data, "concept"),
    )


def changes_between(old: Snapshot, new: Snapshot) -> Changes:
    stayed = [task for task in new.groups if task in old.groups]
    before, after = max(old.groups.values()), max(new.groups.values())
    return Changes(
        since=old.title,
        joined=tuple(task for task in new.groups if task not in old.groups),
        left=tuple(task for task in old.groups if task not in new.groups),
        groups_before=before,
        groups_after=after,
        moves=_moves(old.groups, new.groups, stayed) if min(before, after) > 1 else (),
        swaps=tuple(
            Swap(task, old.neighbours[task], new.neighbours[task])
            for task in stayed
            if old.neighbours[task] != new.neighbours[task]
        ),
        same_method=_method(old) == _method(new),
    )


def _method(snapshot: Snapshot) -> tuple[Columns, Settings]:
    columns = snapshot.columns
    return replace(columns, features=tuple(sorted(columns.features or ()))), snapshot.settings


def _moves(old: dict[str, int], new: dict[str, int], stayed: list[str]) -> tuple[Move, ...]:
    """Groups are numbered along each study's own tree, so they are paired up to keep the most members together."""
    shared = np.zeros((max(old.values()) + 1, max(new.values()) + 1), int)
    for task in stayed:
        shared[old[task], new[task]] += 1
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    successor = {int(one): int(other) for one, other in pairs if shared[one, other]}
    moves = (Move(task, successor.get(old[task]), new[task]) for task in stayed)
    return tuple(move for move in moves if move.before != move.after)
