"""Fitting the mixed model to a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Bools, Floats, reuse_freed_memory, sample_places
from mtsim_core.models.mixed.autocorrelation import NoiseProfile
from mtsim_core.models.mixed.basis import Basis, Term, make_term
from mtsim_core.models.mixed.classes import ClassSearch, find_classes
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.drop_out import levels_need_a_prior, with_mean_course, with_prior_on_levels
from mtsim_core.models.mixed.estimation import TOLERANCE, Block, Estimate, Structure, first_guess
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.heterogeneity import Heterogeneity, heterogeneity
from mtsim_core.models.mixed.jumps import find_jumps
from mtsim_core.models.mixed.parameters import CohortParameters
from mtsim_core.models.mixed.propagation import converge
from mtsim_core.models.mixed.repeats import estimate_repeats, whole_blocks, with_unnamed_repeats
from mtsim_core.models.mixed.results import MixedFit
from mtsim_core.models.mixed.rows import Rows, sample_rows
from mtsim_core.models.mixed.scale_choice import choose_scale
from mtsim_core.models.mixed.scales import Transformed, is_yes_or_no
from mtsim_core.models.mixed.shapes import MOST_OWN_COLUMNS, Shape
from mtsim_core.models.mixed.stayers import has_stayers

# Where tasks cover different ranges, whatever the cohort's curve misses would pass for a difference between them.
FINE_COLUMNS, MOST_REFINED = 24, 2
MOST_TASKS_REFINED = 5000
"""Each task holds several matrices of columns by columns, so one fine term can take four times the memory."""
SIGNIFICANCE = 1e-4
ROWS_FOR_THE_BASIS = 20_000
ROWS_FOR_THE_NOISE, TASKS_FOR_THE_NOISE = 30_000, (10, 400)
SERIAL_FROM, SERIAL_BY_ORDER_FROM = 4, 14
"""The deviance from which the noise is taken to carry over; and that where the rows have only their order"""
WIDENING = 3
UNNAMED_BLOCKS_FROM = 0.5
FIRST_COLUMNS = 2
BENDS_FROM = 2.5
"""Tasks get a bend of their own where its squared scores lie this many standard errors above what noise gives."""


def refined(basis: Basis, tasks: Sequence[Rows]) -> Basis:
    """By an F test of lack of fit, in a least-squares fit of one set of curves to the changes within all tasks."""
    sizes = np.array([len(task.y) for task in tasks])

    def within(columns: Floats) -> Floats:
        return columns - np.repeat(np.add.reduceat(columns, sizes.cumsum() - sizes) / sizes[:, None], sizes, axis=0)

    values, y = np.concatenate([task.values for task in tasks]), np.concatenate([task.y for task in tasks])
    coarse = within(basis(values))
    solve = np.linalg.pinv(coarse.T @ coarse, rtol=1e-10, hermitian=True)

    def unexplained(columns: Floats) -> Floats:
        return (columns := within(columns)) - coarse @ (solve @ (coarse.T @ columns))

    residuals, terms, gains = unexplained(y[:, None])[:, 0], list(basis.terms), {}
    left, degrees = residuals @ residuals, len(y) - len(tasks) - basis.size - FINE_COLUMNS
    for feature, term in enumerate(terms):
        if term.categorical or len(term.knots) < 3 or degrees < FINE_COLUMNS or left <= 1e-12 * y.var() * len(y):
            continue
        fine = make_term(values[:, feature], False, FINE_COLUMNS)
        if (added := len(fine.knots) - len(term.knots)) > 0:
            columns = unexplained(fine(values[:, feature]))
            pull = columns.T @ residuals
            gain = pull @ np.linalg.pinv(columns.T @ columns, rtol=1e-8, hermitian=True) @ pull
            if stats.f.sf(gain / added * degrees / max(left - gain, 1e-12 * left), added, degrees) < SIGNIFICANCE:
                gains[feature] = gain, fine
    for feature in sorted(gains, key=lambda feature: -gains[feature][0])[:MOST_REFINED]:
        terms[feature] = gains[feature][1]
    return Basis(tuple(terms))


@dataclass(frozen=True, kw_only=True)
class Options:
    spline_columns: int = 6
    noise_rows: float = 8
    """The pseudo-rows that draw each task's noise toward the cohort's; infinity gives one noise level."""
    shrink_means: bool = True
    off_zero: float | None = 1
    """For the last fit, which gives the bands; None leaves that fit out, unless there are classes to fit."""
    classes: bool = True
    scale: str = "auto"
    terms: Mapping[int, Term] = field(default_factory=dict)
    """Ready-made terms, by the place of their feature"""
    tolerance: float = TOLERANCE
    seed: int = 0


def fit_mixed(tasks: Sequence[Rows], categorical: Sequence[bool], options: Options | None = None) -> MixedFit:
    """One model of all `tasks`."""
    reuse_freed_memory()
    options, tasks = options or Options(), _without_false_order(tasks)
    some = sample_rows(tasks, ROWS_FOR_THE_BASIS, options.seed, least=3)
    pooled = np.concatenate([task.values for task in some])
    terms = enumerate(Basis.of(pooled, categorical, options.spline_columns).terms)
    basis = Basis(tuple(options.terms.get(place, term) for place, term in terms))
    basis = refined(basis, some) if len(tasks) <= MOST_TASKS_REFINED else basis
    moments = basis.second_moments(pooled)
    design, structure, single, profile = _with_one_class(tasks, basis, options, np.ones(len(tasks), bool))
    differences, timed = heterogeneity(design, structure, single, profile, moments), design.follows_time

    def classes(design: Design, structure: Structure, single: Estimate, differences: Heterogeneity) -> ClassSearch:
        wanted = options.classes and any(differences.differs)
        return find_classes(design.grams, structure, single, basis, moments, options.seed) if wanted else ClassSearch()

    search, apart = classes(design, structure, single, differences), differences.differing[timed]
    # Where tasks differ over time for good, their own curves have taken up any jumps.
    lasting = (apart & ~differences.drifting[timed]).any() or (apart.any() and search.start is not None)
    searched = profile is not None and timed.any() and not lasting
    if searched and (jumps := find_jumps(design, single.posterior(design.grams).coefficients)):
        design, structure, single, profile = _with_one_class(tasks, basis, options, ~jumps.tasks)
        differences = heterogeneity(design, structure, single, profile, moments, (differences, jumps.p))
        # Tasks that had only drifted apart may have flares, whose times would pass for groups under so little noise.
        search = search if apart.any() else classes(design, structure, single, differences)
    own_shares = _own_shares(design.grams, single, moments)
    structure, final = search.start or (structure, single)
    if options.off_zero or search.start:
        # A variance that is estimated as 0 is seldom truly 0, and would make every band too narrow.
        structure = replace(structure, off_zero=options.off_zero or structure.off_zero)
        design, final = converge(design, structure, final)
        final = with_mean_course(design, final, with_prior_on_levels(design, structure, final)[1])
        final = replace(final, converged=final.converged and single.converged)
    cohort = CohortParameters.of(design, final.posterior(design.grams))
    return MixedFit(cohort, design, design.grams, structure, final, differences, own_shares, search.candidates, profile)


def _with_one_class(
    tasks: Sequence[Rows], basis: Basis, options: Options, steady: Bools
) -> tuple[Design, Structure, Estimate, NoiseProfile | None]:
    """Only the `steady` tasks have a say in how skewed the scale is, and in the noise."""
    design, structure, single, profile = _with_scale_and_noise(tasks, basis, options, steady)
    if (shape := profile and profile.shape) and not design.scale.linear:  # a dip in some passes for a skewed score
        design, structure, single, profile = _with_scale_and_noise(tasks, basis, options, steady, shape)
    return *_with_bends(design, structure, single, shape.main_bends if shape else ()), profile


def _with_scale_and_noise(
    tasks: Sequence[Rows], basis: Basis, options: Options, steady: Bools, shape: Shape | None = None
) -> tuple[Design, Structure, Estimate, NoiseProfile | None]:
    """With straight lines. While the scale is chosen, tasks may also differ by the bends of a `shape`."""

    def structure_of(design: Design) -> Structure:
        lines = _straight_lines(design, options)
        if lines.blocks[0].kind == "free" and levels_need_a_prior(design.rows):  # else chance lows pass for a skew
            lines = replace(lines, blocks=[replace(lines.blocks[0], kind="shared"), *lines.blocks[1:]])
        if shape is None:
            return lines
        bent = Block(np.arange(basis.columns[shape.feature][0], max(shape.main_bends) + 1))
        return replace(lines, blocks=[bent if bent.columns[0] in each.columns else each for each in lines.blocks])

    design = Design.of(tasks, basis, choose_scale(tasks, basis, options.scale, structure_of, steady, options.seed))
    structure = _straight_lines(design, options)
    design = _with_repeats(design, structure, options.seed)
    design, single, profile = _with_serial_noise(design, structure, steady, options.seed)
    return design, structure, single, profile


def _without_false_order(tasks: Sequence[Rows]) -> Sequence[Rows]:
    """A table that was sorted by its target has lost the order in which its rows were measured."""
    if any(task.has_time or task.times is None for task in tasks):
        return tasks
    moves = np.concatenate([np.diff(task.y[np.argsort(np.asarray(task.times))]) for task in tasks])
    return [replace(task, times=None) for task in tasks] if (moves >= 0).all() or (moves <= 0).all() else tasks


def _straight_lines(design: Design, options: Options) -> Structure:
    """The cohort's curves may bend, and tasks differ from them by an intercept and a straight line for each feature."""
    # Under a prior, a high first visit would pass for a falling course. Tied scores say too little to do without.
    # Beside a floor or a ceiling the prior is wide, since a level that goes with the slope would hide that slope.
    widening = WIDENING if isinstance(design.scale, Transformed) else 1
    blocks = [Block(np.zeros(1, np.intp), "shared" if design.scale.bounded else "free", widening)]
    groups, scales = np.full(design.basis.size, -1), np.ones(design.basis.size)
    for term, columns in zip(design.basis.terms, design.basis.columns, strict=True):
        if len(columns):
            blocks.append(Block(columns, "shared") if term.categorical else Block(columns[:1]))
            scales[columns] = 1 / np.maximum(term.roughness, 1)
            if options.shrink_means:
                groups[columns] = groups.max() + 1 + (term.roughness > 0)
    noise_rows = None if is_yes_or_no(design.scale) else options.noise_rows
    return Structure(blocks, groups, scales, noise_rows, tolerance=options.tolerance)


