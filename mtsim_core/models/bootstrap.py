"""One task's model, fitted again to resamples of its rows."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.measure.ale import Bins, accumulate
from mtsim_core.measure.weighting import normalised
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.models.cross_validation import (
    Loss,
    blocks_among,
    held_out_basis,
    held_out_trials,
    labelled_rows,
    squared_error,
)
from mtsim_core.models.explanation import bin_task, with_surfaces
from mtsim_core.models.predictor import Predictor
from mtsim_core.settings import Settings


@dataclass(frozen=True, eq=False)
class Resampled:
    """With no `effect`, the model cannot be fitted again. Drawing rows for a fixed model would only flatter it."""

    effect: Floats | None = None
    """(resamples, features, points), on the edges of the task's own curves"""
    importances: Floats | None = None
    """(resamples, features), where the model has its own"""
    loss: Loss | None = None
    """Held out, for a given model"""
    seconds: float = 0
    """For one resample"""

    def validate(self, task: Task, schema: Schema, settings: Settings) -> None:
        """Raise ValueError for what a confined child must not send. Shapes are checked against the study later."""
        if self.effect is not None and (self.effect.ndim != 3 or np.isinf(self.effect).any()):
            raise ValueError("the resampled curves are not curves")
        if self.importances is not None and not ((self.importances >= 0) & (self.importances <= 1)).all():
            raise ValueError("the importances are not shares of the features")


def resample_model(model: Predictor, task: Task, schema: Schema, settings: Settings, *, count: int) -> Resampled:
    labelled = labelled_rows(task)
    if len(labelled) < FEWEST_ROWS:
        return Resampled()
    binned = bin_task(task, schema, settings)
    random = random_for(task, settings.seed)
    effects: list[Floats] = []
    importances, failures, started = [], 0, time.perf_counter()
    while len(effects) < count:
        counts = drawn_rows(task, random)
        refitted = model.refit(labelled.repeat(counts[labelled])) if counts[labelled].any() else None
        if refitted is None:
            # One draw can lack a rare class. A model that fails as often as not cannot be refitted.
            if (failures := failures + 1) > max(len(effects), 2):
                return Resampled()
            continue
        effects.append(effect_on(counts, refitted, task, schema, binned))
        importances.append(refitted.own_importances())
    seconds = (time.perf_counter() - started) / count

    trials = held_out_trials(model, task, settings.seed) if model.origin == "given" else None
    loss = Loss.measured(squared_error(trials, task), task, schema, held_out_basis(task)) if trials else None
    own = [np.maximum(values, 0) for values in importances if values is not None]
    effect = balanced(effects, model, task, schema, binned)
    return Resampled(effect, normalised(np.stack(own)) if len(own) == count else None, loss, seconds)


def effect_on(counts: Ints, model: Predictor, task: Task, schema: Schema, binned: Sequence[Bins]) -> Floats:
    """The model's curves, where each of the task's rows counts so many times."""
    return with_surfaces(accumulate(model.differences, task.values, binned, counts), model, task, schema, counts).effect


def balanced(effects: list[Floats], model: Predictor, task: Task, schema: Schema, binned: Sequence[Bins]) -> Floats:
    """Where stretches were drawn, every other resample is mirrored in the `model`'s own curves.

    Leaving a stretch out can only take its noise away, which might as well have been larger. Stretches that are too
    short to be independent differ less than their noise would, so the resamples are moved apart by as much.
    """
    effect = np.stack(effects)
    if task.stretches is None:
        return effect
    own = effect_on(np.ones(len(task.values), np.intp), model, task, schema, binned)
    moves = (effect - own) / np.sqrt(1 - task.stretch_correlation)
    moves[::2] *= -1
    return own + moves


def random_for(task: Task, seed: int) -> np.random.Generator:
    """Tasks with the same number of rows must not all draw the same places."""
    return np.random.default_rng([seed, zlib.crc32(task.name.encode(errors="replace"))])


def drawn_rows(task: Task, random: np.random.Generator) -> Ints:
    """How often each row is drawn, with replacement. Rows of one block are drawn together."""
    rows = np.arange(len(task.values))
    blocks = blocks_among(task, rows)
    units = rows if blocks is None else blocks
    count = units.max() + 1
    # A few stretches understate the variance, and leave it in doubt. Drawing fewer makes up for both.
    drawn = count if task.stretches is None else max(count - 2, 1)
    return np.bincount(random.integers(count, size=drawn), minlength=count)[units]
