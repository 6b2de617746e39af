"""Courses and rates at each task's own level, which only the rows and the model can give.

A study's curves are at the cohort's levels, so that they can be compared. At a ceiling, or in counts, that is not what
a task's own scores do. Nor are they the whole change over time, where there are other features.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints, freeze_arrays
from mtsim_core.analyses.rates.features import numeric_features, time_feature
from mtsim_core.analyses.rates.total import placed_under, total_fit
from mtsim_core.cohort.tasks import Task
from mtsim_core.measure.curves import Curves
from mtsim_core.models.context import FitContext, Groups
from mtsim_core.models.cross_validation import labelled_rows
from mtsim_core.models.mixed import CohortParameters, MixedFit, NewFit, fit_new_tasks
from mtsim_core.models.mixed.given_classes import with_classes
from mtsim_core.models.mixed.heterogeneity import SIGNIFICANCE, Heterogeneity
from mtsim_core.study.analysis import Result
from mtsim_core.study.resamples import joined_points
from mtsim_core.study.result import StudyData, has_given_models

DRAWS = 100
PARTS_OF_THE_RANGE = 20


@dataclass(frozen=True, eq=False)
class OwnLevels(Result):
    """NaN for a category, and a rate is NaN where the task has one value of the feature."""

    scores: Floats
    """(tasks, features, points), on the edges of the study's curves"""
    ends: Floats
    """(tasks, features, 2): a task's lowest and highest value, rounded since no row may be stored"""
    spans: Floats
    """(features): how far apart those two lie in the median task that has two values"""
    rates: Floats
    """(tasks, features)"""
    draws: Floats
    """(draws, tasks, features): of the rates, from the posterior"""
    features: tuple[int, ...]
    """Those that it holds. Beside a model for each task, that is only the time."""
    total: CohortParameters | None
    """Of the model on the time alone, for placing"""
    total_p: float
    """Of no lasting difference between tasks in that model; 1 where there is no test, or none that matters"""
    grouped: tuple[CohortParameters, ...] = ()
    """Of each model as it was fitted again in the study's groups, for placing"""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def validate(self, tasks: int, features: int) -> None:
        shapes = {self.scores.shape[:-1], self.ends.shape[:-1], self.rates.shape, self.draws.shape[1:]}
        if (
            shapes != {(tasks, features)}
            or self.ends.shape[-1] != 2
            or self.spans.shape != (features,)
            or len(self.draws) < 2
        ):
            raise ValueError("its rates do not fit its tasks")

    def take(self, tasks: Ints) -> "OwnLevels":
        scores, ends, rates = self.scores[tasks], self.ends[tasks], self.rates[tasks]
        return replace(self, scores=scores, ends=ends, rates=rates, draws=self.draws[:, tasks])

    def extended(self, count: int, new: "OwnLevels | None") -> "OwnLevels | None":
        """New tasks are drawn as if the cohort's curves were known, so each draw moves with the cohort's own."""
        if new is None:
            return None
        moves = np.ma.masked_invalid(self.draws - self.rates).mean(axis=1, keepdims=True).filled(0)
        draws = np.concatenate([self.draws, np.resize(new.draws, (len(moves), *new.rates.shape)) + moves], axis=1)
        ends, rates = np.concatenate([self.ends, new.ends]), np.concatenate([self.rates, new.rates])
        return replace(self, scores=joined_points(self.scores, new.scores), ends=ends, rates=rates, draws=draws)


def own_levels(data: StudyData, feature: int) -> OwnLevels | None:
    return own if (own := data.result(OwnLevels)) and feature in own.features else None


def is_grouped(data: StudyData, feature: int) -> bool:
    """Whether its rates are drawn toward those of their groups, and not the cohort's."""
    return (own := own_levels(data, feature)) is not None and bool(own.grouped)


def whole_change_differs(data: StudyData) -> bool:
    """Other features, such as other scores of the same illness, can hide that from the test of the time's curve."""
    own = data.result(OwnLevels)
    return own is not None and own.total_p < SIGNIFICANCE and len(data.model_features) > 1


