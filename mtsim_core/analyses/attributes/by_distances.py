"""For any model, and from a stored study: the attribute is permuted over the distances between the tasks' curves."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.attributes.coding import FEWEST_UNITS, Coded, Units
from mtsim_core.analyses.attributes.permutation import orthonormal, permutation_p
from mtsim_core.analyses.attributes.shift import Shift, slopes
from mtsim_core.measure.metric import on_knots, on_levels
from mtsim_core.study.result import StudyData

MOST_AXES = 10


@dataclass(eq=False)
class ByDistances:
    data: StudyData
    units: Units

    @memoize
    def _courses(self, feature: int) -> Floats:
        data, axis = self.data, self.data.axes[feature]
        curves, means = data.shown[self.units.tasks, feature], data.means[self.units.tasks, None]
        if axis.categorical:
            return on_levels(curves, axis) + means
        effects, known = np.full((len(means), len(axis.knots)), np.nan), curves.lengths > 0
        effects[known] = on_knots(curves[known], axis)
        weights = self._weights(feature)
        return effects - (effects * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True) + means

    def _weights(self, feature: int) -> Floats:
        """(tasks, knots): the cohort's shares, where a task has data."""
        axis, ranges = self.data.axes[feature], self.data.ranges[self.units.tasks, feature]
        inside = (axis.knots >= ranges[:, :1]) & (axis.knots <= ranges[:, 1:])
        return (inside | ~inside.any(axis=1, keepdims=True)) * np.array(axis.shares)

    def _coordinates(self, feature: int, known: Bools) -> tuple[Floats, float]:
        """Each unit's principal coordinates (Gower, 1966), and the sum of squares along all axes."""
        tasks, places = self.units.tasks[known], np.full((len(known), MOST_AXES), np.nan)
        # An expected distance grows with doubt, which would pass for a shape. So the curves themselves stand for it,
        # as they do where no pairs are stored.
        if self.data.certainty or not self.data.has_pairs:
            own, shares = np.ma.masked_invalid(self._courses(feature)[known]), np.array(self.data.axes[feature].shares)
            own = (own - np.ma.average(own, 1, shares, keepdims=True)).filled(0) * np.sqrt(shares)
            left, sizes, _ = np.linalg.svd(own - own.mean(axis=0), full_matrices=False)
            places[known] = 0
            places[known, : len(sizes)] = (left * sizes)[:, :MOST_AXES]
            return self.units.means(places), float(sizes @ sizes)
        squares = self.data.distances[feature][np.ix_(tasks, tasks)] ** 2
        squares = np.nan_to_num(np.fmax(squares, squares.T), nan=np.nanmean(squares))
        np.fill_diagonal(squares, 0)
        squares -= squares.mean(axis=0)
        products = (squares.mean(axis=1, keepdims=True) - squares) / 2
        left, sizes, right = randomized_svd(products, min(MOST_AXES, len(tasks)), random_state=0)
        places[known] = 0
        places[known, : len(sizes)] = left * np.sqrt(sizes * (np.vecdot(left.T, right) > 0))
        return self.units.means(places), float(products.trace())

    def shifts(self, attributes: list[Coded]) -> list[dict[int, Shift]]:
        found: list[dict[int, Shift]] = [{} for _ in attributes]
        for feature, axis in enumerate(self.data.axes[: len(self.data.model_features)]):
            known = self.data.curves.lengths[self.units.tasks, feature] > 0
            if known.sum() < FEWEST_UNITS:
                continue
            places, total = self._coordinates(feature, known)
            courses = self._courses(feature)
            own = np.column_stack([courses, slopes(courses, np.array(axis.knots), self._weights(feature))])
            own = self.units.means(own)
            for coded, shifts in zip(attributes, found, strict=True):
                kept = ~np.isnan(places[coded.units, 0])
                if kept.sum() >= FEWEST_UNITS and total > 1e-18 and orthonormal(coded.x[kept]).size:
                    shifts[feature] = self._shift(coded, kept, places[coded.units[kept]], own[coded.units[kept]])
        return found

    def _shift(self, coded: Coded, kept: Bools, places: Floats, own: Floats) -> Shift:
        x, places = orthonormal(coded.x[kept]), places - places.mean(axis=0)
        degrees = len(x) - 1 - x.shape[1]
        left = 1 - ((x.T @ places) ** 2).sum() / ((places**2).sum() or 1)
        design = np.column_stack([np.ones(len(x)), coded.x[kept]])
        rows = np.column_stack([np.ones(len(coded.rows)), coded.rows])
        curves, errors = np.zeros((len(rows), own.shape[1])), np.zeros((len(x), len(rows), own.shape[1]))
        patterns, pattern = np.unique(~np.isnan(own), axis=1, return_inverse=True)
        for number, has in enumerate(patterns.T):
            points, solve = pattern == number, np.linalg.pinv(design * has[:, None])
            y = np.nan_to_num(own[:, points])
            residuals = (y - design @ (solve @ y)) * has[:, None]
            # Levels need not be equally spread, so each task's own residual counts (HC2).
            residuals /= np.sqrt((1 - np.vecdot(design, solve.T)).clip(1e-9))[:, None]
            estimable = np.isclose(rows @ solve @ design, rows).all(axis=1, keepdims=True)
            curves[:, points] = np.where(estimable, rows @ (solve @ y), np.nan)
            errors[:, :, points] = (rows @ solve).T[:, :, None] * residuals[:, None]
        smallest = degrees if coded.step else min(degrees, 2 * np.bincount(coded.members).min() - 2)
        explained = max(1 - left * (len(x) - 1) / max(degrees, 1), 0)
        both, p = np.concatenate([curves[None], errors]), permutation_p(x, places, self.data.settings.seed)
        return Shift(both[..., :-1], both[:, coded.pairs, -1], max(smallest, 1), p, explained)
