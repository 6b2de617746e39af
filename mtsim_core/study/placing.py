"""New tasks, placed in a finished study. Every number of the old tasks stays as it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import listing
from mtsim_core.cohort.cohort import with_terms
from mtsim_core.cohort.encoding import labelled
from mtsim_core.cohort.periods import window_words
from mtsim_core.cohort.splitting import rows_within
from mtsim_core.errors import MtsimError
from mtsim_core.io.pieces import Source
from mtsim_core.limits import Limits
from mtsim_core.measure.curves import Curves
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.models.context import FitContext, Groups
from mtsim_core.models.protocol import with_model
from mtsim_core.models.score_models import for_score
from mtsim_core.progress import Progress, silent
from mtsim_core.study.analysis import extend_results
from mtsim_core.study.analysis_runs import findings_in_groups, groups_of, run_on_new_tasks
from mtsim_core.study.assembly import assemble
from mtsim_core.study.joining import join_scores
from mtsim_core.study.joint_groups import groups_of_new_tasks
from mtsim_core.study.new_rows import new_cohort, read_new_rows
from mtsim_core.study.pairs import allow_for_errors
from mtsim_core.study.prepare_models import context_for
from mtsim_core.study.resamples import joined_points
from mtsim_core.study.result import StudyData, has_given_models
from mtsim_core.study.run import Run, refuse_unsettled
from mtsim_core.study.scores import naming_score, score_progress
from mtsim_core.study.spec import Inputs
from mtsim_core.study.weighted_pairs import may_be_neighbours


def appended(old: StudyData, new: StudyData, values: Sequence[Floats]) -> StudyData:
    """`values` holds the new tasks' rows."""
    count, total = len(old.tasks), len(old.tasks) + len(new.tasks)
    parts = ((each.edges, each.effect, each.share, each.masses) for each in (old.curves, new.curves))
    data = replace(
        old,
        tasks=old.tasks + new.tasks,
        new_tasks=old.new_tasks + new.tasks,
        summaries=old.summaries + new.summaries,
        attributes={name: own + new.attributes[name] for name, own in old.attributes.items()},
        curves=Curves(*map(joined_points, *parts)),
        smoothed=None if old.smoothed is None or new.smoothed is None else joined_points(old.smoothed, new.smoothed),
        importances=np.vstack([old.importances, new.importances]),
        outcome=old.outcome and old.outcome.take([*range(count), *[-1] * len(new.tasks)]),
        periods=old.periods and new.periods and old.periods.extended(new.periods),
        checks=(*old.checks, *(check for check in new.checks if check not in old.checks)),
        mixed=old.mixed and new.mixed and old.mixed.extended(new.mixed),
        results=extend_results(old, new),
    )
    if not old.has_pairs:
        return data
    distances, overlap = np.empty((len(old.features), total, total)), np.zeros((len(old.features), total, total))
    distances[:, :count, :count], overlap[:, :count, :count] = old.distances, old.overlap
    distances[:, count:] = data.metric.distances(data.measured, np.arange(count, total))
    allow_for_errors(data, distances[:, count:], None, np.arange(count, total))
    distances[:, :count, count:] = distances[:, count:, :count].mT
    # A new task has neighbours but is nobody's, so that no list, tree or threshold of the cohort moves.
    for task, own in enumerate(values, count):
        others = np.flatnonzero(may_be_neighbours(data, np.array([task]))[0])
        overlap[:, task, others] = _covered(data, own, others) * ~np.isnan(distances[:, task, others])
    return replace(data, distances=distances, overlap=overlap)


def _covered(data: StudyData, values: Floats, others: Ints) -> Floats:
    """(features, others): the share of a new task's rows that lie within each task's range or levels."""
    shares = []
    for place, (feature, column) in enumerate(zip(data.features, values.T, strict=True)):
        known, (low, high) = np.sort(column[~np.isnan(column)]), data.ranges[others, place].T
        if feature.categorical and not data.partially_pooled:
            edges = data.curves.edges[others, place]
            inside = np.nan_to_num(known.searchsorted(edges, "right") - known.searchsorted(edges)).sum(axis=1)
        else:
            inside = known.searchsorted(high, "right") - known.searchsorted(low)
        shares.append(inside / max(len(known), 1))
    return np.array(shares)


def why_not_placeable(data: StudyData) -> str | None:
    if data.columns.task is None:
        return "Its tasks are target columns, so there are no rows of a new one."
    if data.periods and data.periods.clocks is None:
        return "It is from an earlier mtsim, which did not keep where time starts again in each period. Run it again."
    if data.settings.match == "best":
        return "Best match needs every task's rows, which a study does not keep. Declare the names the same instead."
    if any(feature.source not in ("column", "interaction") for feature in data.features):
        return "Its features come from an encoder, which a study does not keep. Update the study instead."
    if data.settings.model not in MODEL_KINDS:
        return f"Its model, '{data.settings.model}', is not registered here. Install the package that adds it."
    if not ((model := MODEL_KINDS[data.settings.model]).places_from_file or has_given_models(data)):
        return f"It does not keep its {model.noun}. Update the study instead."
    return None


