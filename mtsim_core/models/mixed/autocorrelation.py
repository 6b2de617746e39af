"""How much of the noise carries over from one visit to the next, and tests that allow for the doubt about that.

The likelihood is worked out on a grid of the serial noise's range and share, and interpolated in between.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy import special
from scipy.interpolate import RectBivariateSpline

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.caching import memoize
from mtsim_core.models.mixed.design import Design, Noise
from mtsim_core.models.mixed.estimation import Block, Estimate, Structure, estimate
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.posterior import Prior
from mtsim_core.models.mixed.shapes import Shape, likeliest_shape
from mtsim_core.models.mixed.uneven_noise import uneven_variances

SHORTEST_RANGE, LONGEST_FITTED, LONGEST_TESTED = 0.6, 2.5, 3.5
"""In usual gaps between visits. The correlations over one such gap are 0.19, 0.67 and 0.75."""
SHARE_OF_THE_RECORD = 0.4
"""On longer records, the tested range may be this share of them. What fades more slowly is the task's own course."""
SLOWER = np.array([3, 25])
"""Further ranges, as multiples of the longest tested. The last is ten records or more, as good as a random walk."""
AT_THE_BOUNDS = 3 / 8
"""The share of a chi-square with two degrees that a p value gains. One parameter on its bound adds up to a quarter
(Self and Liang, 1987). A random walk has both its range and its share there, and simulated ones need this much."""
RANGES, FINE_RANGES = 5, 41
ROOTS = np.array([0, 0.28, 0.54, 0.77, 0.93, 0.997])
"""Of the serial share of a change between two visits"""
FINE_ROOTS = np.linspace(0, ROOTS[-1], 41)
STEPS = 12
FEWEST_GAPS = 20
SIGNIFICANCE_OF_A_SHAPE, FIRST_LOOK = 1e-4, 0.8
LEAST_GAIN_OF_A_TASK = 0.25
"""In deviance. Among hundreds of tasks, a shape also gains from noise that merely fades in another way."""

Test = Callable[[Grams, Prior, Floats, Ints], float]
"""The p value of some columns, given each task's noise"""


