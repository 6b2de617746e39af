"""Which scale a target has. Each that its values allow is fitted to a sample, and scored on each row left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy import stats
from scipy.interpolate import BSpline
from scipy.optimize import nnls

from mtsim_core._utils.arrays import Bools, Floats, sample_places
from mtsim_core.errors import MtsimError
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.estimation import Estimate, Structure, estimate, first_guess
from mtsim_core.models.mixed.increments import accumulation
from mtsim_core.models.mixed.inner_bounds import inner_bounds
from mtsim_core.models.mixed.posterior import Marginal
from mtsim_core.models.mixed.propagation import STEPS_OF_A_ROUND, Cavities, propagated
from mtsim_core.models.mixed.rows import OrderedRows, Rows, sample_rows
from mtsim_core.models.mixed.scales import Counts, Grades, Scale, Transformed, Truncated, normal_scale

MOST_TASKS, MOST_ROWS = 200, 4000
MOST_GRADES, MOST_NAMED_GRADES = 9, 100
ROWS_OF_A_GRADE = 5
PILE_SHARE, PILE_ROWS = 0.02, 4
"""The lowest or highest score is a floor or a ceiling if this share of the rows, and this many, have it."""
LEAST_EVIDENCE = 2.5
"""Standard errors, over tasks, by which a scale must score better than the plainer one"""
ROUNDS = 8
OFFSETS, TAIL = np.array([0.02, 0.1, 0.5, 2.5]), 0.01
WIDE_RANGE = 1000
"""From this ratio of the highest score to the lowest, a fitted link bends to the few highest, which set the mean."""
GAIN_OVER_THE_LOGARITHM = 4
POINTS, KNOTS = 60, 6
FEWEST_LEAVING, NEARLY_ALL = 5, 0.85
NARROWEST = 1e-5
LEAST_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class _Trial:
    design: Design
    fitted: Estimate
    scores: Floats
    """Each task's log chance of its scores"""

    def beats(self, other: "_Trial", errors: float = LEAST_EVIDENCE) -> bool:
        """No few tasks may decide. Few give a poor standard error, so it is at least that of a likelihood ratio."""
        gains = self.scores - other.scores
        gains = gains.clip(-(limit := np.quantile(np.abs(gains), 0.9)), limit)
        error = max(float(gains.std() * np.sqrt(len(gains))), np.sqrt(2 * abs(gains.sum())))
        return bool(gains.sum() > errors * error)


