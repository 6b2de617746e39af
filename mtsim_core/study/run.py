"""The stages of a run, in order, and a follow-up to a finished one."""

import hashlib
import platform
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from mtsim_core._utils.extras import versions
from mtsim_core.cohort.cohort import Cohort, with_terms
from mtsim_core.cohort.splitting import rows_within
from mtsim_core.cohort.synonyms import with_synonyms
from mtsim_core.encoders.image_archive import as_zip_file
from mtsim_core.encoders.interface import nested_columns
from mtsim_core.errors import MtsimError
from mtsim_core.limits import Limits
from mtsim_core.model_kinds import AUTO
from mtsim_core.models.context import FitContext
from mtsim_core.models.protocol import FittedModel, with_model
from mtsim_core.models.sources import Unusable
from mtsim_core.options import Columns
from mtsim_core.study.analysis import Findings, FollowUp, analyses, follow_ups
from mtsim_core.study.analysis_runs import findings_in_groups, groups_of, run_analyses, run_analysis
from mtsim_core.study.assembly import assemble
from mtsim_core.study.joining import join_scores, joined_checks
from mtsim_core.study.joint_groups import with_joint_groups
from mtsim_core.study.prepare_models import choose_interactions, open_context, with_interactions
from mtsim_core.study.result import Provenance, StudyData
from mtsim_core.study.scores import checked_scores, naming_score, score_inputs, shared_study
from mtsim_core.study.sharing_weights import open_guide, with_guide
from mtsim_core.study.spec import Inputs
from mtsim_core.study.supplied_tables import read_supplied
from mtsim_core.study.visits import Visits, collect_visits

DRAWS_IN_A_LARGE_STUDY = 10
"""Each is a copy of all curves, and they are most of a study file."""


def make_provenance(table: pd.DataFrame, model_hashes: Mapping[str, str], images: Any = None) -> Provenance:
    """The table's hash is of its content, so the same data saved in another way has the same one."""
    content = hashlib.sha256(repr(list(table.columns)).encode())
    for name in nested_columns(table):
        table = table.copy(deep=False)
        table[name] = table[name].map(_digest)
    content.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    used = {"python": platform.python_version(), **versions()}
    inputs = {"table": content.hexdigest(), **model_hashes}
    if images is not None:
        with as_zip_file(images).path.open("rb") as file:
            inputs["images"] = hashlib.file_digest(file, "sha256").hexdigest()
    return Provenance(datetime.now(UTC).isoformat(timespec="seconds"), used, inputs)


def _digest(cell: object) -> str:
    """An array prints only its ends, so it goes by its bytes."""
    values = np.asarray(cell) if hasattr(cell, "__array__") or hasattr(cell, "__array_interface__") else None
    content = repr(cell).encode() if values is None or values.dtype.hasobject else values.tobytes()
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, eq=False)
class Run:
    """A finished study with what it does not store: the rows, and the model."""

    data: StudyData
    cohort: Cohort
    model: FittedModel
    scores: tuple["Run", ...] = ()
    """With several scores, each one's own run. `cohort` and `model` are then the first one's."""

    def visits(self) -> Visits | None:
        """None unless the mixed model ran."""
        if self.data.mixed is None:
            return None
        if self.scores:
            return None
        return collect_visits(self.cohort, self.model.predictors(), self.data.importances)


def run_study(table: pd.DataFrame, inputs: Inputs) -> Run:
    columns = checked_scores(table, inputs)
    return _run_target(table, inputs) if columns is None else _run_scores(table, inputs, columns)


def _run_scores(table: pd.DataFrame, inputs: Inputs, columns: Columns) -> Run:
    """One kind of model serves all scores. The score with the fewest values chooses, as it must suit that too."""
    joined, limits = with_synonyms(table.rename(columns=str), columns.same), Limits.read()
    runs, counts, named = {}, joined.count(), inputs.spec.settings.model != AUTO
    scored = rows_within(joined, columns, limits) & joined[list(columns.scores)].notna().any(axis=1)
    tasks = joined.loc[scored, columns.task].nunique()
    for score in sorted(columns.scores, key=counts.__getitem__):
        with naming_score(score):
            run = _run_target(table, score_inputs(inputs, columns, score), of_all_scores=tasks, named=named)
        runs[score] = replace(run, data=run.data.with_results(**_among(run.data.results, len(columns.scores))))
        inputs = replace(inputs, settings=replace(inputs.spec.settings, model=run.data.settings.model))
        if len(runs) == 1:
            limits.enforce_memory(0, tasks, 2 * len(columns.scores) * len(run.data.features))
    ordered = tuple(runs[score] for score in columns.scores)
    parts = [run.data for run in ordered]
    data = with_joint_groups(join_scores(shared_study(table, columns, parts), parts), [run.model for run in ordered])
    groups, finished = groups_of(data), []
    for run, part in zip(ordered, data.scores, strict=True):
        late = findings_in_groups(replace(run.model.context, fit=run.model), part, groups)
        late = replace(late, results=_among(late.results, len(parts)))
        finished.append((replace(run, data=late.applied(run.data)), late.applied(part)))
    ordered, scores = zip(*finished, strict=True)
    return replace(ordered[0], data=replace(data, scores=scores, checks=joined_checks(scores)), scores=ordered)


