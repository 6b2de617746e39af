"""With the mixed model: the attribute shifts the mean curve, while every task keeps its own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import roots_hermitenorm

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.attributes.coding import Coded, Units
from mtsim_core.analyses.attributes.overlap import Coverage, Overlap
from mtsim_core.analyses.attributes.regression import Regression, Solution
from mtsim_core.analyses.attributes.shift import Shift, slopes
from mtsim_core.models.mixed import MixedFit
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate, estimate_variances
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.heterogeneity import ROWS_FOR_A_WEIGHT, SMOOTHEST_COLUMNS
from mtsim_core.models.mixed.inputs import AdditiveFit
from mtsim_core.models.mixed.posterior import Marginal, Prior
from mtsim_core.study.result import StudyData

SIGNIFICANCE = 0.05
FOR_THE_LINE, FOR_THE_CURVE = 0.9, 0.15
"""Each test's share of the error rate. The curve holds the line, so together they spend less than all of it."""
LEVEL = -1
"""In place of a feature: the score's mean over the cohort's rows"""
MOST_REFITS, ROUNDS, STEPS = 5, 2, 8
NODES, NODE_WEIGHTS = roots_hermitenorm(9)


@dataclass(eq=False)
class ByMixedModel:
    data: StudyData
    units: Units
    fit: MixedFit
    places: Ints
    """Of the units' tasks, in the fit"""

    @classmethod
    def of(cls, data: StudyData, sample: AdditiveFit) -> "ByMixedModel":
        places = {task.name: place for place, task in enumerate(sample.tasks)}
        units = Units.of(data, places)
        return cls(data, units, sample.fit, np.array([places[data.tasks[task]] for task in units.tasks]))

    @cached_property
    def _columns(self) -> dict[int, Ints]:
        """For each feature, the columns of the basis that an attribute may shift."""
        basis = self.fit.cohort.basis
        each = enumerate(zip(basis.terms, basis.columns[: len(self.data.model_features)], strict=False))
        return {f: own if term.categorical else own[:SMOOTHEST_COLUMNS] for f, (term, own) in each if len(own)}

    @cached_property
    def _kept(self) -> Ints:
        return np.concatenate([[0], *self._columns.values()]).astype(np.intp)

    @cached_property
    def _curves(self) -> dict[int, Ints]:
        """As places among the `_kept`."""
        return {feature: self._kept.searchsorted(own) for feature, own in self._columns.items()}

    @cached_property
    def _lines(self) -> dict[int, Ints]:
        return {f: own if self.data.features[f].categorical else own[:1] for f, own in self._curves.items()}

    @cached_property
    def _structure(self) -> Structure:
        return replace(self.fit.structure, by_class=np.empty(0, np.intp), off_zero=Structure.off_zero)

    @cached_property
    def _single(self) -> Estimate:
        """With one class, since classes would take up what the attribute explains."""
        old, prior = self.fit.estimate, self.fit.estimate.prior
        covariance = np.zeros(prior.covariance.shape)
        for block in self._structure.blocks:
            part = np.ix_(block.columns, block.columns)
            covariance[part] = prior.total_covariance[part]
        prior = Prior(np.ones(1), (prior.shares @ prior.means)[None], covariance, prior.noise)
        start = replace(old, prior=prior, membership=np.ones((len(old.noises), 1)))
        return estimate(self.fit.grams, self._structure, start, ROUNDS * STEPS)

    def _scores(self, fitted: Estimate) -> tuple[Floats, Floats, Floats, Floats]:
        """What a `Regression` takes of each unit, on the `_kept` columns."""
        grams, kept = self.fit.grams, self._kept
        # Weights from a few rows' own noise would favour the tasks that happen to fit.
        trust, typical = grams.rows / (grams.rows + ROWS_FOR_A_WEIGHT), fitted.prior.noise
        marginal = Marginal(grams, fitted.prior.covariance, typical * (fitted.noises / typical) ** trust)
        scores = marginal.scores(fitted.prior.means)[:, 0]
        information = marginal.zz[np.ix_(self.places, kept, kept)]
        centres = (np.zeros(scores.shape) if grams.centres is None else grams.centres)[self.places]
        gaps = (0 if grams.levels is None else grams.levels[self.places]) - centres @ fitted.prior.means[0]
        scores = self.units.sums(scores[np.ix_(self.places, kept)])
        return self.units.sums(information), scores, self.units.means(centres[:, kept]), self.units.means(gaps)

    @cached_property
    def _coverages(self) -> dict[int, Coverage]:
        tasks = [self.fit.design.tasks[place].values for place in self.places]
        values, owner = np.concatenate(tasks), self.units.owner.repeat(list(map(len, tasks)))
        return {f: Coverage.of(self.data.axes[f], values[:, f], owner, len(self.units)) for f in self._columns}

    @memoize
    def _overlap(self, coded: Coded, feature: int) -> Overlap:
        return Overlap.of(self.data.axes[feature], self._coverages[feature], coded)

    def _less(self, coded: Coded, parameters: Floats) -> Grams:
        """The Gram matrices of what the attribute leaves of the target."""
        grams, shifts = self.fit.grams, np.zeros((len(self.units), len(self._kept)))
        shifts[coded.units] = coded.x @ parameters[1:]
        own = np.zeros(grams.zy.shape)
        own[np.ix_(self.places, self._kept)] = shifts[self.units.owner]
        own = grams.uncentred(own[:, None])[:, 0]
        moved = np.matvec(grams.zz, own)
        return replace(grams, zy=grams.zy - moved, yy=grams.yy - np.vecdot(2 * grams.zy - moved, own))

    def _tests(self, coded: Coded, regression: Regression) -> tuple[dict[int, float], Ints]:
        """The p of each feature and of the `LEVEL`, and the columns on which the attribute's shift is estimated."""
        # Where tasks have bends of their own, a shift of the line alone would be judged against those.
        varying = np.flatnonzero(self._single.prior.covariance.diagonal()[self._kept])
        shifted = lines = np.unique(np.concatenate([varying, *self._lines.values()]))
        found, seed = {}, self.data.settings.seed
        for feature, line in self._lines.items():
            if not self._overlap(coded, feature).comparable.any():
                continue
            p = regression.p_value(line, lines, seed)
            if len(curve := self._curves[feature]) > len(line):
                whole = regression.p_value(curve, lines, seed)
                if whole < SIGNIFICANCE and regression.p_value(curve[1:], lines, seed) < SIGNIFICANCE:
                    shifted = np.union1d(shifted, curve)
                p = np.minimum(np.fmin(p / FOR_THE_LINE, whole / FOR_THE_CURVE), 1)
            if not np.isnan(p):
                found[feature] = float(p)
        if found:
            first = min(found)  # the level is the mean of its curve
            p = regression.level_p(shifted, self._lines[first], self._level_contrasts(coded, first), seed)
            if not np.isnan(p):
                found[LEVEL] = p
        return found, shifted

    def _level_contrasts(self, coded: Coded, feature: int) -> Floats:
        """(contrasts, *parameters): of each level with the one that shares most rows with the others."""
        overlap, pairs = self._overlap(coded, feature), np.array(coded.pairs) % len(coded.rows)
        shared = overlap.comparable * overlap.weights.sum(axis=1)
        chosen = overlap.comparable & (pairs == np.bincount(pairs.ravel(), shared.repeat(2)).argmax()).any(axis=1)
        gaps = np.pad(coded.rows[pairs[:, 1]] - coded.rows[pairs[:, 0]], [(0, 0), (1, 0)])
        return (gaps[:, :, None] * (overlap.means @ self._basis(feature)[:, self._kept])[:, None])[chosen]

    def p_values(self, attributes: list[Coded]) -> dict[str, dict[int, float]]:
        plain = self._scores(self._single)
        return {coded.name: self._tests(coded, Regression(*plain, coded))[0] for coded in attributes}

    def shifts(self, attributes: list[Coded]) -> list[dict[int, Shift]]:
        """Variances are estimated again with each of the strongest attributes. The others would hardly move them."""
        plain, found = self._scores(self._single), []
        tests = [self._tests(coded, Regression(*plain, coded)) for coded in attributes]
        changes = np.array([min((own for f, own in p.items() if f != LEVEL), default=1) for p, _ in tests])
        least = np.array([min(p.values(), default=1) for p, _ in tests])
        refits = (least < SIGNIFICANCE) & (np.lexsort((least, changes.clip(max=SIGNIFICANCE))).argsort() < MOST_REFITS)
        for coded, (p, shifted), refit in zip(attributes, tests, refits, strict=True):
            fitted, regression = self._single, Regression(*plain, coded)
            for _ in range(ROUNDS * refit):
                left = self._less(coded, regression.solve(*shifted.tolist())[0].reshape(regression.shape))
                fitted = estimate_variances(left, self._structure, fitted, STEPS)
                regression = Regression(*self._scores(fitted), coded)
            solution = regression.fitted(*shifted.tolist())
            own = {f: self._shift(coded, f, p[f], fitted, regression, solution) for f in p if f != LEVEL}
            if LEVEL in p:
                own[LEVEL] = self._level(coded, min(own), own[min(own)], p[LEVEL])
            found.append({f: shift if f == LEVEL else self._as_seen(coded, f, shift) for f, shift in own.items()})
        return found

    def _as_seen(self, coded: Coded, feature: int, shift: Shift) -> Shift:
        return replace(shift, curves=np.where(self._overlap(coded, feature).seen, shift.curves, np.nan))

    def _level(self, coded: Coded, feature: int, shift: Shift, p: float) -> Shift:
        overlap = self._overlap(coded, feature)
        sides = np.vecdot(shift.curves[:, coded.pairs], overlap.means[:, None])
        return replace(shift, sides=np.where(overlap.comparable[:, None], sides, np.nan), p=p, explained=np.nan)

    @memoize
    def _basis(self, feature: int) -> Floats:
        """(knots, columns): the intercept, and this feature's columns."""
        basis, knots = self.fit.cohort.basis, np.array(self.data.axes[feature].knots)
        values = np.full((len(knots), len(basis.terms)), np.nan)
        values[:, feature] = knots
        return basis(values)

    def _shift(
        self, coded: Coded, feature: int, p: float, fitted: Estimate, regression: Regression, solution: Solution
    ) -> Shift:
        parameters, errors = solution.parameters, solution.errors(self._lines[feature])
        axis, z, own = self.data.axes[feature], self._basis(feature), self._curves[feature]
        between, mean, used = fitted.prior.covariance.copy(), fitted.prior.means[0], np.append(0, own)
        between[0, 0] *= solution.spread[0] if self._structure.blocks[0].kind == "free" else 1
        rows, overlap = np.column_stack([np.ones(len(coded.rows)), coded.rows]), self._overlap(coded, feature)
        errors = np.linalg.qr(errors[..., used].reshape(len(errors), -1)).R.reshape(-1, regression.shape[0], len(used))
        columns = z[:, self._kept[used]].T
        latent = z @ mean + rows @ parameters[:, used] @ columns

        # The mean score of a level's tasks, over their own curves and the other features' effects
        others = (mean**2 + between.diagonal())[~z.any(axis=0)].sum()
        around = np.sqrt(np.vecdot(z @ between, z) + others)[:, None] * NODES
        low, curves, high = (
            self.fit.cohort.response(latent[..., None] + around + step) @ NODE_WEIGHTS / NODE_WEIGHTS.sum()
            for step in (-0.05, 0, 0.05)
        )
        both = np.concatenate([curves[None], rows @ errors @ columns * (high - low) / 0.1])
        sides = slopes(both[:, coded.pairs], np.array(axis.knots), overlap.weights[:, None])
        sides[:, ~overlap.comparable] = np.nan

        # Columns are orthonormal over the cohort's rows, so the variance of a curve is the sum of theirs.
        moments, shifts = coded.x.T @ coded.x / len(coded.x), parameters[1:, own]
        chance = (errors[:, 1:, 1:] * (moments @ errors[:, 1:, 1:])).sum()
        explained = max((shifts * (moments @ shifts)).sum() - chance, 0)
        left = between.diagonal()[self.fit.cohort.basis.columns[feature]].sum()
        # A variance that is estimated as 0 is seldom truly 0, so it counts as no less than its standard error.
        left = max(left, np.sqrt(2 / (regression.own[:, own[0], own[0]] ** 2).sum()))
        degrees = max(regression.telling(own) - regression.shape[0], 1)
        share = float(explained / (explained + left)) if (overlap.comparable & ~overlap.partial).all() else np.nan
        return Shift(both, sides, degrees, p, share, (feature, overlap.stretches(axis)))
