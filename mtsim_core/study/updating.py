"""What a new study takes over from an earlier one, and how the two are set side by side."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from mtsim_core.errors import MtsimError
from mtsim_core.settings import PRESETS, Settings
from mtsim_core.study.changes import Changes, Move, Swap
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.record import Record
from mtsim_core.study.weights import Weights
from mtsim_core.tables import Columns
from mtsim_core.tables.cohort import FeatureSource


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """How to run a study again, and each task's place in it."""

    title: str
    columns: Columns
    settings: Settings
    groups: dict[str, int]
    neighbours: dict[str, str | None]
    from_images: bool = False


def columns_of(record: Record) -> Columns:
    """With the features spelled out, so that a column that is new in a later table stays out."""
    features = record.columns.features if has_features_from(record, "latent") else record.feature_names
    return replace(record.columns, features=features, exclude=())


def has_features_from(record: Record, source: FeatureSource) -> bool:
    return any(feature.source == source for feature in record.features)


def require_images(record: Record, images: object, remedy: str) -> None:
    """Without them, a study like this one would quietly be of the table's labels, and not of predicted concepts."""
    if images is None and has_features_from(record, "concept"):
        raise MtsimError(f"'{record.title}' was made from images, which a study file does not hold. {remedy}")


def settings_of(record: Record) -> Settings:
    """What merely follows the preset is left open again, so that another preset takes effect."""
    settings = record.settings
    implied = [name for name, value in PRESETS[settings.preset].items() if getattr(settings, name) == value]
    return replace(settings, **dict.fromkeys(implied), target_class=record.target.chosen)  # type: ignore[arg-type]


def has_given_models(record: Record) -> bool:
    return any(summary.origin != "fitted" for summary in record.summaries)


def other_model(record: Record) -> str | None:
    """The kind of model to run the study again with; None where the models are the user's own."""
    return None if has_given_models(record) else "forest" if record.pooled else "pooled"


def with_weights(record: Record, weights: Weights, weight_sets: dict[str, Weights]) -> Record:
    """The weights were set for an earlier run, so they may name features that are gone."""

    def known(chosen: Weights) -> Weights:
        return replace(chosen, values={k: v for k, v in chosen.values.items() if k in record.feature_names})

    opening = known(weights)
    if np.isnan(record.losses).any():
        opening = replace(opening, adjust_for_loss=False)
    if not opening.applied(record.importances, record.feature_names).any():
        opening = Weights()
    return replace(record, weights=opening, weight_sets={name: known(each) for name, each in weight_sets.items()})


def snapshot_of(record: Record) -> Snapshot:
    comparison = Comparison(record, record.weights)
    neighbours = [None if nearest < 0 else record.tasks[nearest] for nearest in comparison.neighbours]
    return Snapshot(
        title=record.title,
        columns=columns_of(record),
        settings=settings_of(record),
        groups=dict(zip(record.tasks, comparison.grouping("ward").groups().tolist(), strict=True)),
        neighbours=dict(zip(record.tasks, neighbours, strict=True)),
        from_images=has_features_from(record, "concept"),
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
