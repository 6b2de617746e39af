"""What each task's visits say of its next one, on the latent scale. It takes the place of the rows in a study."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.interpolate import CubicSpline

from mtsim_core._utils.arrays import Bools, Floats, Ints, freeze_arrays
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.design import UNKNOWN, Design
from mtsim_core.models.mixed.parameters import CohortParameters
from mtsim_core.models.mixed.posterior import Posterior

PARTS_OF_THE_SPAN, PARTS_OF_THE_RANGE = 200, 4


@dataclass(frozen=True, eq=False)
class States:
    """Each task's posterior. Its origin and its usual values are rounded, since no row may be stored."""

    origins: Floats
    """The time of its last visit, rounded up; NaN if no visit has a time"""
    coefficients: Floats
    """(tasks, columns)"""
    serial: Floats
    """The serial noise at its origin"""
    covariances: Floats
    """(tasks, k, k): of its level at its usual values, its own columns of time, and its serial noise"""
    variances: Floats
    """(tasks, columns): of the other features' coefficients, whose covariances would grow with their square"""
    usual: Floats
    """(tasks, columns): the mean of the other features' columns over its rows"""
    noises: Floats

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def _parts(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    def take(self, tasks: Ints) -> "States":
        return States(*(part[tasks] for part in self._parts()))

    def extended(self, new: "States") -> "States":
        return States(*map(np.concatenate, zip(self._parts(), new._parts(), strict=True)))

    def fits(self, tasks: int, columns: int) -> bool:
        return (
            self.origins.shape == self.serial.shape == self.noises.shape == self.covariances.shape[:-2] == (tasks,)
            and self.coefficients.shape == self.variances.shape == self.usual.shape == (tasks, columns)
            and all(np.isfinite(part).all() for part in self._parts()[1:])
        )


@dataclass(frozen=True, eq=False)
class Latent:
    """The model's own forecast of some rows."""

    mean: Floats
    variance: Floats
    leads: Floats
    """(rows, 4): what may go with its error, each of which is 0 at the origin"""
    state: Floats
    """(rows, 2): the task's level and its slope at the origin, which may go with the size of the error"""

    def take(self, rows: Bools) -> "Latent":
        return Latent(self.mean[rows], self.variance[rows], self.leads[rows], self.state[rows])


def origin_step(cohort: CohortParameters, time: int) -> float:
    """To which origins are rounded up. Little of the serial noise fades within it."""
    step = float(np.ptp(cohort.basis.terms[time].knots)) / PARTS_OF_THE_SPAN
    return min(step, cohort.noise.range / PARTS_OF_THE_RANGE) if cohort.noise.serial else step


def continued(basis: Basis, time: int, x: Floats) -> Floats:
    """The columns of time, which go on in a straight line beyond the cohort's visits."""
    term = basis.terms[time]
    inside = x.clip(term.knots[0], term.knots[-1])
    return term(inside) + CubicSpline(term.knots, term.values, bc_type="natural")(inside, 1) * (x - inside)[:, None]


def find_states(cohort: CohortParameters, design: Design, posterior: Posterior, time: int) -> States:
    """From the rows that `design` does not hide."""
    rows, basis, noise = design.rows, cohort.basis, cohort.noise
    seen, starts, step = design.sites.variances < UNKNOWN, rows.starts[:-1], origin_step(cohort, time)
    origins = np.ceil(np.fmax.reduceat(np.where(seen, rows.times, np.nan), starts) / step) * step
    shared = np.nan_to_num(seen * noise.serial * np.exp(-np.abs(origins[rows.owner] - rows.times) / noise.range))

    # Given the coefficients, the serial noise at the origin is a weighted sum of the residuals.
    weights, (pulls, usual) = np.empty(len(seen)), np.empty((2, len(starts), basis.size))
    for batch in rows.batches:
        z, span = design.z(batch), rows.of_batch(batch)
        weights[span] = design.solved(shared[span, None], span)[0][:, 0]
        pulls[batch], usual[batch] = (
            np.add.reduceat(z * each[span, None], starts[batch] - span.start) for each in (weights, seen)
        )
    others, coefficients = ~np.isin(np.arange(basis.size), [0, *basis.columns[time]]), posterior.coefficients
    usual = others * np.round(usual / usual[:, :1], 1)
    serial = rows.by_task(weights * design.sites.values) - np.vecdot(pulls, coefficients)

    own = np.intersect1d([0, *basis.columns[time]], posterior.varying)
    parts = np.concatenate([np.tile(np.eye(basis.size)[own], (len(starts), 1, 1)), -pulls[:, None]], axis=1)
    parts[:, 0] += usual
    classes = posterior.prior.means + posterior.deviations - coefficients[:, None]
    classes *= np.sqrt(posterior.membership)[..., None]
    root = np.concatenate([parts[..., posterior.varying] @ posterior.root, parts @ classes.mT], axis=2)
    covariances, variances = root @ root.mT, (classes**2).sum(axis=1)
    covariances[:, -1, -1] += posterior.noises * (noise.serial - rows.by_task(weights * shared)).clip(0)
    variances[:, posterior.varying] += (posterior.root**2).sum(axis=2)
    return States(origins, coefficients, serial, covariances, variances * others, usual, posterior.noises)


def covariance_within(design: Design) -> Floats:
    """Of each feature's columns about a task's own mean; 0 between features."""
    rows, basis, total = design.rows, design.basis, np.zeros((design.basis.size,) * 2)
    for batch in rows.batches:
        z, sizes = design.z(batch), np.diff(rows.starts)[batch, None]
        sums = np.add.reduceat(z, rows.starts[batch] - rows.starts[batch.start])
        total += z.T @ z - sums.T @ (sums / sizes)
    feature = np.repeat(np.arange(1 + len(basis.terms)), [1, *map(len, basis.columns)])
    return (feature[:, None] == feature) * total / max(len(rows.y) - len(design.tasks), 1)


def forecast_latent(
    cohort: CohortParameters, states: States, within: Floats, values: Floats, time: int, soonest: float
) -> Latent:
    """`states` has a task for each row of `values`, in which NaN stands for an unknown value.

    A visit that comes before `soonest` gets as much new noise as one that comes then, since no less was tested.
    """
    basis, noise, columns = cohort.basis, cohort.noise, cohort.basis.columns[time]
    unknown = np.repeat(np.isnan(values), list(map(len, basis.columns)), axis=1)
    unknown = np.pad(unknown, [(0, 0), (1, 0)])
    z = np.where(unknown, states.usual, basis(values))
    z[:, columns], start = continued(basis, time, values[:, time]), continued(basis, time, states.origins)
    ahead = values[:, time] - states.origins
    carried = np.exp(-np.abs(ahead) / noise.range)

    loads = np.column_stack([z[:, 0], z[:, columns[: states.covariances.shape[1] - 2]], carried])
    variance = np.vecdot(loads, np.matvec(states.covariances, loads))
    variance += np.vecdot((z - states.usual) ** 2, states.variances)
    variance += np.vecdot(
        unknown, states.coefficients @ within * states.coefficients + states.variances * within.diagonal()
    )
    variance += states.noises * (noise.total - noise.serial * np.minimum(carried, np.exp(-soonest / noise.range)) ** 2)

    deviations = states.coefficients - cohort.prior.shares @ cohort.prior.means
    level = states.coefficients[:, 0] - cohort.level + np.vecdot(start, deviations[:, columns])
    change = np.vecdot(z[:, columns] - start, deviations[:, columns])
    leads = np.column_stack([ahead, ahead * level, change, (1 - carried) * states.serial]) * (ahead > 0)[:, None]
    own, step = states.coefficients[:, columns], origin_step(cohort, time)
    now = states.coefficients[:, 0] + np.vecdot(states.usual, states.coefficients) + np.vecdot(start, own)
    state = np.column_stack(
        [now + states.serial, np.vecdot(continued(basis, time, states.origins + step) - start, own)]
    )
    return Latent(np.vecdot(z, states.coefficients) + carried * states.serial, variance, leads, state / [1, step])
