"""Would borrowing help? A task's held-out error alone, with everybody's rows, and with borrowed ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtsim_core.arrays import Floats, Ints
from mtsim_core.models import FittedModel
from mtsim_core.relations.coefficients import coefficients
from mtsim_core.relations.cross import errors_on, together
from mtsim_core.settings import Settings
from mtsim_core.tables import Schema, Task

MOST_ROWS_BORROWED = 600


@dataclass(frozen=True, eq=False)
class Folded:
    """A task's rows in random order, and the fold of each."""

    task: Task
    folds: Ints

    def first(self, rows: int) -> "Folded":
        return Folded(self.task.take(np.arange(min(rows, len(self.folds)))), self.folds[:rows])

    def without(self, fold: int) -> Task:
        return self.task.take(np.flatnonzero(self.folds != fold))

    def errors(self, model: FittedModel, fold: int) -> Floats:
        unseen = self.task.take(np.flatnonzero(self.folds == fold))
        return (model.predict_elsewhere(unseen) - np.asarray(unseen.y)) ** 2 if len(unseen.values) else np.empty(0)


def alone_and_borrowing(
    own: Folded, donors: Sequence[Folded], divergences: Floats, unit: float, schema: Schema, settings: Settings
) -> Floats:
    """(2, rows): squared errors. Each fold has its own coefficients, so that its targets do not choose its donors."""
    errors, folds = np.empty((2, len(own.folds))), np.unique(own.folds)
    alone = {fold: _fitted(own.without(fold), schema, settings) for fold in folds}
    for fold, model in alone.items():
        errors[:, own.folds == fold] = own.errors(model, fold)
    for fold, model in alone.items() if donors else ():
        # Where tasks share their rows, the held-out ones must not come back with a donor's targets.
        offered = [_apart_from(donor.task, own.task.values[own.folds == fold]) for donor in donors]
        losses = np.append(errors[0, own.folds != fold].mean(), errors_on(model, offered)) / unit
        shares = coefficients(losses[None], np.append(0, divergences)[None], settings.kappa1, settings.kappa2)[0]
        if shares[1:].any():
            errors[1, own.folds == fold] = own.errors(
                _borrowing(own.without(fold), offered, shares, schema, settings), fold
            )
    return errors


def pooled(
    everyone: Sequence[Folded], tested: Sequence[Folded], fold: int, schema: Schema, settings: Settings
) -> list[Floats]:
    """The squared errors of one model for all tasks, on this fold of each of the `tested`."""
    model = _fitted(together([task.without(fold) for task in everyone]), schema, settings)
    return [task.errors(model, fold) for task in tested]


def _apart_from(donor: Task, held_out: Floats) -> Task:
    """All its rows, if too few differ: then equal rows are merely a matter of few possible values."""
    known = {row.tobytes() for row in held_out}
    rows = np.flatnonzero([row.tobytes() not in known for row in donor.values])
    return donor.take(rows) if 2 * len(rows) > len(donor.values) else donor


def _borrowing(own: Task, donors: Sequence[Task], shares: Floats, schema: Schema, settings: Settings) -> FittedModel:
    """Each task's rows together weigh its coefficient, as in the paper's weighted loss."""
    wanted = np.ceil(MOST_ROWS_BORROWED * shares[1:] / shares[1:].sum()).astype(int)
    parts = [
        own,
        *(task.take(np.arange(min(rows, len(task.values)))) for task, rows in zip(donors, wanted, strict=True)),
    ]
    sizes = np.array([len(part.values) for part in parts])
    weights = np.repeat(shares / np.maximum(sizes, 1), sizes)
    return _fitted(together(parts), schema, settings, weights / weights.mean())


def _fitted(task: Task, schema: Schema, settings: Settings, weights: Floats | None = None) -> FittedModel:
    return FittedModel(replace(task, frame=None), schema, settings, np.arange(len(task.values)), weights=weights)


def evidence(own: Folded, errors: Floats) -> float:
    """The mean gain from borrowing, in standard errors. Rows of one block count as one."""
    units = np.arange(len(own.folds)) if own.task.blocks is None else own.task.blocks
    units = np.unique(units if units.min() < units.max() else np.arange(len(units)), return_inverse=True)[1]
    gains = np.bincount(units, errors[0] - errors[1])
    spread = gains.std(ddof=1) / np.sqrt(len(gains))
    return float(gains.mean() / spread) if spread else 0.0
