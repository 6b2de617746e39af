"""Generalised least squares on each unit's score Z'V⁻¹r and information Z'V⁻¹Z, for one attribute."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.attributes.coding import FEWEST_UNITS, Coded
from mtsim_core.analyses.attributes.permutation import permutation_p

PERMUTED_UNDER, RIDGE = 0.1, 1e-9


def _power(matrix: Floats, power: float) -> Floats:
    """Of a symmetric matrix, on the axes where it is not 0."""
    sizes, axes = np.linalg.eigh(matrix)
    kept = sizes > 1e-10 * sizes.max()
    return axes[:, kept] * sizes[kept] ** power @ axes[:, kept].T


def _inverse(information: Floats) -> Floats:
    """What the rows say nothing of gets a huge variance. A free intercept has little information, hence the scaling."""
    scales = np.outer(*[np.sqrt(information.diagonal().clip(1e-12))] * 2)
    return np.linalg.inv(information / scales + RIDGE * np.eye(len(scales))) / scales


def _root_of_the_inverse(information: Floats) -> Floats:
    """An upper triangular R, where RR' is the `_inverse`."""
    scales = np.sqrt(information.diagonal().clip(1e-12))
    sizes, axes = np.linalg.eigh(information / np.outer(scales, scales))
    return np.linalg.inv(np.linalg.qr((axes * np.sqrt(sizes.clip(0) + RIDGE)).T).R) / scales[:, None]


@dataclass(frozen=True, eq=False)
class Solution:
    parameters: Floats
    """(1 + the attribute's columns, the basis's)"""
    plain_errors: Floats
    """(sources, *parameters), independent of each other. The first ones, one for each row, move only the levels."""
    spread: Floats
    """For each column, how far the units spread, over what the model says"""

    def errors(self, line: Ints) -> Floats:
        """Scaled by the spread (Knapp and Hartung, 2003), which also allows for a patient's several periods.

        All but the levels' own take that of one feature's `line`. With a factor for each column, the huge errors of a
        bend that no row shows would no longer cancel where there are rows.
        """
        of_levels = np.arange(len(self.plain_errors)) < len(self.parameters)
        return self.plain_errors * np.sqrt(np.where(of_levels, self.spread[0], self.spread[line].mean()))[:, None, None]


class Regression:
    """Of the units' coefficients on one attribute. Parameters are (1 + the attribute's columns, the basis's).

    The fit may hold the units' levels at their own `centres`, and so expect their intercepts `gaps` off the mean.
    """

    def __init__(self, information: Floats, scores: Floats, centres: Floats, gaps: Floats, coded: Coded) -> None:
        self.own, self.scores = information[coded.units], scores[coded.units]
        self.design = design = np.column_stack([np.ones(len(coded.x)), coded.x])
        self.shape = rows, size = design.shape[1], scores.shape[1]
        products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        information = (products.T @ self.own.reshape(len(design), -1)).reshape(rows, rows, size, size)
        self.information, self.total = information.swapaxes(1, 2).reshape(rows * size, -1), information[0, 0]
        fitting, self.gaps, self.to_intercepts = np.linalg.pinv(design), np.zeros(rows * size), np.eye(rows * size)
        self.gaps[::size] = fitting @ gaps[coded.units]
        self.to_intercepts[::size] -= (fitting[:, None] * design.T).dot(centres[coded.units]).reshape(rows, -1)
        scores = self.scores + self.own[:, 0] * (design @ self.gaps[::size])[:, None]
        self.unshifted = scores - self.own @ (_inverse(self.total) @ scores.sum(axis=0))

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

    def _efficient_scores(self, tested: Ints, shifted: Ints) -> tuple[Floats, Floats]:
        """What the other `shifted` columns leave of the units' scores, and of their information."""
        others = np.setdiff1d(shifted, tested)
        through = _inverse(self.total[np.ix_(others, others)]) @ self.total[np.ix_(others, tested)]
        known = self.total[np.ix_(tested, tested)] - self.total[np.ix_(tested, others)] @ through
        return self.unshifted[:, tested] - self.unshifted[:, others] @ through, known

    def p_value(self, tested: Ints, shifted: Ints, seed: int) -> float:
        """A score test, with the scores' own covariance in place of the model's, as in Pillai's trace.

        That allows for who was followed longest. A small p must also hold when the scores are permuted, which allows
        for outliers and rare levels.
        """
        units, columns = self.telling(tested), self.shape[0] - 1
        scores, known = self._efficient_scores(tested, shifted)
        if units < max(FEWEST_UNITS, 2 + max(columns, len(tested))) or known.max() < 1e-9:
            return np.nan
        whiten = _power(known, -0.5)
        scores = scores @ whiten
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

    def level_p(self, shifted: Ints, line: Ints, contrasts: Floats, seed: int) -> float:
        """A Wald test of `contrasts` (any, *parameters) of the levels, with the same guard by permutation."""
        level = np.zeros(1, np.intp)
        if (units := self.telling(level)) < max(FEWEST_UNITS, 1 + self.shape[0]):
            return np.nan
        solution, (scores, known) = self.fitted(*shifted.tolist()), self._efficient_scores(level, shifted)
        if (scores**2).sum() < 1e-12 * known.item():
            return 1.0
        gaps, errors = (
            np.tensordot(contrasts, solution.parameters),
            np.tensordot(contrasts, solution.errors(line), ((1, 2),) * 2),
        )
        z = np.linalg.lstsq(errors, gaps)[0]  # the square of the shortest solution is the Wald statistic
        p = float(stats.f.sf(z @ z / len(gaps), len(gaps), units - self.shape[0]))
        return max(p, permutation_p(self.design[:, 1:], scores, seed)) if p < PERMUTED_UNDER else p

    @memoize
    def fitted(self, *shifted: int) -> Solution:
        """Levels become intercepts, or those who enter older would differ by all their earlier decline."""
        parameters, covariance = self.solve(*shifted)
        left = self.scores - np.matvec(self.own, self.design @ parameters.reshape(self.shape))
        units = np.array([self.telling(np.array([column])) for column in range(self.shape[1])])
        spread = (left**2).sum(axis=0) / self.total.diagonal().clip(1e-12) * units / (units - self.shape[0]).clip(1)
        free = np.flatnonzero(covariance.diagonal())
        free = free[np.argsort(free % self.shape[1] > 0, kind="stable")]  # the levels first
        errors = (self.to_intercepts[:, free] @ _root_of_the_inverse(self.information[np.ix_(free, free)])).T
        parameters = self.to_intercepts @ parameters + self.gaps
        return Solution(parameters.reshape(self.shape), errors.reshape(-1, *self.shape), spread)
