"""A study of several scores: what each score's own run is given, and what the runs have in common."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from mtsim_core._utils.wording import listing
from mtsim_core.cohort.roles import checked
from mtsim_core.cohort.splitting import split_tasks
from mtsim_core.cohort.synonyms import under_kept_names, with_synonyms
from mtsim_core.errors import AmbiguousInputError, MtsimError
from mtsim_core.measure.weighting import normalised
from mtsim_core.models.score_models import for_score
from mtsim_core.options import Columns
from mtsim_core.progress import Progress
from mtsim_core.study.analysis import analyses
from mtsim_core.study.result import StudyData, term_name
from mtsim_core.study.spec import Inputs
from mtsim_core.study.weights import Mode


def checked_scores(table: pd.DataFrame, inputs: Inputs) -> Columns | None:
    """The roles, if they are those of several scores. Refuses what cannot go with that."""
    if len(inputs.targets) < 2:
        return None
    table = with_synonyms(table.rename(columns=str), inputs.columns.same)
    columns = checked(table, under_kept_names(inputs.columns))
    if not columns.scores:
        return None
    refuse_with_scores(inputs)
    values = table.groupby(columns.task)[list(columns.scores)].nunique().max()
    if inputs.models is None and len(fixed := values.index[values < 2]):
        raise MtsimError(
            f"{listing(fixed)} never changes within a task, so it has no course to compare. Leave that target out."
        )
    return replace(columns, same=inputs.columns.same)


def refuse_with_scores(inputs: Inputs) -> None:
    """Whatever has been asked for that cannot go with several scores."""
    settings = inputs.resolved_settings
    asked = {
        "a survey": not inputs.pairs,
        "periods": inputs.periods,
        "interactions": settings.interactions,
        "best match": settings.match == "best",
        "a class to explain": settings.target_class is not None,
        "latent features": settings.latent_features,
        "images": inputs.images is not None,
        "an encoder": inputs.encoder is not None,
        "a guide": inputs.guide is not None,
        "your own importances": inputs.importances is not None,
        "your own losses": inputs.losses is not None,
        **{name: amount and analyses()[name].one_score for name, amount in inputs.follow_ups.items()},
    }
    if refused := [name for name, given in asked.items() if given]:
        raise MtsimError(
            f"Several scores cannot go with {listing(refused, quote=False)}. Do without, or run one score at a time."
        )
    if settings.axes != "standardised":
        raise MtsimError("Several scores have no unit in common. Set axes to 'standardised', or run one at a time.")


def score_inputs(inputs: Inputs, columns: Columns, score: str) -> Inputs:
    models, progress = for_score(inputs.models, score, columns.scores), score_progress(inputs.report_progress, score)
    return replace(inputs, **columns.for_score(score).as_inputs(), models=models, progress=progress)


def score_progress(progress: Progress, score: str) -> Progress:
    return lambda stage, done, total: progress(f"{stage} ({score})", done, total)


@contextmanager
def naming_score(score: str) -> Iterator[None]:
    """An error says which score it is about. A question about the table is about all."""
    try:
        yield
    except MtsimError as error:
        if f"'{score}'" not in str(error) and not isinstance(error, AmbiguousInputError):
            error.args = (f"For '{score}': {error.args[0]}", *error.args[1:])
        raise


def shared_study(table: pd.DataFrame, columns: Columns, parts: Sequence[StudyData]) -> StudyData:
    """The first part with the tasks that any has, and their attributes and outcome. `join_scores` adds the rest."""
    first, having = parts[0], {name for part in parts for name in part.tasks}
    tasks, attributes, outcome = first.tasks, first.attributes, first.outcome
    if len(having) > len(tasks):
        # As for given models, rows stay whether or not they have this score.
        everyone = split_tasks(
            table, columns.for_score(first.target.name), for_given_models=True, fewest_rows=lambda rows, features: 1
        )
        kept = [place for place, task in enumerate(everyone.tasks) if task.name in having]
        tasks, outcome = tuple(everyone.tasks[p].name for p in kept), everyone.outcome and everyone.outcome.take(kept)
        attributes = {name: tuple(values[place] for place in kept) for name, values in everyone.attributes.items()}
    return replace(
        first,
        tasks=tasks,
        columns=replace(columns, block=first.columns.block, attributes=first.columns.attributes),
        attributes=attributes,
        outcome=outcome,
        provenance=replace(first.provenance, inputs={k: v for p in parts for k, v in p.provenance.inputs.items()}),
        results={},
    )


def by_term(data: StudyData, weights: dict[str, float], mode: Mode) -> dict[str, float]:
    """A score's weight goes to those of its terms that are not named. Under "replace" they share it by importance."""
    terms: dict[str, float] = {}
    for part in data.scores:
        if isinstance(weight := weights.get(part.target.name), Real):
            shares = normalised(part.importances.mean(axis=0)) if mode == "replace" else np.ones(len(part.features))
            terms |= {
                term_name(part, name): weight * share for name, share in zip(part.feature_names, shares, strict=True)
            }
            weights = {name: value for name, value in weights.items() if name != part.target.name}
    return terms | weights
