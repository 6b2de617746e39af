"""The mixed model as a source of each task's curves, loss and posterior draws."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.centring import second_times, with_centred_features
from mtsim_core.cohort.cohort import with_cells, with_terms
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.errors import ModelError
from mtsim_core.limits import Limits
from mtsim_core.measure.ale import Interaction
from mtsim_core.measure.curves import Curves
from mtsim_core.measure.expected import expected_errors
from mtsim_core.measure.weighting import normalised
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.models.bootstrap import Resampled
from mtsim_core.models.context import FitContext
from mtsim_core.models.cross_validation import Loss, LossBasis
from mtsim_core.models.explanation import Explanation, ImportanceBasis, Summary
from mtsim_core.models.mixed import (
    CohortParameters,
    MixedFit,
    NewFit,
    Options,
    Rows,
    fit_mixed,
    fit_new_tasks,
    sample_rows,
)
from mtsim_core.models.mixed.checks import fit_checks
from mtsim_core.models.mixed.curves import CELLS_AT_ONCE, CohortBins
from mtsim_core.models.mixed.doubt import curve_deviations
from mtsim_core.models.mixed.inputs import (
    AdditiveFit,
    HeldOut,
    fewest_columns,
    megabytes_needed,
    mixed_rows,
    spline_columns,
    varies_within_tasks,
    visit_folds,
    with_winsorised_targets,
)
from mtsim_core.models.mixed.interactions import product_scores, surface_terms
from mtsim_core.models.mixed.posterior import Posterior
from mtsim_core.models.mixed.stored import LEAST_OWN_SHARE, Certainty, MixedResult
from mtsim_core.models.predictor import Predictor, in_content_order
from mtsim_core.models.protocol import FittedModel
from mtsim_core.models.trial import rough_fit, sample_tasks

NOUN = MODEL_KINDS["pooled"].noun
ROWS_FOR_BINS, ROWS_HELD_OUT = 100_000, 150_000
FEWEST_VISITS = 3
TASKS_FOR_PAIRS, FEATURES_PAIRED = 300, 20


@dataclass(eq=False)
class MixedPredictor(Predictor):
    cohort: CohortParameters
    coefficients: Floats
    interactions: tuple[Interaction, ...] = ()

    kind = NOUN
    origin = "fitted"

    def predict(self, values: Floats, rows: Ints) -> Floats:
        own = Task("", values[:, : len(self.cohort.basis.terms) - len(self.interactions)])
        return self.cohort.predict(self.coefficients, with_cells(own, self.interactions).values)


@dataclass(eq=False)
class MixedModel(FittedModel):
    def __post_init__(self) -> None:
        if self.settings.preset != "published":
            self.context = replace(self.context, cohort=with_centred_features(self.context.cohort))

    @cached_property
    def tasks(self) -> list[Task]:
        """Here, as in `schema`, each interaction is one more feature."""
        return [with_cells(in_content_order(task), self.schema.interactions) for task in self.context.to_fit]

    @property
    def schema(self) -> Schema:
        return with_terms(replace(self.context.cohort, tasks=())).schema

    def pair_strengths(self) -> Floats:
        """From what the additive model leaves."""
        self.context.progress("Looking for interactions", 0, 1)
        features, seed = self.schema.features, self.settings.seed
        tasks, rows = sample_tasks(self.context.to_fit, seed, TASKS_FOR_PAIRS)
        sample = AdditiveFit(tasks, rows, rough_fit(rows, features, self.settings))
        sizes = [np.mean(sample.fit.coefficients[:, own] ** 2, axis=0).sum() for own in sample.fit.cohort.basis.columns]
        pairs = np.array(list(combinations(np.sort(np.argsort(sizes)[::-1][:FEATURES_PAIRED]), 2)))
        strengths = np.zeros((len(features),) * 2)
        strengths[*pairs.T] = product_scores(sample, pairs)[2] / (sum(len(own.y) * own.y.var() for own in rows) or 1)
        return strengths

    @cached_property
    def _second_times(self) -> list[int]:
        return [] if self.settings.preset == "published" else second_times(self.context.cohort)

    @cached_property
    def rows(self) -> list[Rows]:
        used = varies_within_tasks(self.tasks)
        used[self._second_times] = False
        return with_winsorised_targets([mixed_rows(task, used) for task in self.tasks])

    @cached_property
    def fit(self) -> MixedFit:
        features, limits = self.context.cohort.schema.features, Limits.read()
        terms = surface_terms(self.rows, self.schema)
        columns, splines = fewest_columns(features), spline_columns(features)
        what = f"The mixed model would need {columns:,} columns, one for each number and for each level of a category"
        limits.enforce("max_pooled_columns", columns, what, "Or choose the model 'forest'.")
        needed = megabytes_needed(len(self.tasks), features, sum(term.values.shape[1] for term in terms.values()))
        limits.enforce("max_memory_mb", needed, f"The mixed model would need about {needed:,} MB of memory")
        self.context.progress("Fitting the mixed model", 0, 1)
        options = Options(spline_columns=splines, terms=terms, scale=self.settings.scale, seed=self.settings.seed)
        return fit_mixed(self.rows, self.schema.categorical, options)

    @property
    def cohort(self) -> CohortParameters:
        return self.fit.cohort

    @property
    def coefficients(self) -> Floats:
        return self.fit.coefficients

    @cached_property
    def held_out(self) -> list[HeldOut]:
        sample = sample_rows(self.rows, ROWS_HELD_OUT, self.settings.seed, least=100)
        folds = [visit_folds(task, rows, self.settings.seed) for task, rows in zip(self.tasks, sample, strict=True)]
        return list(map(HeldOut, sample, folds, self.cohort.held_out(sample, folds)))

    @cached_property
    def _bins(self) -> CohortBins:
        sample = sample_rows(self.rows, ROWS_FOR_BINS, self.settings.seed)
        return CohortBins.of(np.concatenate([rows.values for rows in sample]), self.schema.categorical, self.settings)

    @cached_property
    def _ranges(self) -> Floats:
        """(tasks, features, 2)"""
        return np.stack([self._bins.ranges(rows.values) for rows in self.rows])

    def _curves(self, coefficients: Floats) -> Curves:
        """A task has no curve of a feature that is blank in all its rows."""
        outline, known = self._bins.outline, np.where(np.isnan(self._ranges[..., :1]), np.nan, 1)
        effect = self._bins.effects(self.cohort, coefficients)
        return Curves(outline.edges * known, effect * known, outline.share * known, outline.masses * known)

    def _importances(self, curves: Curves) -> tuple[ImportanceBasis, Floats]:
        """Permuting a feature of an additive model raises its squared error by twice the variance of that curve."""
        spread = curves.spread[..., : len(self.context.cohort.schema.features)]  # interactions are weighed later
        equal = np.ones(spread.shape)
        if self.settings.importance == "equal":
            return "equal", normalised(equal)
        spread = np.where(spread.any(axis=-1, keepdims=True), spread, equal)
        if self.settings.importance == "permutation":
            return "permutation", normalised(spread**2)
        return "curve spread", normalised(spread)

    def predictors(self) -> dict[str, Predictor]:
        pairs = zip(self.tasks, self.coefficients, strict=True)
        return {task.name: MixedPredictor(self.cohort, own, self.schema.interactions) for task, own in pairs}

    def explanations(self, cache: Any = None, *, equal: bool = False) -> dict[str, Explanation | ModelError]:
        curves = self._curves(self.coefficients)
        (basis, importances), variances = self._importances(curves), (curves.spread**2).sum(axis=1)
        self.context.progress("Testing the model on unseen visits", 0, 1)
        summaries = (
            Summary(len(rows.y), NOUN, "fitted", float(rows.y.mean()), float(variance), self._loss(held_out), basis)
            for rows, variance, held_out in zip(self.rows, variances, self.held_out, strict=True)
        )
        return {
            task.name: Explanation(curves[place], importances[place], summary, ())
            for place, (task, summary) in enumerate(zip(self.tasks, summaries, strict=True))
        }

    def _loss(self, held_out: HeldOut) -> Loss:
        """The task's own mean is held out too. On a few visits, the mean of them all would be hard to beat."""
        y, folds, squared = held_out.rows.y, held_out.folds, self.schema.target.chosen is not None
        power, others, baseline = 1 if squared else 0.5, len(y) - np.bincount(folds)[folds], None
        if others.all():
            means = (y.sum() - np.bincount(folds, y)[folds]) / others
            baseline = float(np.mean((y - means) ** 2)) ** power if y.min() < y.max() else 0.0
        basis: LossBasis = "held out" if self.schema.columns.block is None else "held out by block"
        return Loss(float(np.mean((y - held_out.predictions) ** 2)) ** power, baseline, basis, squared)

    def _drawn_coefficients(self, count: int) -> Floats:
        return self.fit.draws(count, self.settings.seed)

    def draws(self, count: int, tasks: list[Task]) -> dict[str, Resampled | ModelError]:
        self.context.progress("Working out how sure the curves are", 0, 1)
        drawn, effect = (
            self._drawn_coefficients(count),
            np.empty((count, len(self.tasks), *self._bins.outline.edges.shape)),
        )
        importances = np.empty((count, len(self.tasks), len(self.context.cohort.schema.features)))
        step = max(CELLS_AT_ONCE // effect[0].size, 1)  # the work takes several copies of the curves
        for some in (slice(start, start + step) for start in range(0, count, step)):
            curves = self._curves(drawn[some])
            effect[some], importances[some] = curves.effect, self._importances(curves)[1]
        return {task.name: Resampled(effect[:, place], importances[:, place]) for place, task in enumerate(self.tasks)}

    def stored(self) -> dict[str, Any]:
        fit = self.fit
        separating = tuple(fit.separating.tolist())
        certainty = None if self.settings.preset == "published" else self._certainty(fit.posterior, fit.own_shares)
        too_few = tuple(self._too_few(fit.own_shares, any(fit.heterogeneity.differs), certainty).tolist())
        membership = fit.membership(self.settings.seed)
        return {"mixed": MixedResult(fit.cohort, membership, separating, too_few, self._ranges, certainty=certainty)}

    @cached_property
    def _visits(self) -> Ints:
        return np.array([len(np.unique(rows.blocks)) for rows in self.rows])

    def _certainty(self, posterior: Posterior, own_shares: Floats) -> Certainty:
        deviations = curve_deviations(posterior, self.cohort.basis.columns, partial(self._bins.effects, self.cohort))
        outline = self._bins.outline
        categorical = np.array([term.categorical for term in self.cohort.basis.terms])
        errors = expected_errors(replace(outline, effect=deviations), categorical, self.settings)
        return Certainty(tuple(self._visits.tolist()), own_shares, errors)

    def _too_few(self, own_shares: Floats, tasks_differ: bool, cohort: Certainty | None) -> Bools:
        """Where tasks do not differ there is nothing for a task's own rows to explain, so its visits are counted."""
        if tasks_differ:
            return (own_shares < (cohort.least_share if cohort else LEAST_OWN_SHARE)) | (self._visits < 2)
        return self._visits < FEWEST_VISITS

    def seconds_for_draws(self, count: int, tasks: list[Task]) -> float:
        return 0

    @classmethod
    def for_new_tasks(cls, context: FitContext, study: Any) -> FittedModel:
        return NewTasksModel(context, study)

    def additive_fit(self) -> AdditiveFit | None:
        return AdditiveFit(self.tasks, [each.rows for each in self.held_out], self.fit, self.held_out)

    def checks(self) -> list[Check]:
        return list(fit_checks(self.fit, self.schema, self._second_times))


@dataclass(eq=False)
class NewTasksModel(MixedModel):
    """New tasks under the cohort's parameters, as a finished study stores them."""

    study: Any

    def __post_init__(self) -> None:
        """The study has settled which features are centred."""

    def additive_fit(self) -> None:
        """The cohort is not fitted again, so there is no such fit and no check of one."""

    def placed_fit(self) -> NewFit:
        return self.new_fit

    def checks(self) -> list[Check]:
        return []

    @property
    def _result(self) -> MixedResult:
        assert self.study.mixed is not None
        return self.study.mixed

    @property
    def cohort(self) -> CohortParameters:
        assert self._result.cohort is not None
        return self._result.cohort

    @cached_property
    def rows(self) -> list[Rows]:
        used = self.study.curves.lengths.max(axis=0) > 0
        return [mixed_rows(task, used) for task in self.tasks]

    @cached_property
    def new_fit(self) -> NewFit:
        return fit_new_tasks(self.cohort, self.rows)

    @property
    def coefficients(self) -> Floats:
        return self.new_fit.posterior.coefficients

    @cached_property
    def _bins(self) -> CohortBins:
        curves, features = self.study.curves, np.arange(len(self.study.features))
        return CohortBins.from_outline(curves[curves.lengths.argmax(axis=0), features], self.settings.seed)

    def _drawn_coefficients(self, count: int) -> Floats:
        random = np.random.default_rng(self.settings.seed)
        return np.stack([self.new_fit.posterior.draw(random) for _ in range(count)])

    def draws(self, count: int, tasks: list[Task]) -> dict[str, Resampled | ModelError]:
        """Each draw moves with the cohort's own, which holds the doubt about the cohort's curves."""
        assert self.study.resamples is not None
        old, curves = self.study.reference, self._curves(self._drawn_coefficients(count))
        known = ~np.isnan(own := self.study.curves.effect[old])
        moves = [np.where(known, draw[old] - own, 0).sum(axis=0) for draw in self.study.resamples.effect]
        effect = curves.effect + (np.array(moves) / known.sum(axis=0).clip(1))[:, None, :, : curves.effect.shape[-1]]
        importances = self._importances(curves)[1]
        return {task.name: Resampled(effect[:, place], importances[:, place]) for place, task in enumerate(self.tasks)}

    def stored(self) -> dict[str, Any]:
        fit, differs = self.new_fit, self.study.heterogeneity is not None and any(self.study.heterogeneity.differs)
        old = self._result.certainty and self._result.certainty.take(np.flatnonzero(~self.study.is_new))
        too_few: Bools = self._too_few(fit.own_shares, differs, old)
        parts = fit.posterior.membership, self._result.separating, tuple(too_few.tolist()), self._ranges
        certainty = old and self._certainty(fit.posterior, fit.own_shares)
        return {"mixed": MixedResult(self.cohort, *parts, tuple(fit.fits.tolist()), certainty)}