def choose_scale(
    tasks: Sequence[Rows],
    basis: Basis,
    asked: str,
    structure_of: Callable[[Design], Structure],
    among: Bools,
    seed: int,
) -> Scale:
    """`asked` is a choice of `Settings.scale`. All tasks show the bounds, and the rest is fitted `among` some."""
    y = np.concatenate([task.y for task in tasks])
    levels, counts = np.unique(y, return_counts=True)
    within = np.sqrt(sum(task.y.var() * len(task.y) for task in tasks if len(task.y)) / len(y))
    # Intercepts that lie very far apart would leave no digits for the noise, least of all where there is none.
    changes = within > 1e-9 * y.std()
    normal = normal_scale(float(y.mean()), float(max(within, 1e-3 * y.std()) if changes else y.std()) or 1.0)
    whole = not (levels % 1).any()
    countable = whole and levels[0] >= 0
    if asked == "counts" and not countable:
        raise MtsimError("The scale 'counts' needs a target of whole numbers, none of them negative.")
    if asked == "grades" and len(levels) > MOST_NAMED_GRADES:
        raise MtsimError(f"The scale 'grades' takes {MOST_NAMED_GRADES} values, and the target has {len(levels):,}.")
    if asked == "normal" or len(levels) < 2 or not changes:
        return normal
    if asked == "counts":
        return Counts(float(y.mean()))
    if len(levels) == 2:
        return Grades(levels, stats.norm.ppf(counts[:1] / len(y)))

    if asked == "auto" and any(_is_inflated(tasks, bound) for bound in levels[[0, -1]]):
        return normal
    # On a logarithmic scale, the rate at which events add up would pass for a task's level.
    unbounded = counts[-1] < max(PILE_SHARE * len(y), PILE_ROWS)
    if asked == "auto" and levels[0] == 0 and countable and unbounded and accumulation(OrderedRows.of(tasks)) > 0:
        return normal

    graded = asked == "grades" or (asked == "auto" and len(levels) <= min(MOST_GRADES, len(y) / ROWS_OF_A_GRADE))
    floors, ceilings = inner_bounds(tasks) if asked in ("auto", "bounded") and not graded else ((), ())
    tasks = list(compress(tasks, among))
    if not graded:
        # A constant task would favour any scale that is stretched where it lies. At an end it may show a bound.
        constant, bounds = Design.of(tasks, basis, normal).constant, [*levels[[0, -1]], *floors, *ceilings]
        tasks = [task for task, flat in zip(tasks, constant, strict=True) if not flat or task.y[0] in bounds]
    # Repeats of a visit would foretell each other on any scale.
    chosen = (tasks[place] for place in sample_places(len(tasks), MOST_TASKS, seed))
    random = np.random.default_rng([seed, 1])
    sample = sample_rows([_one_of_each_block(task, random) for task in chosen], MOST_ROWS, seed)

    def tried(scale: Scale, shapes: Floats | None = None, weights: Floats | None = None) -> _Trial:
        design = Design.of(sample, basis, scale)
        # With a noise level for each task, a wrong scale would hide as noisy tasks.
        return _fit(design, replace(structure_of(design), noise_rows=np.inf), shapes, weights)

    if graded:
        start = stats.norm.ppf(counts.cumsum()[:-1] / len(y)) * y.std() / within
        steps = np.tri(len(start), k=-1)[:, :-1]
        best = tried(Grades(levels, start), steps, np.diff(start))
        plain = None
    else:
        piled = (counts[[0, -1]] >= max(PILE_SHARE * len(y), PILE_ROWS)) & (asked != "skewed")
        piled |= asked == "bounded"
        floor, ceiling = (float(value) if pile else None for value, pile in zip(levels[[0, -1]], piled, strict=True))
        step = max(float(np.diff(levels).min()), NARROWEST * within)
        ends = levels[[0, -1]]
        straight = Transformed(ends, normal.guess(ends), step, floor, ceiling, floors, ceilings)
        points, shapes = _shapes(y, step)
        weights = np.append(np.ptp(straight.latent), np.zeros(shapes.shape[1] - 1))
        plain = tried(straight)
        best = tried(replace(straight, scores=points, latent=normal.guess(points)), shapes, weights)
        if 0 < WIDE_RANGE * ends[0] < ends[1]:
            points = np.geomspace(ends[0], ends[1], 2 * POINTS)
            logged = tried(replace(straight, scores=points, latent=stats.zmap(np.log(points), np.log(y))))
            best = best if (best.scores - logged.scores).sum() > GAIN_OVER_THE_LOGARITHM else logged
        best = best if asked == "skewed" or best.beats(plain) else plain
        if best is not plain and isinstance(link := best.design.scale, Transformed):
            # What a smooth link misses would pass for a difference between tasks that lie apart on the scale.
            splines, weights = _splines(link, y)
            finer = tried(link, splines, weights)
            best = finer if (finer.scores - best.scores).sum() > len(weights) else best
    if asked == "auto" and countable and stats.skew(y) > 0 and not (floors or ceilings):
        counted = tried(Counts(float(y.mean())))
        # Noise that grows with the level is what a rising function alone cannot undo, so counts win a tie.
        if not best.beats(counted) and (plain is None or counted.beats(plain) or piled[0]):
            best = counted
    scale = best.design.scale
    if isinstance(scale, Transformed) and not scale.bounded:
        return normal if best is plain else replace(scale, step=0.0)
    return scale


def _one_of_each_block(task: Rows, random: np.random.Generator) -> Rows:
    """At random. The rows are in order of the target, so a block's first is its lowest."""
    order = random.permutation(len(task.y))
    return task.take(order[np.unique(task.blocks[order], return_index=True)[1]])


def _is_inflated(tasks: Sequence[Rows], bound: float) -> bool:
    """Whether most tasks never leave the bound, while the rest start near it and are mostly off it.

    A latent variable would put many tasks in between, so those at the bound are not just lower: they do not change.
    """
    gaps = [np.abs(task.y - bound) for task in tasks if len(task.y) > 2]
    leaving = np.array([((own > 0).mean() > 0.5, 3 * own.min() < own.max()) for own in gaps if own.any()])
    return FEWEST_LEAVING <= len(leaving) < len(gaps) / 2 and bool((leaving.mean(axis=0) > NEARLY_ALL).all())


