"""With the mixed model: the attribute shifts the mean curve, while every task keeps its own.

All of it is generalised least squares on each unit's score Z'V⁻¹r and information Z'V⁻¹Z.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import roots_hermitenorm

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.attributes.coding import FEWEST_UNITS, Coded, Units
from mtsim_core.analyses.attributes.permutation import permutation_p
from mtsim_core.analyses.attributes.shift import Shift, slopes
from mtsim_core.models.mixed import MixedFit
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate, estimate_variances
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.heterogeneity import ROWS_FOR_A_WEIGHT, SMOOTHEST_COLUMNS
from mtsim_core.models.mixed.inputs import AdditiveFit
from mtsim_core.models.mixed.posterior import Marginal, Prior
from mtsim_core.study.result import StudyData

SIGNIFICANCE, PERMUTED_UNDER = 0.05, 0.1
FOR_THE_LINE, FOR_THE_CURVE = 0.9, 0.15
"""Each test's share of the error rate. The curve holds the line, so together they spend less than all of it."""
LEVEL = -1
"""In place of a feature: the score's mean over the cohort's rows"""
MOST_REFITS, ROUNDS, STEPS = 5, 2, 8
NODES, NODE_WEIGHTS = roots_hermitenorm(9)


def _power(matrix: Floats, power: float) -> Floats:
    """Of a symmetric matrix, on the axes where it is not 0."""
    sizes, axes = np.linalg.eigh(matrix)
    kept = sizes > 1e-10 * sizes.max()
    return axes[:, kept] * sizes[kept] ** power @ axes[:, kept].T


def _inverse(information: Floats) -> Floats:
    """What the rows say nothing of gets a huge variance. A free intercept has little information, hence the scaling."""
    scales = np.outer(*[np.sqrt(information.diagonal().clip(1e-12))] * 2)
    return np.linalg.inv(information / scales + 1e-9 * np.eye(len(scales))) / scales


