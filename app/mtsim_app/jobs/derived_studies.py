"""New studies that start from a finished one, which stays as it is. Each opens as that one was seen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from mtsim_app.disk import link_or_copy
from mtsim_app.jobs.job import Job
from mtsim_app.jobs.kinds import ANALYSIS
from mtsim_app.jobs.spec import JobSpec, pass_fits_on, result_spec
from mtsim_app.workspace import Setup, StudyFolder, TableSource, Workspace, read_sharing
from mtsim_app.workspace.titles import placing_title, updated_title, with_remark
from mtsim_core.analyses.updates.derived_specs import REMEDIES, for_update
from mtsim_core.analyses.updates.opening import opening_of
from mtsim_core.analyses.updates.snapshots import has_features_from, take_snapshot
from mtsim_core.errors import MtsimError
from mtsim_core.sample_data.catalogue import SAMPLES
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.result import StudyData, has_given_models
from mtsim_core.study.weights import Weights


def for_new_data(workspace: Workspace, old: StudyFolder, seen: Comparison | None = None) -> StudyFolder:
    """A set-up that lacks only its table, and the user's own models where their files are not here."""
    data = replace(seen.data, weights=seen.weights) if seen else old.study_data()
    try:
        spec = result_spec(old)
    except MtsimError:
        spec = JobSpec(table=TableSource(reading=data.reading))
    spec = replace(spec, table=TableSource()).with_study(for_update(spec.study, data))
    folder = _derive(workspace, old, data, spec, updated_title(data.title), data.weights)
    folder.change_setup(lambda setup: replace(setup, earlier=take_snapshot(data), own_models=has_given_models(data)))
    return folder


def _remedied(remedy: str, workspace: Workspace, old: StudyFolder, seen: Comparison, **options: Any) -> StudyFolder:
    """A new study, already started."""
    spec = _spec_to_rerun(old)
    study, remark = REMEDIES[remedy](spec.study, seen, **options)
    if remedy == "refit_weighted":
        # Uploaded models need all their columns. The user's losses, and importances beside models, are about those.
        spec = replace(spec, importances=None if spec.models else spec.importances, losses=None, models=(), matches={})
    spec = spec.with_study(study)
    weights = Weights() if remedy == "add_interactions" else seen.weights
    folder = _derive(workspace, old, seen.data, spec, with_remark(seen.data.title, remark), weights)
    Job(folder, ANALYSIS).submit(spec)
    return folder


def sample_window(folder: StudyFolder) -> tuple[str, float] | None:
    """None too if the study no longer follows that score."""
    window = SAMPLES[name].early_window if (name := folder.setup().table.sample) in SAMPLES else None
    return window if window and window[0] in folder.study_data().columns.targets else None


def _with_the_samples_window(workspace: Workspace, old: StudyFolder, seen: Comparison) -> StudyFolder:
    return _remedied("first_window", workspace, old, seen, window=sample_window(old))


def for_placing(workspace: Workspace, old: StudyFolder, seen: Comparison) -> StudyFolder:
    """A set-up that lacks only the newcomers' rows. It needs the old study's result, and none of its files."""
    data = seen.data
    folder = _create(workspace, data, placing_title(data), seen.weights)
    link_or_copy(old.result, folder.reference)
    folder.change_setup(lambda _: Setup(placing=True, own_models=has_given_models(data)))
    return folder


OFFERS: dict[str, Callable[[Workspace, StudyFolder, Comparison], StudyFolder]] = {
    **{remedy: partial(_remedied, remedy) for remedy in REMEDIES},
    "sample_window": _with_the_samples_window,
    "place": for_placing,
    "update": for_new_data,
}
"""By the `data-rerun` of a button, which assets/study-follow-ups.js reports."""


def _spec_to_rerun(folder: StudyFolder) -> JobSpec:
    try:
        return replace(result_spec(folder), result=None)
    except MtsimError as error:
        raise MtsimError(f"Its models cannot be run again here. {error}") from None


def _create(workspace: Workspace, data: StudyData, title: str, weights: Weights) -> StudyFolder:
    weight_sets = data.weight_sets
    if has_features_from(data, "latent"):  # the next run's 'latent 1' may be another mixture
        weights, weight_sets = Weights(), {}
    return workspace.create(
        title=title, noun=data.plain_noun, weights=weights, weight_sets=weight_sets, opening=opening_of(data)
    )


def _derive(
    workspace: Workspace, old: StudyFolder, data: StudyData, spec: JobSpec, title: str, weights: Weights
) -> StudyFolder:
    folder = _create(workspace, data, title, weights)
    folder.take_over(spec.uploads, old)
    pass_fits_on(old, folder)
    setup = Setup(
        **spec.files,
        columns=spec.columns,
        dates=tuple(filter(data.is_date, spec.columns.within)),
        own_models=bool(spec.models),
        settings=spec.settings,
        was_shared=read_sharing(old).is_shared,
    )
    folder.change_setup(lambda _: setup)
    return folder
