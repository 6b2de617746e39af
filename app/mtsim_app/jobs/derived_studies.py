"""New studies that start from a finished one, which stays as it is."""

import re
import time
from dataclasses import replace

import numpy as np

from mtsim_app.jobs.fit_cache import pass_fits_on
from mtsim_app.jobs.job import Job
from mtsim_app.jobs.kinds import ANALYSIS
from mtsim_app.jobs.results import order_of_result
from mtsim_app.jobs.spec import Order
from mtsim_app.workspace import LONGEST_TITLE, Range, Roles, Setup, StudyFolder, TableSource, Workspace
from mtsim_core._utils.wording import counted, shortened
from mtsim_core.analyses.changes.snapshots import snapshot_of
from mtsim_core.analyses.changes.updating import (
    columns_of,
    has_features_from,
    has_given_models,
    other_model,
    settings_of,
)
from mtsim_core.analyses.checks.coverage import narrowing_of
from mtsim_core.errors import MtsimError
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import Record
from mtsim_core.results.weights import Weights

UPDATED = re.compile(r" \(updated [^()]*\)\Z")


def for_new_data(workspace: Workspace, old: StudyFolder) -> StudyFolder:
    """A set-up that lacks only its table, and the user's own models where their files are not here."""
    record = old.record()
    try:
        order = order_of_result(old)
    except MtsimError:
        order = Order(table=TableSource())
    table = TableSource(reading=order.table.reading)
    order = replace(order, table=table, columns=columns_of(record), settings=settings_of(record))
    title = _titled(UPDATED.sub("", record.title), time.strftime("updated %-d %b %Y"))
    folder = _successor(workspace, old, order, title, record.weights)
    folder.change_setup(lambda setup: replace(setup, earlier=snapshot_of(record), own_models=has_given_models(record)))
    return folder


def refitted(workspace: Workspace, old: StudyFolder, comparison: Comparison) -> StudyFolder:
    """On the weighted features alone. Uploaded models need all their columns, so mtsim fits its own."""
    record, order = comparison.record, _inputs(old)
    features = tuple(record.feature_names[place] for place in np.flatnonzero(comparison.importances.any(axis=0)))
    if has_features_from(record, "latent"):
        raise MtsimError(
            "Latent features are learnt together, so none can be refitted alone. Ask for fewer in the set-up."
        )
    if not record.columns.targets:
        raise MtsimError("This study has no target to fit models to. Choose one in the set-up.")
    if features == record.feature_names and not order.models:
        raise MtsimError("Every feature has a weight, so a refit would change nothing. Switch some off first.")
    order = Order(
        table=order.table,
        columns=replace(columns_of(record), features=features, model_columns=None),
        settings=settings_of(record),
        images=order.images,
        importances=None if order.models else order.importances,
    )
    title = _titled(record.title, f"refitted on {counted(len(features), 'feature')}")
    return _started(_successor(workspace, old, order, title, comparison.weights), order)


def narrowed(workspace: Workspace, old: StudyFolder, comparison: Comparison) -> StudyFolder:
    """Over the range of the task that can be compared with the fewest others."""
    record, order, narrowing = comparison.record, _inputs(old), narrowing_of(comparison)
    if narrowing is None:
        raise MtsimError(f"Under these weights, no {record.noun} has a short range that the others share.")
    name, span = record.feature_names[narrowing.feature], (narrowing.low, narrowing.high)
    if record.features[narrowing.feature].source != "column":
        raise MtsimError(f"'{name}' is learnt anew in each run, so rows cannot be chosen by it. Give it less weight.")
    order = replace(order, columns=replace(columns_of(record), within=record.columns.within | {name: span}))
    title = _titled(record.title, f"{shortened(name, 30)} {_range(record, name, *span).words}")
    return _started(_successor(workspace, old, order, title, comparison.weights), order)


def with_other_model(workspace: Workspace, old: StudyFolder, comparison: Comparison) -> StudyFolder:
    record, order = comparison.record, _inputs(old)
    if (model := other_model(record)) is None:
        raise MtsimError("This study has models of your own. Have them fitted in the set-up.")
    order = replace(order, settings=replace(order.settings, model=model))
    title = _titled(record.title, MODEL_KINDS[model].noun)
    return _started(_successor(workspace, old, order, title, comparison.weights), order)


def _inputs(folder: StudyFolder) -> Order:
    try:
        return replace(order_of_result(folder), result=None)
    except MtsimError as error:
        raise MtsimError(f"Its models cannot be run again here. {error}") from None


def _successor(workspace: Workspace, old: StudyFolder, order: Order, title: str, weights: Weights) -> StudyFolder:
    record, columns = old.record(), order.columns
    weight_sets = record.weight_sets
    if has_features_from(record, "latent"):  # the next run's 'latent 1' may be another mixture
        weights, weight_sets = Weights(), {}
    folder = workspace.create(title=title, noun=record.noun, weights=weights, weight_sets=weight_sets)
    folder.take_over(order.uploads, old)
    pass_fits_on(old, folder)
    setup = Setup(
        table=order.table,
        roles=Roles(columns.task, columns.targets),
        block=columns.block,
        features=columns.features,
        within=tuple(_range(record, name, *span) for name, span in columns.within.items()),
        same=columns.same,
        images=order.images,
        own_models=bool(order.models),
        models=order.models,
        matches=order.matches,
        model_columns=columns.model_columns or (),
        importances=order.importances,
        losses=order.losses,
        settings=order.settings,
    )
    folder.change_setup(lambda _: setup)
    return folder


def _started(folder: StudyFolder, order: Order) -> StudyFolder:
    Job(folder, ANALYSIS).submit(order)
    return folder


def _range(record: Record, name: str, low: float, high: float) -> Range:
    dated = any(feature.name == name and feature.kind == "date" for feature in record.features)
    return Range(name, low, high, dated)


def _titled(title: str, remark: str) -> str:
    return f"{title[: LONGEST_TITLE - len(remark) - 3]} ({remark})"