def find_own_levels(context: FitContext, data: StudyData) -> OwnLevels | None:
    """Where there are groups, each task is drawn toward its group's course, and not the cohort's."""
    model, time, numeric = context.fitted, time_feature(context.placed_in or data), numeric_features(data)
    fits, total = list[Fit](), None if time is None else _total(context, data, time)
    fits += [total] if total else []
    if data.mixed and data.mixed.cohort and (rest := [each for each in numeric if not total or each != time]):
        fit = own.fit if (own := model.additive_fit()) else model.placed_fit()
        assert fit is not None
        fits.append(Fit(data.mixed.cohort, fit, model.tasks, rest))
    if not fits:
        return None
    if groups := context.groups:
        fits = _in_groups(context, fits, groups, time)
    shape = data.importances.shape
    scores, ends = np.full(data.curves.effect.shape, np.nan), np.full((*shape, 2), np.nan)
    rates, spans = np.full((1 + DRAWS, *shape), np.nan), np.full(shape[1], np.nan)
    for each in fits:
        tasks, weights = [each.tasks[place] for place in each.places(data)], {}
        for feature in each.features:
            weights[feature], ends[:, feature], spans[feature] = _records(data.curves[:, feature], tasks, feature)
        for draw, feature, courses in each.courses(data):
            rates[draw, :, feature] = np.vecdot(courses, weights[feature])
            if not draw:
                scores[:, feature] = np.where(
                    np.isnan(data.curves.edges[:, feature] + ends[:, feature, :1]), np.nan, courses
                )
    held = tuple(sorted(feature for each in fits for feature in each.features))
    p = _lasting_p(total.fit.heterogeneity) if total and isinstance(total.fit, MixedFit) else 1.0
    cohorts = tuple(each.cohort for each in fits if groups)
    return OwnLevels(scores, ends, spans, rates[0], rates[1:], held, total.cohort if total else None, p, cohorts)


def _in_groups(context: FitContext, fits: list["Fit"], groups: Groups, time: int | None) -> list["Fit"]:
    if context.placed_in is None:
        return [each.in_groups(groups, time) for each in fits]
    if (stored := context.placed_in.result(OwnLevels)) is None:  # a study of an earlier format
        return fits
    return [each.placed_in_groups(cohort, groups) for each, cohort in zip(fits, stored.grouped, strict=True)]


def _lasting_p(test: Heterogeneity) -> float:
    return float((test.p if test.p_lasting is None else test.p_lasting).min(initial=1, where=test.differing))


@dataclass(frozen=True, eq=False)
class Fit:
    """A mixed model of the cohort, or of placed tasks."""

    cohort: CohortParameters
    fit: MixedFit | NewFit
    tasks: Sequence[Task]
    features: Sequence[int]
    """Those whose courses it gives"""

    def _membership(self, groups: Groups) -> Floats:
        shares = np.mean(list(groups.values()), axis=0)  # for a task that the study has set aside
        return np.array([groups.get(task.name, shares) for task in self.tasks])

    def in_groups(self, groups: Groups, time: int | None) -> "Fit":
        assert isinstance(self.fit, MixedFit)
        fit = with_classes(self.fit, self._membership(groups), time)
        return replace(self, cohort=fit.cohort, fit=fit)

    def placed_in_groups(self, cohort: CohortParameters, groups: Groups) -> "Fit":
        return replace(self, cohort=cohort, fit=fit_new_tasks(cohort, self.fit.design.tasks, self._membership(groups)))

    def places(self, data: StudyData) -> list[int]:
        places = {task.name: place for place, task in enumerate(self.tasks)}
        return [places[name] for name in data.tasks]

    def _coefficients(self, seed: int) -> Iterator[Floats]:
        yield self.fit.posterior.coefficients
        if isinstance(self.fit, MixedFit):
            yield from self.fit.each_draw(DRAWS, seed)
        else:
            random = np.random.default_rng(seed)
            yield from (self.fit.posterior.draw(random) for _ in range(DRAWS))

    def courses(self, data: StudyData) -> Iterator[tuple[int, int, Floats]]:
        """By draw, from the posterior mean on, and by feature: each task's mean score at its curve's edges.

        The other features' terms are held at their means over the task's rows.
        """
        basis, places, columns, z = self.cohort.basis, self.places(data), self.cohort.basis.columns, {}
        usual = self.fit.design.task_means()[places]
        for feature in self.features:
            curves = data.curves[:, feature]
            edges = curves.edges[[curves.lengths.argmax()]] if data.mixed else curves.edges  # there all share them
            z[feature] = basis.terms[feature](edges.ravel()).reshape(*edges.shape, -1)
        for draw, drawn in enumerate(each[places] for each in self._coefficients(data.settings.seed)):
            levels = np.vecdot(drawn, usual)
            for feature in self.features:
                own = drawn[:, columns[feature]]
                others = levels - np.vecdot(own, usual[:, columns[feature]])
                yield draw, feature, self.cohort.response(others[:, None] + np.matvec(z[feature], own))


