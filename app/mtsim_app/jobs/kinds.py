"""The kinds of job. A new one is a function, and an entry in KINDS."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, Literal, TypeVar

from mtsim_app.config import Config
from mtsim_app.jobs.fit_cache import fits_for_a_run
from mtsim_app.jobs.profile import ProfileResult, profile_table
from mtsim_app.jobs.results import amend_result, save_result
from mtsim_app.jobs.spec import JobSpec
from mtsim_app.workspace import Roles, StudyFolder
from mtsim_app.workspace.visits import save_visits
from mtsim_core.analyses.changes.snapshots import changes_between, take_snapshot
from mtsim_core.analyses.changes.updating import with_weights
from mtsim_core.errors import MtsimError
from mtsim_core.inputs import Plan
from mtsim_core.io.excel import list_sheets
from mtsim_core.pipeline.follow_ups import borrow, resample
from mtsim_core.pipeline.model_check import ModelCheck, check_models
from mtsim_core.pipeline.run import run_study
from mtsim_core.progress import Progress
from mtsim_core.results.study_data import StudyData
from mtsim_core.results.study_file import read_study

Result = TypeVar("Result")


@dataclass(frozen=True)
class Kind(Generic[Result]):
    """`work` runs in the worker process, and what it returns comes back as JSON.

    Each lane has its own slots, so that nobody's set-up waits for someone else's long run, and no run for a
    follow-up.
    """

    name: str
    lane: Literal["quick", "long", "follow-up"]
    work: Callable[[StudyFolder, JobSpec, Progress], Result]
    result: type[Result]


@dataclass(frozen=True)
class Estimate:
    """The `seconds` that a follow-up would need; None once it is done."""

    seconds: float | None = None


def _profile(folder: StudyFolder, spec: JobSpec, progress: Progress) -> ProfileResult:
    sheets: dict[str, None] = {}
    try:
        for upload in spec.table.files:
            sheets |= dict.fromkeys(list_sheets(folder.table_file(upload)))
        profile = profile_table(spec.read_table(folder, progress), Roles(spec.columns.task, spec.columns.targets))
        if profile.problem and profile.roles.task != spec.columns.task:
            # Ids such as 007 stay as written only in a column that is known to be the task as it is read.
            knowing = replace(spec, columns=replace(spec.columns, task=profile.roles.task))
            profile = profile_table(knowing.read_table(folder, progress), profile.roles)
    except MtsimError as error:
        return ProfileResult(tuple(sheets), error=str(error))
    return ProfileResult(tuple(sheets), profile)


def _check_models(folder: StudyFolder, spec: JobSpec, progress: Progress) -> ModelCheck:
    return check_models(spec.read_table(folder, progress), spec.plan(folder), progress)


def _long_plan(folder: StudyFolder, spec: JobSpec) -> Plan:
    return replace(spec.plan(folder), scheduler=Config.read().scheduler)


def _analyse(folder: StudyFolder, spec: JobSpec, progress: Progress) -> None:
    with fits_for_a_run(folder) as fits:
        run = run_study(spec.read_table(folder, progress), replace(_long_plan(folder, spec), cache=fits), progress)
    data = run.data
    if earlier := folder.setup().earlier:
        opened = with_weights(data, folder.about().weights or data.weights, {})
        data = replace(data, changes=changes_between(earlier, take_snapshot(opened)))
    save_visits(folder, data, run.visits())
    save_result(folder, data, spec)


def _follow_up(
    step: Callable[..., StudyData | float], field: str, folder: StudyFolder, spec: JobSpec, progress: Progress
) -> Estimate:
    """`field` is the one of the record that `step` fills."""
    table, plan = spec.read_table(folder, progress), _long_plan(folder, spec)
    outcome = step(table, plan, read_study(folder.result), progress, within_seconds=spec.within_seconds)
    if not isinstance(outcome, StudyData):
        return Estimate(outcome)
    amend_result(folder, spec, **{field: getattr(outcome, field)})
    return Estimate()


PROFILE = Kind("profile", "quick", _profile, ProfileResult)
MODEL_CHECK = Kind("model-check", "quick", _check_models, ModelCheck)
ANALYSIS = Kind("analysis", "long", _analyse, type(None))
RESAMPLING = Kind("resampling", "follow-up", partial(_follow_up, resample, "resamples"), Estimate)
BORROWING = Kind("borrowing", "follow-up", partial(_follow_up, borrow, "borrowing"), Estimate)
FOLLOW_UPS = (RESAMPLING, BORROWING)
_ALL: tuple[Kind, ...] = (PROFILE, MODEL_CHECK, ANALYSIS, *FOLLOW_UPS)
KINDS = {kind.name: kind for kind in _ALL}
