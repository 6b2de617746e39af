"""The cohort's rows in the columns of a basis, whitened for their noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.parallel import thread_map
from mtsim_core.models.mixed import _kalman_kernels as kalman
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.rows import OrderedRows, Rows
from mtsim_core.models.mixed.scales import Scale, Transformed

MOST_CELLS_HELD = 25_000_000
SHARED_TARGET = 0.01
"""Where a repeat counts for less, the target was measured once and copied to the rows of its block."""
LIKE_TIME = 0.95
UNKNOWN = 1e9
"""A variance so large that nothing is learnt from what has it"""


@dataclass(frozen=True)
class Noise:
    """The variances of the noise's three parts, as multiples of a task's own noise variance."""

    independent: float = 1.0
    block: float = 0.0
    """Shared by the rows of a block"""
    serial: float = 0.0
    """Correlated between two visits as exp(-gap / range)"""
    range: float = 1.0
    repeat: float = 1.0
    """What each row of a block after its first counts for, in the degrees of freedom"""

    @property
    def total(self) -> float:
        return self.independent + self.block + self.serial

    def correlation(self, gap: float) -> float:
        return float(self.serial * np.exp(-gap / self.range) / self.total)


@dataclass(frozen=True, eq=False)
class Sites:
    """What each score says of its latent value, as a normal measurement of it: the sites of expectation propagation."""

    values: Floats
    variances: Floats
    """As multiples of the task's noise variance; 0 where the score gives the latent value"""
    unseen: Floats | float = 0.0
    """For each task, what its squared residuals lack because the sites' own errors are no true noise"""


@dataclass(frozen=True, eq=False)
class Centring:
    """Has the prior hold a task's level at its first visit, so that a gap between tasks is no evidence of a change.

    Drop-out has not chosen that visit. Features other than the time stay about the task's own mean.
    """

    timed: Bools
    """The columns of the time"""
    usual: Floats
    """(columns): the mean over the cohort of where the levels are taken"""
    trend: Floats
    """(columns): how the level goes with that place, since those who enter older may have declined already"""

    @classmethod
    def of(cls, design: "Design", timed: Bools, first_scores: Floats, trending: Bools) -> "Centring":
        """The trend is a ridge regression on the `trending` columns, which gives none where all enter at one time."""
        places = design.own_places(timed)
        entries = (places - places.mean(axis=0)) * trending
        trend = np.linalg.solve(entries.T @ entries + np.eye(len(timed)), first_scores @ entries)
        return cls(timed, places.mean(axis=0), trend)

    def centres(self, design: "Design") -> Floats:
        return design.own_places(self.timed) - self.usual


