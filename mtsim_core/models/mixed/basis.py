"""The columns that stand for each feature: a natural cubic spline for a number, contrasts for a category."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import block_diag, eigh, helmert, null_space

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed._matrix_kernels import cubics

FENCE = 3
"""A value counts as lying at most this many times the middle 90% of the values beyond them."""
LEAST_KNOT_GAP = 1e-3


@dataclass(frozen=True, eq=False)
class Term:
    """One feature's columns, given by their values at its knots. Each column has mean 0 over the cohort's rows."""

    knots: Floats
    values: Floats
    """(knots, columns)"""
    roughness: Floats
    """Of each column, over that of the smoothest bend. It is 0 for a straight line and for a contrast."""
    categorical: bool

    @cached_property
    def _spline(self) -> CubicSpline:
        return CubicSpline(self.knots, self.values, bc_type="natural")

    def __call__(self, x: Floats) -> Floats:
        """(rows, columns). A blank or an unknown level gives zeros, so that row loses this term alone."""
        if not self.values.size:
            return np.empty((len(x), 0))
        if self.categorical:
            place = np.minimum(np.searchsorted(self.knots, x), len(self.knots) - 1)
            return self.values[place] * (self.knots[place] == x)[:, None]
        return _evaluated(self._spline, x)

    def within(self, x: Floats) -> "Term":
        """Nearly the same columns of a number, on the knots that these fewer values would have given."""
        knots = _knots(x[~np.isnan(x)].clip(self.knots[0], self.knots[-1]), len(self.knots))
        return replace(self, knots=knots, values=self(knots))


def _evaluated(spline: CubicSpline, x: Floats) -> Floats:
    # Copies of one type and layout, so that one compiled version serves.
    return cubics(*(np.array(part, float, order="C") for part in (x, spline.x, spline.c)))


@dataclass(frozen=True, eq=False)
class Basis:
    """Column 0 is the task's intercept, and each feature's columns follow in turn."""

    terms: tuple[Term, ...]

    @classmethod
    def of(cls, values: Floats, categorical: Sequence[bool], spline_columns: int) -> "Basis":
        pairs = zip(values.T, categorical, strict=True)
        return cls(tuple(make_term(column, kind, spline_columns) for column, kind in pairs))

    @cached_property
    def columns(self) -> list[Ints]:
        """For each feature, the places of its columns."""
        ends = np.cumsum([1, *(term.values.shape[1] for term in self.terms)])
        return list(map(np.arange, ends[:-1], ends[1:]))

    @cached_property
    def size(self) -> int:
        return 1 + sum(map(len, self.columns))

    def __call__(self, values: Floats) -> Floats:
        parts = (term(column) for term, column in zip(self.terms, values.T, strict=True))
        return np.hstack([np.ones((len(values), 1)), *parts])

    def second_moments(self, values: Floats) -> Floats:
        """M, such that c'Mc is the variance over these rows of the curves with coefficients c, summed over features."""
        parts = (term(column) for term, column in zip(self.terms, values.T, strict=True))
        return block_diag([[0.0]], *(part.T @ part / len(values) for part in parts))


def make_term(x: Floats, categorical: bool, spline_columns: int) -> Term:
    x = x[~np.isnan(x)]
    if not len(x) or x.min() == x.max():
        return Term(np.empty(0), np.empty((0, 0)), np.empty(0), categorical)
    return _contrasts(x) if categorical else _natural_spline(x, spline_columns)


def _contrasts(codes: Floats) -> Term:
    """They treat all levels alike, so that a rare level is not taken to have a larger effect."""
    levels, counts = np.unique(codes, return_counts=True)
    shares, values = counts / len(codes), helmert(len(levels)).T
    values = values - shares @ values
    return Term(levels, values / np.sqrt((shares @ values**2).mean()), np.zeros(len(levels) - 1), True)


def _natural_spline(x: Floats, columns: int) -> Term:
    """Orthonormal over `x`: a straight line, then bends from the smoothest to the roughest."""
    low, high = np.quantile(x, [0.05, 0.95])
    if low < high:
        x = x.clip(low - FENCE * (high - low), high + FENCE * (high - low))
    knots = _knots(x, columns + 1)
    line = (knots - x.mean()) / x.std()
    if len(knots) == 2:
        return Term(knots, line[:, None], np.zeros(1), False)
    cardinal = CubicSpline(line, np.eye(len(knots)), bc_type="natural")
    at_rows = _evaluated(cardinal, (x - x.mean()) / x.std())
    moments = at_rows.T @ at_rows / len(x)
    # The second derivative is linear between knots, so Simpson's rule integrates its square exactly.
    widths, ends = np.diff(line)[:, None], cardinal(line, 2)
    middles = (ends[:-1] + ends[1:]) / 2
    penalty = sum(weight * part.T @ (widths * part) for weight, part in ((1, ends[:-1]), (4, middles), (1, ends[1:])))
    bending = null_space(np.stack([np.ones(len(knots)), line]) @ moments)
    roughness, mixtures = eigh(bending.T @ penalty @ bending, bending.T @ moments @ bending)
    bends = bending @ mixtures
    bends *= np.where(bends[-1] < 0, -1, 1)  # an eigenvector's sign is arbitrary
    return Term(knots, np.column_stack([line, bends]), np.append(0, roughness / roughness[0]), False)


def _knots(x: Floats, count: int) -> Floats:
    knots = np.unique(x)
    if len(knots) > count:
        knots = np.unique(np.quantile(x, np.linspace(0, 1, count), method="inverted_cdf"))
    gaps = np.diff(knots) / (knots[-1] - knots[0])
    apart = (gaps[:-1] >= LEAST_KNOT_GAP) & (knots[-1] - knots[1:-1] >= LEAST_KNOT_GAP * (knots[-1] - knots[0]))
    return knots[np.concatenate([[True], apart, [True]])]