class Regression:
    """Of the units' coefficients on one attribute. Parameters are (1 + the attribute's columns, the basis's)."""

    def __init__(self, information: Floats, scores: Floats, coded: Coded) -> None:
        self.own, self.scores = information[coded.units], scores[coded.units]
        self.design = design = np.column_stack([np.ones(len(coded.x)), coded.x])
        self.shape = rows, size = design.shape[1], scores.shape[1]
        products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        information = (products.T @ self.own.reshape(len(design), -1)).reshape(rows, rows, size, size)
        self.information, self.total = information.swapaxes(1, 2).reshape(rows * size, -1), information[0, 0]
        self.unshifted = self.scores - self.own @ (_inverse(self.total) @ self.scores.sum(axis=0))

    def places(self, columns: Ints) -> Ints:
        """Of the attribute's parameters on these columns."""
        return (self.shape[1] * np.arange(1, self.shape[0])[:, None] + columns).ravel()

    @memoize
    def solve(self, *shifted: int) -> tuple[Floats, Floats]:
        """The parameters and their covariance, where the attribute may move only these columns."""
        free = np.append(np.arange(self.shape[1]), self.places(np.array(shifted)))
        covariance = np.zeros(self.information.shape)
        covariance[np.ix_(free, free)] = _inverse(self.information[np.ix_(free, free)])
        return covariance @ (self.design.T @ self.scores).ravel(), covariance

    def telling(self, columns: Ints) -> int:
        """How many units say anything of these columns."""
        known = self.own[:, columns, columns].sum(axis=1)
        return int((known > 1e-6 * known.max() + 1e-9).sum())

    def p_value(self, tested: Ints, shifted: Ints, seed: int) -> float:
        """A score test, with the scores' own covariance in place of the model's, as in Pillai's trace.

        That allows for who was followed longest. A small p must also hold when the scores are permuted, which allows
        for outliers and rare levels.
        """
        units, columns, others = self.telling(tested), self.shape[0] - 1, np.setdiff1d(shifted, tested)
        through = _inverse(self.total[np.ix_(others, others)]) @ self.total[np.ix_(others, tested)]
        known = self.total[np.ix_(tested, tested)] - self.total[np.ix_(tested, others)] @ through
        if units < max(FEWEST_UNITS, 2 + max(columns, len(tested))) or known.max() < 1e-9:
            return np.nan
        whiten = _power(known, -0.5)
        scores = (self.unshifted[:, tested] - self.unshifted[:, others] @ through) @ whiten
        if (scores**2).sum() < 1e-12:
            return 1.0
        rescale, places = _power(scores.T @ scores, -0.5), self.places(tested)
        parameters, covariance = self.solve(*np.union1d(shifted, tested).tolist())
        covariance = covariance[np.ix_(places, places)]
        pulls = np.linalg.solve(covariance, parameters[places]).reshape(columns, -1)
        pull = (pulls @ whiten @ rescale @ _power(known, 0.5)).ravel()
        rank, degrees = min(columns, len(tested)), len(places)
        trace = pull @ covariance @ pull / units
        p = float(stats.beta.sf(trace / rank, degrees / 2, (rank * (units - 1) - degrees) / 2))
        return max(p, permutation_p(self.design[:, 1:], scores @ rescale, seed)) if p < PERMUTED_UNDER else p

    def fitted(self, shifted: Ints) -> tuple[Floats, Floats, Floats]:
        """The parameters; their covariance; and for each column how far the units spread, over what the model says.

        The covariance is scaled by that (Knapp and Hartung, 2003), which also allows for a patient's several periods.
        """
        parameters, covariance = self.solve(*shifted.tolist())
        left = self.scores - np.matvec(self.own, self.design @ parameters.reshape(self.shape))
        units = np.array([self.telling(np.array([column])) for column in range(self.shape[1])])
        spread = (left**2).sum(axis=0) / self.total.diagonal().clip(1e-12) * units / (units - self.shape[0]).clip(1)
        scales = np.tile(np.sqrt(spread), self.shape[0])
        return parameters.reshape(self.shape), covariance * np.outer(scales, scales), spread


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

    def _scores(self, fitted: Estimate) -> tuple[Floats, Floats]:
        """Each unit's information and score, on the `_kept` columns."""
        grams, kept = self.fit.grams, self._kept
        # Weights from a few rows' own noise would favour the tasks that happen to fit.
        trust, typical = grams.rows / (grams.rows + ROWS_FOR_A_WEIGHT), fitted.prior.noise
        marginal = Marginal(grams, fitted.prior.covariance, typical * (fitted.noises / typical) ** trust)
        scores = marginal.scores(fitted.prior.means)[:, 0]
        information = marginal.zz[np.ix_(self.places, kept, kept)]
        return self.units.sums(information), self.units.sums(scores[np.ix_(self.places, kept)])

    def _less(self, coded: Coded, parameters: Floats) -> Grams:
        """The Gram matrices of what the attribute leaves of the target."""
        grams, shifts = self.fit.grams, np.zeros((len(self.units), len(self._kept)))
        shifts[coded.units] = coded.x @ parameters[1:]
        own = np.zeros(grams.zy.shape)
        own[np.ix_(self.places, self._kept)] = shifts[self.units.owner]
        own = grams.uncentred(own[:, None])[:, 0]
        moved = np.matvec(grams.zz, own)
        return replace(grams, zy=grams.zy - moved, yy=grams.yy - np.vecdot(2 * grams.zy - moved, own))

    def _tests(self, regression: Regression) -> tuple[dict[int, float], Ints]:
        """The p of each feature and of the `LEVEL`, and the columns on which the attribute's shift is estimated."""
        # Where tasks have bends of their own, a shift of the line alone would be judged against those.
        varying = np.flatnonzero(self._single.prior.covariance.diagonal()[self._kept])
        shifted = lines = np.unique(np.concatenate([varying, *self._lines.values()]))
        found, seed = {}, self.data.settings.seed
        for feature, line in self._lines.items():
            p = regression.p_value(line, lines, seed)
            if len(curve := self._curves[feature]) > len(line):
                whole = regression.p_value(curve, lines, seed)
                if whole < SIGNIFICANCE and regression.p_value(curve[1:], lines, seed) < SIGNIFICANCE:
                    shifted = np.union1d(shifted, curve)
                p = np.minimum(np.fmin(p / FOR_THE_LINE, whole / FOR_THE_CURVE), 1)
            if not np.isnan(p):
                found[feature] = float(p)
        if found and not np.isnan(p := regression.p_value(np.zeros(1, np.intp), lines, seed)):
            found[LEVEL] = p
        return found, shifted

    def p_values(self, attributes: list[Coded]) -> dict[str, dict[int, float]]:
        plain = self._scores(self._single)
        return {coded.name: self._tests(Regression(*plain, coded))[0] for coded in attributes}

    def shifts(self, attributes: list[Coded]) -> list[dict[int, Shift]]:
        """Variances are estimated again with each of the strongest attributes. The others would hardly move them."""
        plain, found = self._scores(self._single), []
        tests = [self._tests(Regression(*plain, coded)) for coded in attributes]
        changes = np.array([min((own for f, own in p.items() if f != LEVEL), default=1) for p, _ in tests])
        least = np.array([min(p.values(), default=1) for p, _ in tests])
        refits = (least < SIGNIFICANCE) & (np.lexsort((least, changes.clip(max=SIGNIFICANCE))).argsort() < MOST_REFITS)
        for coded, (p, shifted), refit in zip(attributes, tests, refits, strict=True):
            fitted, regression = self._single, Regression(*plain, coded)
            for _ in range(ROUNDS * refit):
                left = self._less(coded, regression.fitted(shifted)[0])
                fitted = estimate_variances(left, self._structure, fitted, STEPS)
                regression = Regression(*self._scores(fitted), coded)
            solution = regression.fitted(shifted)
            own = {f: self._shift(coded, f, p[f], fitted, regression, *solution) for f in p if f != LEVEL}
            found.append(own | {LEVEL: self._level(*next(iter(own.items())), p[LEVEL])} if LEVEL in p else own)
        return found

    def _level(self, feature: int, shift: Shift, p: float) -> Shift:
        shares = np.array(self.data.axes[feature].shares)[:, None] / sum(self.data.axes[feature].shares)
        return Shift(shift.curves[:, :-1] @ shares, shift.errors[..., :-1] @ shares, shift.degrees, p, np.nan)

    @memoize
    def _basis(self, feature: int) -> Floats:
        """(knots, columns): the intercept, and this feature's columns."""
        basis, knots = self.fit.cohort.basis, np.array(self.data.axes[feature].knots)
        values = np.full((len(knots), len(basis.terms)), np.nan)
        values[:, feature] = knots
        return basis(values)

    def _shift(
        self,
        coded: Coded,
        feature: int,
        p: float,
        fitted: Estimate,
        regression: Regression,
        parameters: Floats,
        covariance: Floats,
        spread: Floats,
    ) -> Shift:
        axis, z, own = self.data.axes[feature], self._basis(feature), self._curves[feature]
        between, mean, used = fitted.prior.covariance.copy(), fitted.prior.means[0], np.append(0, own)
        between[0, 0] *= spread[0] if self._structure.blocks[0].kind == "free" else 1
        rows, places = np.column_stack([np.ones(len(coded.rows)), coded.rows]), np.append(used, regression.places(used))
        sizes, axes = np.linalg.eigh(covariance[np.ix_(places, places)])
        errors = (axes * np.sqrt(sizes.clip(0))).T.reshape(len(places), -1, len(used))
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
        both = np.concatenate([both, slopes(both, np.array(axis.knots), np.array(axis.shares))[..., None]], axis=-1)

        # Columns are orthonormal over the cohort's rows, so the variance of a curve is the sum of theirs.
        moments, shifts = coded.x.T @ coded.x / len(coded.x), parameters[1:, own]
        chance = (errors[:, 1:, 1:] * (moments @ errors[:, 1:, 1:])).sum()
        explained = max((shifts * (moments @ shifts)).sum() - chance, 0)
        left = between.diagonal()[self.fit.cohort.basis.columns[feature]].sum()
        # A variance that is estimated as 0 is seldom truly 0, so it counts as no less than its standard error.
        left = max(left, np.sqrt(2 / (regression.own[:, own[0], own[0]] ** 2).sum()))
        degrees = max(regression.telling(own) - regression.shape[0], 1)
        return Shift(both[0], both[1:], degrees, p, float(explained / (explained + left)))