@dataclass(frozen=True, eq=False)
class Design:
    """The tasks' rows in the columns of a basis, with their scores on a latent scale."""

    tasks: Sequence[Rows]
    basis: Basis
    scale: Scale
    noise: Noise
    rows: OrderedRows
    sites: Sites
    matrix: Floats | None = field(repr=False)
    """Z. That of a large cohort is not kept, since it takes six times the table's memory."""
    membership: Floats | None = None
    """(tasks, classes), where other evidence has settled it"""
    noises: Floats | None = None
    """Each task's noise variance, likewise"""
    centring: Centring | None = None

    @classmethod
    def of(cls, tasks: Sequence[Rows], basis: Basis, scale: Scale, noise: Noise | None = None) -> "Design":
        rows, matrix = OrderedRows.of(tasks), None
        if len(rows.y) * basis.size <= MOST_CELLS_HELD:
            matrix = basis(np.concatenate([task.values for task in tasks])[rows.order])
        return cls(tasks, basis, scale, noise or Noise(), rows, Sites(scale.guess(rows.y), 0 * rows.y), matrix)

    @property
    def values(self) -> Floats:
        """The features' own, in the order of the `rows`."""
        return np.concatenate([task.values for task in self.tasks])[self.rows.order]

    def z(self, batch: slice) -> Floats:
        span = self.rows.of_batch(batch)
        if self.matrix is not None:
            return self.matrix[span]
        return self.basis(
            np.concatenate([task.values for task in self.tasks[batch]])[self.rows.order[span] - span.start]
        )

    def by_batch(self) -> Iterator[tuple[Floats, Ints]]:
        """Z, and each of its rows' task."""
        return ((self.z(batch), self.rows.owner[self.rows.of_batch(batch)]) for batch in self.rows.batches)

    def linear(self, coefficients: Floats) -> Floats:
        """Each row's latent mean, from `coefficients` (tasks, columns)."""
        return np.concatenate([np.vecdot(z, coefficients[owner]) for z, owner in self.by_batch()])

    def given(self, curves: Floats, coefficients: Floats) -> "Design":
        """On these `curves` (columns, any) alone, and with what the cohort's `coefficients` leave of the target."""
        fitted, matrix = zip(*((z @ coefficients, z @ curves) for z, _ in self.by_batch()), strict=True)
        sites = replace(self.sites, values=self.sites.values - np.concatenate(fitted))
        return replace(self, sites=sites, matrix=np.concatenate(matrix))

    def without(self, hidden: Bools) -> "Design":
        """With no say for these rows."""
        return replace(self, sites=replace(self.sites, variances=np.where(hidden, UNKNOWN, self.sites.variances)))

    def with_noise(self, noise: Noise) -> "Design":
        return replace(self, noise=noise)

    @cached_property
    def _filter(self) -> tuple[Floats, Floats, Bools]:
        noise, opens = self.noise, self.rows.opens
        carried = np.exp(-self.rows.gaps / noise.range)
        variances = noise.independent + self.sites.variances
        return kalman.gains(variances, carried, opens, float(noise.serial), float(noise.block)), carried, opens

    def whitened(self, columns: Floats, span: slice) -> Floats:
        return kalman.whitened(np.ascontiguousarray(columns), *(part[span] for part in self._filter))

    def solved(self, columns: Floats, span: slice) -> tuple[Floats, Floats]:
        """R⁻¹ times these rows' `columns`, and the diagonal of R⁻¹, for the noise's covariance R."""
        return kalman.solved(self.whitened(columns, span), *(part[span] for part in self._filter))

    def _columns(self, batch: slice) -> Floats:
        """Z, and then y."""
        return np.column_stack([self.z(batch), self.sites.values[self.rows.of_batch(batch)]])

    def _sums(self, columns: Floats, batch: slice) -> Floats:
        starts = self.rows.starts[batch.start : batch.stop + 1]
        members = np.ones(len(columns)), np.arange(len(columns)), starts - starts[0]
        return csr_array(members, shape=(len(starts) - 1, len(columns))) @ columns

    def _products(self, columns: Floats, batch: slice) -> Floats:
        starts = self.rows.starts[batch.start : batch.stop + 1]
        return kalman.cross_products(np.ascontiguousarray(columns), starts - starts[0])

    @cached_property
    def grams(self) -> Grams:
        rows = self.rows
        products = thread_map(
            lambda batch: self._products(self.whitened(self._columns(batch), rows.of_batch(batch)), batch), rows.batches
        )
        counts = rows.by_task(np.where(rows.opens, 1, self.noise.repeat) * (self.sites.variances < UNKNOWN))
        grams = Grams.of(products, self.sites.unseen, counts, float(np.log(self._filter[0][:, 0]).sum()))
        return replace(
            self._with_centres(grams), membership=self.membership, constant=self.constant, noises=self.noises
        )

    @cached_property
    def ranges(self) -> Floats:
        """Of each task's scores; NaN if it has too few. Where scores are taken as rounded, two often tie by chance."""
        rows, seen = self.rows, self.sites.variances < UNKNOWN
        y = np.append(np.where(seen, rows.y, np.nan), np.nan)
        low, high = (end.reduceat(y, rows.starts[:-1]) for end in (np.fmin, np.fmax))
        return np.where(rows.by_task(seen) > (1 if self.scale.exact else 2), high - low, np.nan)

    @cached_property
    def constant(self) -> Bools:
        """As in `Grams`. At a floor or a ceiling, or within a grade, the latent value may still vary."""
        rows, scale = self.rows, self.scale
        if not isinstance(scale, Transformed):
            return np.zeros(len(self.ranges), bool)
        at_a_bound = np.isin(rows.y, scale.floors + scale.ceilings)
        return (self.ranges <= rows.rounding_error) & (rows.by_task(at_a_bound) == 0)

    @cached_property
    def follows_time(self) -> Bools:
        """Whether each feature rises or falls with the time, from one visit of a task to the next."""
        gaps = self.rows.gaps
        moves = np.sign(np.diff(self.values, axis=0)[(np.isfinite(gaps) & (gaps > 0))[1:]])
        return np.abs(np.nan_to_num(moves).sum(axis=0)) >= LIKE_TIME * max(len(moves), 1)

    @property
    def time_columns(self) -> Bools:
        return np.repeat([False, *self.follows_time], [1, *map(len, self.basis.columns)])

    def task_means(self) -> Floats:
        """(tasks, columns): of Z over each task's rows."""
        sums = np.concatenate([self._sums(self.z(batch), batch) for batch in self.rows.batches])
        return sums / np.diff(self.rows.starts).clip(1)[:, None]

    def first_rows(self) -> Floats:
        """(tasks, columns): Z at each task's first visit, or 0 if it has none."""
        firsts = np.zeros((len(self.tasks), self.basis.size))
        for z, owner in self.by_batch():
            opens = np.diff(owner, prepend=-1) != 0
            firsts[owner[opens]] = z[opens]
        return firsts

    def own_places(self, at_first_visit: Bools | None = None) -> Floats:
        """(tasks, columns): the task's mean of each column, or its first value. It is 0 in the intercept."""
        places = self.task_means()
        if at_first_visit is not None:
            places[:, at_first_visit] = self.first_rows()[:, at_first_visit]
        places[:, 0] = 0
        return places

    def _with_centres(self, grams: Grams) -> Grams:
        """Where levels have a prior, it holds for each task's own rows.

        At the cohort's centre, it would flatten the slopes of those who were seen far from there.
        """
        if self.centring:
            centres = self.centring.centres(self)
            return replace(grams, centres=centres, levels=centres @ self.centring.trend)
        return replace(grams, centres=self.own_places()) if self.scale.bounded else grams

    @property
    def has_repeats(self) -> bool:
        return not self.rows.opens.all()

    def strata(self) -> list[Grams]:
        """The Gram matrices of the blocks' means and, if blocks have several rows, of those rows about their means.

        A test keeps to one of the two. Else the close repeats of a visit would set the noise by which a difference
        between visits is judged.
        """
        if not self.has_repeats:
            return [self.grams]
        rows, noise, weights = self.rows, self.noise, 1 / (self.noise.independent + self.sites.variances)
        between, within, log_determinant = [], [], 0.0
        for batch in rows.batches:
            columns, span = self._columns(batch), rows.of_batch(batch)
            opens, weight, firsts = rows.opens[span], weights[span, None], np.flatnonzero(rows.opens[span])
            totals = np.add.reduceat(weight, firsts)
            means = np.add.reduceat(weight * columns, firsts) / totals
            within.append(self._products(np.sqrt(weight) * (columns - means[opens.cumsum() - 1]), batch))
            steps = np.exp(-rows.gaps[span][firsts] / noise.range), opens[firsts]
            gains = kalman.gains(1 / totals[:, 0], *steps, float(noise.serial), float(noise.block))
            columns[:], log_determinant = 0, log_determinant + np.log(gains[:, 0]).sum()
            columns[firsts] = kalman.whitened(means, gains, *steps)
            between.append(self._products(columns, batch))
        blocks, counts = rows.by_task(rows.opens), np.diff(rows.starts)
        unseen = self.sites.unseen / counts.clip(1)
        strata = [
            replace(
                self._with_centres(Grams.of(between, unseen * blocks, blocks, log_determinant)), constant=self.constant
            ),
            replace(Grams.of(within, unseen * (counts - blocks), counts - blocks), constant=self.constant),
        ]
        return strata[:1] if noise.repeat <= SHARED_TARGET else strata