def _first_fit(design: Design, structure: Structure) -> tuple[Design, Estimate]:
    return converge(design, structure, first_guess(design.grams, structure))


def _with_repeats(design: Design, structure: Structure, seed: int) -> Design:
    """With the variance that the rows of a block share. Repeats that nobody named count only if that is large."""
    tasks = design.tasks if design.has_repeats else with_unnamed_repeats(design.tasks)
    if tasks is None:
        return design

    def fitted(design: Design, bends: bool) -> tuple[Design, Structure, Estimate]:
        design, single = _first_fit(design, structure)
        return _with_bends(design, structure, single) if bends else (design, structure, single)

    noise = estimate_repeats(
        Design.of(whole_blocks(tasks, ROWS_FOR_THE_NOISE, seed), design.basis, design.scale), fitted
    )
    if design.has_repeats:
        return design.with_noise(noise)
    return Design.of(tasks, design.basis, design.scale, noise) if noise.block >= UNNAMED_BLOCKS_FROM else design


def _with_serial_noise(
    design: Design, structure: Structure, steady: Bools, seed: int
) -> tuple[Design, Estimate, NoiseProfile | None]:
    """Fitted with straight lines, and with noise that carries over if the rows show any."""
    sample, stayers = _samples_for_the_noise(design, steady, seed)
    whole = sample is design
    sample, single = _first_fit(sample, structure)
    profile, timed = NoiseProfile.of(sample, structure, single, stayers), design.tasks[0].has_time
    enough = SERIAL_FROM if timed else SERIAL_BY_ORDER_FROM
    profile = profile and profile.with_shape()
    if profile and profile.evidence >= enough:
        sample, single = converge(sample.with_noise(profile.best), structure, single)
        if not design.scale.exact:  # the sites have moved with the noise
            profile = replace(profile, design=sample, single=single)
            sample, single = converge(sample.with_noise(profile.best), structure, single)
    elif not timed:  # so that the order of the rows changes nothing
        profile = None
    if not steady.all():
        # A jump would pass for its task's noise, and curves that are free to follow it would take up the others'.
        own = dict(zip(sample.tasks, single.noises, strict=True))
        design = replace(design, noises=np.array([own.get(task, single.prior.noise) for task in design.tasks]))
    if not whole:
        start = replace(first_guess(design.grams, structure), noises=np.full(len(design.tasks), single.prior.noise))
        sample, single = converge(design.with_noise(sample.noise), structure, replace(start, prior=single.prior))
    return sample, single, profile