@dataclass(frozen=True, eq=False)
class NoiseProfile:
    """The cohort fitted under each noise of the grid, where tasks differ by straight lines and by any `shape`.

    Freer curves of their own would take up the noise that carries over.
    """

    design: Design
    structure: Structure
    single: Estimate
    gap: float
    record: float
    """The median one, in usual gaps"""
    longest: float
    """The longest range that a test of differences allows for, in usual gaps"""
    stayers: Design | None = None
    """Tasks that never change, and not by chance. They say nothing of the noise, but others may differ from them."""
    bounded: "NoiseProfile | None" = None
    """The profile that this one continues up to a random walk"""
    shape: Shape | None = None
    shape_p: float = 1.0
    """Of no such shape, under any noise"""

    @classmethod
    def of(
        cls, design: Design, structure: Structure, single: Estimate, stayers: Design | None
    ) -> "NoiseProfile | None":
        """`single` is the estimate with one class. None where too few visits have a time."""
        rows = design.rows
        steps = np.isfinite(rows.gaps) & (rows.gaps > 0)
        if steps.sum() < FEWEST_GAPS:
            return None
        gap, records = float(np.median(rows.gaps[steps])), rows.by_task(np.where(steps, rows.gaps, 0))
        # With no feature to stand for the time, slow noise is all that is left to explain a drift.
        share = SHARE_OF_THE_RECORD if design.follows_time.any() else 4
        record = float(np.median(records[records > 0]) / gap)
        return cls(design, structure, single, gap, record, max(LONGEST_TESTED, share * record), stayers)

    @cached_property
    def unbounded(self) -> "NoiseProfile":
        """With noise that may fade as slowly as it likes."""
        return replace(self, bounded=self)

    @cached_property
    def uneven(self) -> "NoiseProfile":
        """With more noise at some times than at others, where the rows show that and no shape explains it."""
        if self.shape:
            return self
        variances = uneven_variances(self._narrow.with_noise(self.best), self._own[1], self._independent)
        if variances is None:
            return self
        return replace(self, design=replace(self.design, sites=replace(self.design.sites, variances=variances)))

    def with_shape(self) -> "NoiseProfile":
        """With the likeliest shape over time, if that fits far better than any noise can."""
        shape = likeliest_shape(self.single.posterior(self.design.grams), self.design.basis, self.design.follows_time)
        if shape is None:
            return self
        bent, degrees = replace(self, shape=shape), len(shape.bends) + 1
        needed = max(special.chdtri(degrees, SIGNIFICANCE_OF_A_SHAPE), LEAST_GAIN_OF_A_TASK * len(self.design.tasks))
        if bent._gain_at_the_best_range(self) < FIRST_LOOK * needed or bent._gain_over(self) < needed:
            return self
        alike = bent if self.uneven is self else replace(self.uneven, shape=shape)
        gain = min(alike._gain_over(self.uneven), alike._gain_over(self.uneven.unbounded))
        return self if gain < needed else replace(bent, shape_p=special.chdtrc(degrees, gain))

    def _gain_at_the_best_range(self, rival: "NoiseProfile") -> float:
        """A first look, on one row of the grid. It comes within a few percent of the whole grid's."""
        best = rival._fine_ranges[rival._deviances.min(axis=1).argmin()]
        gaps = self._ranges[np.abs(np.log(self._ranges / best)).argmin()]
        own, other = (min(map(each._deviance, each._row(gaps))) for each in (self, rival))
        return other - own

    def _gain_over(self, rival: "NoiseProfile") -> float:
        return float(rival._deviances.min() - self._deviances.min())

    @cached_property
    def _base(self) -> Noise:
        """The noise with no serial part, but with changes between visits that are as large."""
        noise = self.design.noise
        change = noise.serial * -np.expm1(-self.gap / noise.range)
        return replace(noise, block=noise.block + change, serial=0.0) if self.design.has_repeats else Noise()

    @property
    def _of_a_visit(self) -> float:
        """The variance of a visit's mean under `_base`."""
        return self._base.block + float(self.design.rows.opens.mean())

    @cached_property
    def _ranges(self) -> Floats:
        """Those that are fitted, in usual gaps."""
        ranges = np.geomspace(SHORTEST_RANGE, self.longest, RANGES)
        return np.append(ranges, SLOWER * self.longest) if self.bounded else ranges

    @cached_property
    def _fine_ranges(self) -> Floats:
        return np.geomspace(SHORTEST_RANGE, self._ranges[-1], FINE_RANGES)

    def _interpolated(self, values: list[list[float]] | Floats) -> Floats:
        return RectBivariateSpline(*self._axes(self._ranges, ROOTS), values)(*self._axes(self._fine_ranges, FINE_ROOTS))

    def _axes(self, gaps: Floats, roots: Floats) -> tuple[Floats, Floats]:
        """On which the deviance is close to a cubic. It levels off at long ranges, and is steep near either end of the
        share. Along the share itself, a spline would overshoot by enough to favour a random walk."""
        return -np.log(1 / gaps + 1 / (SLOWER[0] * self.longest)), np.log((0.1 + roots**2) / (1.2 - roots**2))

    def _noise(self, gaps: float, root: float) -> Noise:
        base, serial = self._base, root**2 * self._of_a_visit / -np.expm1(-1 / gaps)
        return Noise(*map(float, (1 - root**2, (1 - root**2) * base.block, serial, gaps * self.gap, base.repeat)))

    @cached_property
    def _own(self) -> tuple[Floats, Structure]:
        """What tasks differ by, as (columns of the basis, curves), and its structure."""
        whole, identity = self.structure, np.eye(self.design.basis.size)
        columns = np.concatenate([block.columns for block in whole.blocks])
        curves, blocks = identity[columns], [replace(b, columns=columns.searchsorted(b.columns)) for b in whole.blocks]
        if self.shape:  # it may go with the slope
            slope = columns.searchsorted(self.design.basis.columns[self.shape.feature][0])
            blocks = [Block(np.array([slope, len(curves)])) if slope in each.columns else each for each in blocks]
            curves = np.vstack([curves, self.shape.weights @ identity[self.shape.bends]])
        # The cohort's curves are taken out already, and a prior keeps collinear lines from going astray.
        groups = np.where(np.arange(len(curves)) == 0, -1, 0)
        return curves.T, Structure(blocks, groups, np.ones(len(curves)), whole.noise_rows)

    def _deviance(self, fitted: Estimate) -> float:
        """Each task has a noise level of its own, or a few noisy ones would be the evidence on the noise of all."""
        ratios, noise_rows = fitted.prior.noise / fitted.noises, min(self.structure.noise_rows or 0, 1e6)
        return noise_rows * (ratios - np.log(ratios) - 1).sum() - 2 * fitted.log_likelihood

    @cached_property
    def _narrow(self) -> Design:
        return self.design.given(self._own[0], self.single.prior.means[0])

    def _fitted(self, gaps: float, root: float, start: Estimate) -> Estimate:
        return estimate(self._narrow.with_noise(self._noise(gaps, root)).strata()[0], self._own[1], start, STEPS)

    @cached_property
    def _independent(self) -> Estimate:
        if self.bounded:
            return self.bounded._independent
        curves, prior, tasks = self._own[0], self.single.prior, len(self.single.noises)
        prior = replace(prior, covariance=curves.T @ prior.covariance @ curves + 0.01 * np.eye(curves.shape[1]))
        return self._fitted(1, 0, Estimate(prior, np.full(tasks, prior.noise), np.ones((tasks, 1)), np.ones(2)))

    @memoize
    def _row(self, gaps: float) -> list[Estimate]:
        """The fits of one range. Each starts from that with less serial noise."""
        if self.bounded and gaps <= self.longest:
            return self.bounded._row(gaps)
        fits = [self._independent]
        for root in ROOTS[1:]:
            fits.append(self._fitted(gaps, root, fits[-1]))
        return fits

    @property
    def _fits(self) -> list[list[Estimate]]:
        return list(map(self._row, self._ranges))

    @cached_property
    def _deviances(self) -> Floats:
        return self._interpolated([list(map(self._deviance, row)) for row in self._fits])

    @cached_property
    def deviances(self) -> Floats:
        """On the fine grid, from the best."""
        return self._deviances - self._deviances.min()

    @property
    def evidence(self) -> float:
        """The deviance of independent noise."""
        return float(self.deviances[0, 0])

    @property
    def best(self) -> Noise:
        """Its range is shorter than a test allows, so that the curves follow whatever may be a task's own course."""
        allowed = self.deviances[self._fine_ranges <= self.longest * LONGEST_FITTED / LONGEST_TESTED]
        return self._at(*np.unravel_index(allowed.argmin(), allowed.shape))

    def plausible(self) -> list[Noise]:
        """One for each half of the likelihood: the half that drifts less over a record, and then the other."""
        places, roots = (each.ravel() for each in np.indices(self.deviances.shape))
        gaps = self._fine_ranges[places]
        # How much more the noise changes over a record than over one gap
        order = np.argsort(FINE_ROOTS[roots] ** 2 * (np.expm1(-self.record / gaps) / np.expm1(-1 / gaps) - 1))
        cells, masses = np.column_stack([places, roots])[order], special.softmax(-self.deviances.ravel()[order] / 2)
        ends = (np.diff(masses[::way].cumsum().clip(0, 0.5), prepend=0) @ cells[::way] * 2 for way in (1, -1))
        return [self._at(*end.round().astype(int)) for end in ends]

    def _at(self, place: int | np.integer, root: int | np.integer) -> Noise:
        """On the fine grid."""
        noise = self._noise(float(self._fine_ranges[place]), float(FINE_ROOTS[root]))
        if not self.design.has_repeats:
            return noise
        # The rows of a block still set the unit, so the visits' part is scaled back to it.
        sizes = np.exp(self._interpolated(np.log([[fitted.prior.noise for fitted in row] for row in self._fits])))
        size, of_rows = float(sizes[place, root] / sizes[0, 0]), self._of_a_visit - self._base.block
        block = max(size * noise.independent * self._of_a_visit - of_rows, 0.0)
        return replace(noise, independent=1.0, block=block, serial=size * noise.serial)

    def p_values(self, tests: Sequence[tuple[Ints, Test]]) -> Floats:
        """For each test and its columns, the least sum of its z² and the noise's deviance: a profile likelihood ratio.

        The tests share the passes over the rows, one for each noise of the grid.
        """
        curves = self._own[0]
        lines = np.flatnonzero(curves.any(axis=1))
        every = np.union1d(lines, np.concatenate([tested for tested, _ in tests]))
        designs = [self.design, self.stayers] if self.stayers else [self.design]
        narrow = [design.given(np.eye(len(curves))[:, every], self.single.prior.means[0]) for design in designs]

        def z(gaps: float, root: float, fitted: Estimate) -> Floats:
            parts = (each.with_noise(self._noise(gaps, root)).strata()[0].without_intercepts() for each in narrow)
            grams, p = reduce(Grams.joined, parts), []
            noises = np.append(fitted.noises, np.full(len(grams.yy) - len(fitted.noises), fitted.prior.noise))
            covariance = curves[every] @ fitted.prior.covariance @ curves[every].T
            covariance += 1e-9 * np.diag(covariance.diagonal())  # a shape alone would be singular
            for tested, test in tests:
                kept = every.searchsorted(np.union1d(lines, tested))
                own = replace(grams, zz=grams.zz.take(kept, 1).take(kept, 2), zy=grams.zy[:, kept])
                prior = replace(fitted.prior, covariance=covariance[np.ix_(kept, kept)])
                p.append(test(own, prior, noises, every[kept].searchsorted(tested)))
            return -special.ndtri(np.clip(np.nan_to_num(p, nan=0.5), 1e-300, 1 - 1e-9))

        independent = z(1, 0, self._independent)
        scores = [
            [independent, *(z(gaps, root, fitted) for root, fitted in zip(ROOTS[1:], row[1:], strict=True))]
            for gaps, row in zip(self._ranges, self._fits, strict=True)
        ]
        fine = map(self._interpolated, np.array(scores).transpose(2, 0, 1))
        squares = [(self.deviances + own.clip(0) ** 2).min() for own in fine]
        return special.ndtr(-np.sqrt(squares)) + bool(self.bounded) * AT_THE_BOUNDS * special.chdtrc(2, squares)
