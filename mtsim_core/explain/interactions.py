"""How strongly each two features act together in one model, and the surfaces of those that were chosen."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.measure import Curves, surface
from mtsim_core.models.predictor import Predictor
from mtsim_core.settings import Settings

ROWS_TRIED, FEATURES_TRIED = 100, 10
MOST_WEIGHT = 0.9


@dataclass(frozen=True, eq=False)
class PairStrengths:
    strengths: Floats
    """(features, features), above the diagonal"""

    def validate(self, task: Task, schema: Schema, settings: Settings) -> None:
        if self.strengths.shape != (len(schema.features),) * 2 or not np.isfinite(self.strengths).all():
            raise ValueError("the strengths are not of pairs of features")


def pair_strengths(model: Predictor, task: Task, schema: Schema, settings: Settings) -> PairStrengths:
    """The mean squared second difference when two features take another row's values, over the predictions' variance.

    It is 0 for an additive model. Only the features that move the predictions most are paired.
    """
    rows, donors = np.random.default_rng(settings.seed).integers(len(task.values), size=(2, ROWS_TRIED))
    values, count = task.values[rows], task.values.shape[1]
    swapped = np.where(np.isnan(values + task.values[donors]), values, task.values[donors])

    def predict(sets: list[tuple[int, ...]]) -> Floats:
        moved = np.concatenate([np.where(np.isin(range(count), own), swapped, values) for own in sets])
        return model.predict(moved, np.tile(rows, len(sets))).reshape(len(sets), -1)

    plain, *singles = predict([(), *((feature,) for feature in range(count))])
    moving = np.argsort(-np.mean((singles - plain) ** 2, axis=1), kind="stable")[:FEATURES_TRIED]
    strengths, pairs = np.zeros((count, count)), list(combinations(sorted(moving.tolist()), 2))
    for (one, other), both in zip(pairs, predict(list(pairs)), strict=True):
        strengths[one, other] = np.mean((both - singles[one] - singles[other] + plain) ** 2) / (plain.var() or 1)
    return PairStrengths(strengths)


def with_surfaces(curves: Curves, model: Predictor, task: Task, schema: Schema, counts: Ints | None = None) -> Curves:
    """The features' `curves`, followed by the surface of each of the schema's interactions."""
    if not schema.interactions:
        return curves
    surfaces = [surface(model.predict, task.values, each, counts) for each in schema.interactions]
    return Curves.stack([*(curves[feature] for feature in range(len(schema.features))), *surfaces])


def term_shares(curves: Curves, features: int, variance: float) -> Floats:
    """For each surface after the `features`' curves, its share of the variance of the predictions."""
    shares = curves.spread[features:] ** 2 / (variance or 1)
    return shares * min(1, MOST_WEIGHT / (shares.sum() or 1))