def _samples_for_the_noise(design: Design, steady: Bools, seed: int) -> tuple[Design, Design | None]:
    """Of the tasks that show any noise, and in proportion to that, of any stayers."""

    def sampled(among: Bools, most: int) -> Design:
        tasks = [design.tasks[place] for place in np.flatnonzero(among)[sample_places(among.sum(), most, seed)]]
        return design if len(tasks) == len(among) else Design.of(tasks, design.basis, design.scale, design.noise)

    count = int(np.clip(ROWS_FOR_THE_NOISE * len(design.tasks) // len(design.rows.y), *TASKS_FOR_THE_NOISE))
    noisy = steady & ~design.constant & ((np.diff(design.rows.starts) > 1) | (not design.scale.exact))
    if not noisy.any():
        return sampled(~noisy, count), None
    stayers = min(int(design.constant.sum() * min(count / noisy.sum(), 1)), TASKS_FOR_THE_NOISE[1])
    return sampled(noisy, count), sampled(design.constant, stayers) if stayers and has_stayers(design) else None


def _with_bends(
    design: Design, structure: Structure, fitted: Estimate, needed: Sequence[int] = ()
) -> tuple[Design, Structure, Estimate]:
    while grown := _with_more_bends(design.basis, design.grams, structure, fitted, needed):
        structure = grown[0]
        design, fitted = converge(design, *grown)
    return design, structure, fitted


def _with_more_bends(
    basis: Basis, grams: Grams, structure: Structure, fitted: Estimate, needed: Sequence[int]
) -> tuple[Structure, Estimate] | None:
    """Each feature's next bend that is `needed`, or on which scores vary beyond noise, with all smoother ones."""
    posterior = fitted.posterior(grams)
    information = posterior.information.diagonal(axis1=1, axis2=2).clip(0)
    excess = (posterior.scores[:, 0] ** 2 - information).sum(axis=0)
    size = (information**2).sum(axis=0) + 1e-12
    variances, errors = fitted.prior.covariance.diagonal(), np.sqrt(2 / size)
    sizes = excess / size
    sure = np.isin(np.arange(len(sizes)), needed) | (sizes > 2 * BENDS_FROM * errors)
    wanted = sure | (sizes > BENDS_FROM * errors)
    for columns in filter(len, basis.columns):  # tasks whose slopes differ seldom differ by straight lines alone
        wanted[columns[:FIRST_COLUMNS]] |= variances[columns[0]] > BENDS_FROM * errors[columns[0]]
        wanted[columns[MOST_OWN_COLUMNS:]] = False
    wanted &= variances == 0
    plain = wanted & sure
    if not wanted.any():
        return None
    blocks, covariance = [structure.blocks[0]], fitted.prior.covariance.copy()
    for block, columns in zip(structure.blocks[1:], filter(len, basis.columns), strict=True):
        if wanted[columns].any():
            last = max([wanted[columns].argmax(), *np.flatnonzero(plain[columns])])
            added = columns[len(block.columns) : last + 1]
            covariance[added, added] = min(max(sizes[columns[last]], errors[columns[last]]), 1.0)
            block = Block(columns[: last + 1])
        blocks.append(block)
    return replace(structure, blocks=blocks), replace(fitted, prior=replace(fitted.prior, covariance=covariance))


def _own_shares(grams: Grams, single: Estimate, moments: Floats) -> Floats:
    """For each task, the share of the prior variance of its curves that its own rows remove."""
    posterior = single.posterior(grams)
    left = (moments[np.ix_(posterior.varying, posterior.varying)] @ posterior.root * posterior.root).sum(axis=(1, 2))
    total = (single.prior.covariance * moments).sum()
    return (1 - left / total).clip(0, 1) if total else np.zeros(len(left))