def _among(results: Mapping[str, Any], scores: int) -> dict[str, Any]:
    return {name: analyses()[name].among_scores(own, scores) for name, own in results.items()}


def _run_target(table: pd.DataFrame, inputs: Inputs, *, of_all_scores: int = 0, named: bool = True) -> Run:
    """Unless `named`, a model in the settings is mtsim's own choice, and no rival is tried.

    `of_all_scores` counts the tasks of a study of several scores, which keep their pairs either all or none.
    """
    supplied, guide = read_supplied(inputs, table), open_guide(inputs.guide)
    with open_context(table, inputs) as context:
        refuse_unsettled(context)
        pairs = inputs.pairs and _keeps_pairs(context, of_all_scores or len(context.cohort.tasks))
        asked = {name: amount for name in follow_ups() if (amount := inputs.follow_ups.get(name))}
        for name in asked:
            analyses()[name].check_rows(context)

        context = with_model(with_guide(replace(context, named=context.named and named), guide))
        context = with_interactions(context, choose_interactions(context))
        outcomes = context.fitted.explanations(inputs.cache, equal=bool(supplied.importances))
        outcomes = {task: supplied.into(task, outcome) for task, outcome in outcomes.items()}
        provenance = make_provenance(table, context.catalogue.hashes, inputs.images)
        data = assemble(context, outcomes, provenance, pairs=pairs, one_of_several=of_all_scores > 0)
        del outcomes  # a second copy of all curves
        if guide and context.to_fit:
            data = replace(data, guide=guide.data.title)
        free = context.model.free_draws if inputs.pairs and context.to_fit else 0
        free = free if pairs else min(free, DRAWS_IN_A_LARGE_STUDY)
        data = run_analyses(context, data, ({"resamples": free} if free else {}) | asked)
        if not of_all_scores:
            data = findings_in_groups(context, data, groups_of(data)).applied(data)
    return Run(replace(data, checks=(*data.checks, *supplied.checks)), with_terms(context.cohort), context.fitted)


def _keeps_pairs(context: FitContext, tasks: int) -> bool:
    """What cannot do without them is refused here, before any model is fitted."""
    limits = Limits.read()
    limits.enforce_memory(0, tasks, len(context.cohort.schema.features))
    if context.model.relates_pairs:
        limits.enforce_paired(tasks, f"The {context.model.noun}", "Or choose another model.")
    return limits.keeps_pairs(tasks)


def refuse_unsettled(context: FitContext) -> None:
    sources = (context.assignment.sources[task.name] for task in context.cohort.tasks)
    blocking = [source.reason for source in sources if isinstance(source, Unusable) and source.blocking]
    problems = list(dict.fromkeys([*context.assignment.problems, *blocking]))
    if problems:
        more = [f"There are {len(problems) - 5:,} more such problems."] if len(problems) > 5 else []
        raise MtsimError(" ".join(problems[:5] + more))


def run_follow_up(
    follow_up: FollowUp, table: pd.DataFrame, inputs: Inputs, data: StudyData, within_seconds: float | None = None
) -> Findings | float:
    """What it adds to `data`; or, if that would take longer than `within_seconds`, the seconds needed."""
    analysis = analyses()[follow_up.name]
    if data.scores and (
        columns := checked_scores(table, replace(inputs, follow_ups={follow_up.name: follow_up.usual}))
    ):
        # The first score stands for all in the estimate.
        found, limit = list[Findings](), None if within_seconds is None else within_seconds / len(data.scores)
        for part in data.parts:
            own = run_follow_up(follow_up, table, score_inputs(inputs, columns, part.target.name), part, limit)
            if not isinstance(own, Findings):
                return own * len(data.scores)
            found, limit = [*found, own], None
        return Findings(scores=tuple(found))
    inputs = replace(inputs, settings=replace(inputs.spec.settings, model=data.settings.model))
    with open_context(table, inputs) as context:
        if make_provenance(table, context.catalogue.hashes, inputs.images).inputs != data.provenance.inputs:
            raise MtsimError("The table or the models have changed since this study ran. Run it again first.")
        analysis.check_rows(context)
        context = with_interactions(with_model(with_guide(context, open_guide(inputs.guide))), data.interactions)
        if within_seconds is not None:
            context.progress("Estimating the time", 0, 1)
            if (seconds := analysis.estimate_seconds(context, data, follow_up.usual)) > within_seconds:
                return seconds
        return run_analysis(analysis, context, data, follow_up.usual)
