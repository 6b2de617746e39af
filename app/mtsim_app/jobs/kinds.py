"""The kinds of job. A new one is a function, and an entry in KINDS."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, Literal, TypeVar

from mtsim_app.config import Config
from mtsim_app.jobs.fit_cache import fits_for_a_run
from mtsim_app.jobs.profile import Look, profile_of
from mtsim_app.jobs.results import amend_result, save_result
from mtsim_app.jobs.spec import Order
from mtsim_app.workspace import Roles, StudyFolder
from mtsim_app.workspace.visits import save_visits
from mtsim_core.analyses.changes.snapshots import changes_between, snapshot_of
from mtsim_core.analyses.changes.updating import with_weights
from mtsim_core.errors import MtsimError
from mtsim_core.inputs import Plan
from mtsim_core.io.excel import sheets_of
from mtsim_core.pipeline.follow_ups import borrow, resample
from mtsim_core.pipeline.model_check import ModelCheck, check_models
from mtsim_core.pipeline.run import computed
from mtsim_core.progress import Progress
from mtsim_core.results.study_data import Record
from mtsim_core.results.study_file import read_record

Result = TypeVar("Result")


@dataclass(frozen=True)
class Kind(Generic[Result]):
    """`work` runs in the worker process, and what it returns comes back as JSON.

    Each lane has its own slots, so that nobody's set-up waits for someone else's long run, and no run for a
    follow-up.
    """

    name: str
    lane: Literal["quick", "long", "follow-up"]
    work: Callable[[StudyFolder, Order, Progress], Result]
    result: type[Result]


@dataclass(frozen=True)
class Estimate:
    """The `seconds` that a follow-up would need; None once it is done."""

    seconds: float | None = None


def _profile(folder: StudyFolder, order: Order, progress: Progress) -> Look:
    sheets: dict[str, None] = {}
    try:
        for upload in order.table.files:
            sheets |= dict.fromkeys(sheets_of(folder.table_file(upload)))
        profile = profile_of(order.read_table(folder, progress), Roles(order.columns.task, order.columns.targets))
        if profile.problem and profile.roles.task != order.columns.task:
            # Ids such as 007 stay as written only in a column that is known to be the task as it is read.
            knowing = replace(order, columns=replace(order.columns, task=profile.roles.task))
            profile = profile_of(knowing.read_table(folder, progress), profile.roles)
    except MtsimError as error:
        return Look(tuple(sheets), error=str(error))
    return Look(tuple(sheets), profile)


def _check_models(folder: StudyFolder, order: Order, progress: Progress) -> ModelCheck:
    return check_models(order.read_table(folder, progress), order.plan(folder), progress)


def _long_plan(folder: StudyFolder, order: Order) -> Plan:
    return replace(order.plan(folder), scheduler=Config.read().scheduler)


def _analyse(folder: StudyFolder, order: Order, progress: Progress) -> None:
    with fits_for_a_run(folder) as fits:
        run = computed(order.read_table(folder, progress), replace(_long_plan(folder, order), cache=fits), progress)
    record = run.record
    if earlier := folder.setup().earlier:
        opened = with_weights(record, folder.about().weights or record.weights, {})
        record = replace(record, changes=changes_between(earlier, snapshot_of(opened)))
    save_visits(folder, record, run.visits())
    save_result(folder, record, order)


def _follow_up(
    step: Callable[..., Record | float], field: str, folder: StudyFolder, order: Order, progress: Progress
) -> Estimate:
    """`field` is the one of the record that `step` fills."""
    table, plan = order.read_table(folder, progress), _long_plan(folder, order)
    outcome = step(table, plan, read_record(folder.result), progress, within_seconds=order.within_seconds)
    if not isinstance(outcome, Record):
        return Estimate(outcome)
    amend_result(folder, order, **{field: getattr(outcome, field)})
    return Estimate()


PROFILE = Kind("profile", "quick", _profile, Look)
MODEL_CHECK = Kind("model-check", "quick", _check_models, ModelCheck)
ANALYSIS = Kind("analysis", "long", _analyse, type(None))
RESAMPLING = Kind("resampling", "follow-up", partial(_follow_up, resample, "resamples"), Estimate)
BORROWING = Kind("borrowing", "follow-up", partial(_follow_up, borrow, "borrowing"), Estimate)
FOLLOW_UPS = (RESAMPLING, BORROWING)
_ALL: tuple[Kind, ...] = (PROFILE, MODEL_CHECK, ANALYSIS, *FOLLOW_UPS)
KINDS = {kind.name: kind for kind in _ALL}