def place_tasks(
    data: StudyData, source: Source, models: Any = None, progress: Progress = silent, name: str = ""
) -> Run:
    """The run's cohort holds the new tasks alone. With a `name`, the rows are of one task, which gets that id."""
    if reason := why_not_placeable(data):
        raise MtsimError(f"Nobody can be placed in this study. {reason}")
    if models is None and not data.columns.targets:
        raise MtsimError(f"This study has no target to fit a model to. Give a model for each new {data.noun}.")
    progress("Reading the table", 0, 1)
    table = read_new_rows(replace(data.parts[0], columns=data.columns), source, name)
    if data.scores:
        return _place_scores(data, table, models, progress)
    context, new = _analysed(data, table, models, progress)
    return _joined(data, context, new, groups_of(new))


def _place_scores(data: StudyData, table: pd.DataFrame, models: Any, progress: Progress) -> Run:
    """Each new task is placed on the scores that it has."""
    if lacking := [name for name in (*data.columns.targets, *data.columns.within) if name not in table]:
        raise MtsimError(f"The new rows lack {listing(lacking, 20)}, which the study uses. Add each, even if blank.")
    names, owner = labelled(table[data.columns.task])
    if used := [name for name in names if name in data.places]:
        raise MtsimError(f"The study has {listing(used)} already. Give a new {data.plain_noun} an id of its own.")
    inside, analysed = rows_within(table, data.columns, Limits.read()), {}
    for part in data.parts:
        score = part.target.name
        if (rows := np.isin(owner, owner[inside & table[score].notna().to_numpy()])).any():
            with naming_score(score):
                own = for_score(models, score, data.columns.scores)
                analysed[part] = _analysed(part, table[rows], own, score_progress(progress, score))
    groups = groups_of_new_tasks(data, names, [context.fitted for context, _ in analysed.values()])
    runs = {part: _joined(part, context, new, groups) for part, (context, new) in analysed.items()}
    parts = [runs[part].data if part in runs else part for part in data.parts]
    found = {name: (part, place) for part in parts for place, name in enumerate(part.tasks)}
    if empty := [name for name in names if name not in found]:
        where = f" within the study's window, {window_words(data.columns.within, data.is_date)}" * (not inside.all())
        raise MtsimError(f"{listing(empty)} has no row with a value of {listing(data.columns.targets)}{where}.")
    whole = replace(
        data,
        mixed=data.mixed and replace(data.mixed, probabilities=np.vstack([data.mixed.probabilities, *groups.values()])),
        tasks=(*data.tasks, *names),
        new_tasks=(*data.new_tasks, *names),
        attributes={
            name: (*own, *(part.attributes[name][place] for part, place in map(found.__getitem__, names)))
            for name, own in data.attributes.items()
        },
        outcome=data.outcome and data.outcome.take([*range(len(data.tasks)), *[-1] * len(names)]),
        results={name: kept for name, own in data.results.items() if (kept := own.extended(len(names), None))},
    )
    return replace(next(iter(runs.values())), data=join_scores(whole, parts), scores=tuple(runs.values()))


def _analysed(data: StudyData, table: pd.DataFrame, models: Any, progress: Progress) -> tuple[FitContext, StudyData]:
    """A study of the new tasks alone."""
    cohort = new_cohort(data, table, for_given_models=models is not None)
    paired = len(data.tasks if data.has_pairs else data.new_tasks) + len(cohort.tasks)
    Limits.read().enforce_paired(paired, "Placing", "Or update the study with all the rows.")
    settings = replace(data.settings, target_class=data.target.chosen)
    with context_for(cohort, Inputs(models=models, progress=progress), settings) as context:
        refuse_unsettled(context)
        if short := [task.name for task in cohort.tasks if len(task.values) < context.model.fewest_rows]:
            raise MtsimError(
                f"{listing(short)} has under {context.model.fewest_rows} usable rows, which is too few for a model of "
                "its own. Add rows, or place it in a study that uses the mixed model."
            )
        context = replace(with_model(context, data), placed_in=data)
        new = assemble(context, context.fitted.explanations(), data.provenance, pairs=False, study=data)
        if models is None and has_given_models(data):
            message = "The cohort has models of your own, and mtsim fitted its own kind to the newcomers."
            remedy = "Different kinds of model draw different curves. Give a model for each."
            new = replace(
                new, checks=(*new.checks, check_catalogue.MODELS_MIXED(message, remedy=remedy, tasks=new.tasks))
            )
        return context, run_on_new_tasks(context, new)


def _joined(data: StudyData, context: FitContext, new: StudyData, groups: Groups) -> Run:
    cohort, new = with_terms(context.cohort), findings_in_groups(context, new, groups).applied(new)
    return Run(appended(data, new, [task.values for task in cohort.tasks]), cohort, context.fitted)
