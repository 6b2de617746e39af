"""All that a study keeps of one task's model."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Floats
from mtsim_core.check import Check
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.explain.additivity import unexplained_share
from mtsim_core.explain.cross_validation import held_out_trials, labelled_rows, permutation_importances, squared_error
from mtsim_core.explain.interactions import term_shares, with_surfaces
from mtsim_core.explain.loss import Loss, held_out_basis
from mtsim_core.measure import Bins, Curves, accumulate, bin_features, normalised, surface, thinned
from mtsim_core.models.predictor import Origin, Predictor
from mtsim_core.settings import Settings

ImportanceBasis = Literal["model", "permutation", "held-out permutation", "curve spread", "equal", "supplied"]


@dataclass(frozen=True)
class Summary:
    """`mean` is the target's, or with no target the predictions'. `variance` is the predictions'."""

    rows: int
    model: str
    origin: Origin
    mean: float
    variance: float
    loss: Loss | None
    importance_basis: ImportanceBasis
    unexplained: float | None = None
    """The share of the model that its curves miss."""
    measured: Loss | None = None
    """What mtsim measured, where `loss` is the user's own."""

    @property
    def own_loss(self) -> Loss | None:
        """The loss that checks go by. A supplied one may be of any measure, so it says nothing."""
        return self.measured if self.loss and self.loss.basis == "supplied" else self.loss

    @property
    def tested(self) -> bool:
        """Whether its error was measured on rows that the model had not seen."""
        return self.own_loss is not None and self.own_loss.held_out

    @property
    def tested_r2(self) -> float | None:
        """Even a model of pure noise scores well on its own rows, so no other R² is shown."""
        return self.own_loss.r2 if self.own_loss and self.tested else None

    def with_own_loss(self, loss: Loss) -> "Summary":
        return replace(self, loss=loss) if self.own_loss is self.loss else replace(self, measured=loss)


@dataclass(frozen=True, eq=False)
class Explanation:
    curves: Curves
    """Of each feature, and then of each interaction"""
    importances: Floats
    """Of the features alone"""
    summary: Summary
    notes: tuple[Check, ...]

    def validate(self, task: Task, schema: Schema, settings: Settings) -> None:
        """Raise ValueError unless this can be `task`'s explanation; for one that a confined child sent."""
        self.curves.validate()
        binned = bin_features(task.values, schema.categorical, settings.bins, settings.partition)
        flat = (surface(lambda _, rows: np.zeros(len(rows)), task.values, each) for each in schema.interactions)
        expected = Curves.stack([*(bins.curve(bins.edges) for bins in binned), *flat])
        if not np.array_equal(self.curves.edges, expected.edges, equal_nan=True):
            raise ValueError("the curves are not over this task's values")
        if self.importances.shape != (len(binned),) or not ((self.importances >= 0) & (self.importances <= 1)).all():
            raise ValueError("the importances are not shares of the features")
        if self.summary.variance < 0:
            raise ValueError("the variance is negative")


def weigh_terms(explanation: Explanation) -> Explanation:
    """With importances for the interactions too. What their surfaces explain, the curves no longer miss."""
    own, summary = explanation.importances, explanation.summary
    shares = term_shares(explanation.curves, len(own), summary.variance)
    if not len(shares):
        return explanation
    summary = replace(summary, unexplained=summary.unexplained and max(summary.unexplained - shares.sum(), 0))
    if summary.importance_basis == "equal":
        shares[:] = 1 / (len(own) + len(shares))
    return replace(explanation, importances=np.append(own * (1 - shares.sum()), shares), summary=summary)


def bin_task(task: Task, schema: Schema, settings: Settings) -> list[Bins]:
    binned = bin_features(task.values, schema.categorical, settings.bins, settings.partition)
    if settings.curve_rows is None or settings.curve_rows >= len(task.values):
        return binned
    order = np.random.default_rng(settings.seed).permutation(len(task.values))
    return [thinned(bins, order, settings.curve_rows) for bins in binned]


def compute_curves(model: Predictor, task: Task, schema: Schema, settings: Settings) -> Curves:
    return accumulate(model.differences, task.values, bin_task(task, schema, settings))


def explain(model: Predictor, task: Task, schema: Schema, settings: Settings) -> Explanation:
    curves = compute_curves(model, task, schema, settings)
    predictions = model.predict(task.values, np.arange(len(task.values)))
    labelled = labelled_rows(task)

    out_of_bag = model.out_of_bag()
    needs_folds = (model.origin == "fitted" and out_of_bag is None) or settings.importance == "permutation"
    trials = held_out_trials(model, task, settings.seed) if needs_folds else None
    loss = None
    if task.y is not None and len(labelled):
        if out_of_bag is not None:
            loss = Loss.measured(float(np.mean((out_of_bag - task.y) ** 2)), task, schema, "out-of-bag")
        elif trials:
            loss = Loss.measured(squared_error(trials, task), task, schema, held_out_basis(task))
        else:
            loss = Loss.measured(float(np.nanmean((predictions - task.y) ** 2)), task, schema, "on the given rows")

    basis: ImportanceBasis
    if settings.importance == "equal":
        basis, importances = "equal", np.ones(len(schema.features))
    elif settings.importance == "model" and (own := model.own_importances()) is not None:
        basis, importances = "model", np.maximum(own, 0)
    elif len(labelled) and len(schema.features) > 1:  # a lone feature has all the weight in any case
        basis = "held-out permutation" if trials else "permutation"
        importances = permutation_importances(trials or [(model, labelled)], task, settings.seed)
    else:
        basis, importances = "curve spread", curves.spread
    notes = model.notes
    if not importances.any():
        basis, importances = "equal", np.ones(len(schema.features))
        message = "No feature matters to the model, so all were given the same weight."
        notes += (check_catalogue.NO_IMPORTANCE(message),)

    mean = float(np.mean(predictions if task.y is None or not len(labelled) else task.y[labelled]))
    if abs(mean) < 1e-6 * predictions.std():  # a centred target reads 0, and not -1e-09
        mean = 0.0
    variance = 0.0 if predictions.min() == predictions.max() else float(predictions.var())
    unexplained = unexplained_share(model, task, curves, _unseen_r2(loss), predictions)
    summary = Summary(len(task.values), model.kind, model.origin, mean, variance, loss, basis, unexplained)
    return Explanation(with_surfaces(curves, model, task, schema), normalised(importances), summary, notes)


def rebin(earlier: Explanation, model: Predictor, task: Task, schema: Schema, settings: Settings) -> Explanation:
    """The same model's explanation over other bins, which leave its loss and importances as they are."""
    curves = compute_curves(model, task, schema, settings)
    unexplained = unexplained_share(model, task, curves, _unseen_r2(earlier.summary.loss))
    curves = with_surfaces(curves, model, task, schema)
    return replace(earlier, curves=curves, summary=replace(earlier.summary, unexplained=unexplained))


def _unseen_r2(loss: Loss | None) -> float | None:
    return loss.r2 if loss and loss.held_out else None