def _total(context: FitContext, data: StudyData, time: int) -> Fit | None:
    if context.placed_in is None:
        return Fit(whole.fit.cohort, whole.fit, whole.tasks, [time]) if (whole := total_fit(context, data)) else None
    cohort = (stored := context.placed_in.result(OwnLevels)) and stored.total
    tasks = context.cohort.tasks if has_given_models(data) else context.fitted.tasks
    if not cohort or not all(len(labelled_rows(task)) for task in tasks):
        return None
    return Fit(cohort, placed_under(cohort, context.placed_in, tasks, time), tasks, [time])


def _records(curves: Curves, tasks: Sequence[Task], feature: int) -> tuple[Floats, Floats, float]:
    """Each task's weights of its slope and its ends, or NaN if it has no value of the feature; and the median span."""
    weights, ends = np.full(curves.edges.shape, np.nan), np.full((len(tasks), 2), np.nan)
    records = [task.values[~np.isnan(task.values[:, feature] + np.asarray(task.y)), feature] for task in tasks]
    sharing = defaultdict[bytes, list[int]](list)  # under the mixed model, all tasks have the same edges
    for place, (x, edges, length) in enumerate(zip(records, curves.edges, curves.lengths, strict=True)):
        if length and len(x):
            sharing[edges[:length].tobytes()].append(place)
    for key, places in sharing.items():
        edges, sizes = np.frombuffer(key), np.array([len(records[place]) for place in places])
        x = np.concatenate([records[place] for place in places]).clip(edges[0], edges[-1])
        low, high = (end.reduceat(x, sizes.cumsum() - sizes) for end in (np.minimum, np.maximum))
        weights[places] = 0
        weights[places, : len(edges)] = _slope_weights(x, sizes, low < high, edges)
        ends[places] = _rounded_ends(low, high, edges)
    spans = [span for x in records if len(x) and (span := x.max() - x.min())]
    return weights, ends, float(f"{np.median(spans):.2g}") if spans else np.nan


def _slope_weights(x: Floats, sizes: Ints, varies: Bools, edges: Floats) -> Floats:
    """For each task, those that turn a curve's values at its edges into its least-squares slope over its rows.

    `x` holds the rows of one task after another, which have these `sizes`.
    """
    weights, owner = np.zeros((len(sizes), len(edges))), np.arange(len(sizes)).repeat(sizes)
    if varies.any():
        offsets = x - (np.bincount(owner, x) / sizes)[owner]
        pulls = offsets / np.where(varies, np.bincount(owner, offsets**2), 1)[owner]
        below = (edges.searchsorted(x, "right") - 1).clip(0, len(edges) - 2)
        along = (x - edges[below]) / np.diff(edges)[below]
        np.add.at(weights, (owner, np.stack([below, below + 1])), pulls * np.stack([1 - along, along]))
    return np.where(varies[:, None], weights, np.nan)


def _rounded_ends(low: Floats, high: Floats, edges: Floats) -> Floats:
    """(tasks, 2): to an edge, or where the edges are sparse to one of some evenly spaced points.

    They are rounded inward, so that no course goes on past a last visit, unless that would leave no stretch.
    """
    points = np.union1d(edges, np.linspace(edges[0], edges[-1], PARTS_OF_THE_RANGE + 1))
    first, last = points.searchsorted(low), points.searchsorted(high, "right") - 1
    nearest = np.abs(points - np.stack([low, high])[..., None]).argmin(axis=2)
    return points[np.where(first < last, [first, last], nearest).T]