def _shapes(y: Floats, step: float) -> tuple[Floats, Floats]:
    """Points, and the functions there whose sums make a link: a line, and logarithms from either end.

    None is flat at both ends, so the link cannot mistake heavy-tailed noise for a scale.
    """
    low, high = y.min(), y.max()
    inner = np.quantile(y[(y > low) & (y < high)], [TAIL, 0.5, 1 - TAIL])
    # A bend that only the last few scores lie in would fit them alone, and pass for the end of the scale.
    below, above = (
        np.maximum(OFFSETS * abs(inner[1] - end), max(abs(tail - end), step / 2))
        for end, tail in ((low, inner[0]), (high, inner[2]))
    )
    up, down = (np.geomspace(offsets[0], high - low + offsets[0], POINTS) - offsets[0] for offsets in (below, above))
    points = np.unique(np.concatenate([[low, high], low + up[1:-1], high - down[1:-1]]))
    rising = points[:, None] - low
    shapes = np.hstack([rising, np.log(rising + below), -np.log(high - points[:, None] + above)])
    return points, (shapes - shapes[0]) / np.ptp(shapes, axis=0)


def _splines(link: Transformed, y: Floats) -> tuple[Floats, Floats]:
    """Rising quadratic splines of the link at its points (I-splines), and the weights that give the link itself."""
    inside = link.guess(y[(y > link.scores[0]) & (y < link.scores[-1])])
    inner = np.unique(np.quantile(inside, np.linspace(0, 1, KNOTS + 2)[1:-1]))
    knots = np.concatenate([link.latent[[0] * 3], inner, link.latent[[-1] * 3]])
    splines = BSpline.design_matrix(link.latent, knots, 2).toarray()
    return splines[:, :0:-1].cumsum(axis=1)[:, ::-1], (knots[3:-1] - knots[1:-3]) / 2


def _fit(design: Design, structure: Structure, shapes: Floats | None, weights: Floats | None) -> _Trial:
    """With `shapes`, the scale's latent values are a sum of them too, whose `weights` are estimated."""
    fitted = estimate(design.grams, structure, first_guess(design.grams, structure), 2 * STEPS_OF_A_ROUND)
    for _ in range(ROUNDS):
        cavities = Cavities.of(design, fitted.posterior(design.grams))
        design = propagated(design, cavities)
        if shapes is not None and weights is not None:
            design, weights = _reshaped(design, fitted, shapes, weights)
        fitted = estimate(design.grams, structure, fitted, STEPS_OF_A_ROUND)
    cavities = Cavities.of(design, fitted.posterior(design.grams))
    return _Trial(
        design, fitted, design.rows.by_task(design.scale.given(design.rows.y, cavities.mean, cavities.variance)[0])
    )


def _reshaped(design: Design, fitted: Estimate, shapes: Floats, weights: Floats) -> tuple[Design, Floats]:
    """One Newton step in the weights, which stay positive. The sites move with their intervals."""
    scale, y = design.scale, design.rows.y
    assert not isinstance(scale, Counts) and design.matrix is not None
    cavities = Cavities.of(design, fitted.posterior(design.grams))
    ends, moves = scale.intervals(y), scale.with_latent(shapes).intervals(y)
    closed = np.isfinite(ends).all(axis=0)
    moves = np.where(np.isfinite(moves), moves, moves[::-1])
    gradient = np.einsum("er,ers->s", Truncated.of(ends, cavities.mean, cavities.variance).slopes, moves)
    widths = np.diff(moves[:, closed], axis=0)[0] / np.diff(ends[:, closed], axis=0).T

    # The curvature is that of the moves as further columns, once the cohort's means have taken up what they can.
    size, middles = design.basis.size, moves.mean(axis=0)
    grams = replace(replace(design, matrix=np.hstack([design.matrix, middles])).grams, centres=None)
    both = Marginal(grams, np.pad(fitted.prior.covariance, (0, len(weights))), fitted.noises).zz.sum(axis=0)
    means = np.linalg.solve(both[:size, :size] + 1e-6 * np.eye(size), both[:size, size:])
    curvature = both[size:, size:] - both[size:, :size] @ means + widths.T @ widths
    root = np.linalg.cholesky(curvature + 1e-7 * curvature.trace() * np.eye(len(weights)))
    best = nnls(root.T, root.T @ weights + np.linalg.solve(root, gradient), maxiter=1000)[0]
    # The link's size is only the latent variable's unit, and no weight may reach 0 in one step.
    best = np.maximum(best, np.maximum(weights / 4, LEAST_WEIGHT * best.sum() * (np.arange(len(best)) == 0)))
    change = best * (middles @ weights).std() / (middles @ best).std() - weights
    centre = (middles @ change).mean()
    latent = (scale.latent if isinstance(scale, Transformed) else scale.thresholds) + shapes @ change - centre
    sites = replace(design.sites, values=design.sites.values + middles @ change - centre)
    return replace(design, scale=scale.with_latent(latent), sites=sites), weights + change
