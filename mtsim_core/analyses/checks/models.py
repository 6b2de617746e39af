"""Checks of the rows, and of the models that were fitted to them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import counted, listing, percent, rounded
from mtsim_core.analyses.heterogeneity.verdict import features_interact
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.tasks import Feature, Task
from mtsim_core.models.explanation import LEAST_R2, TOO_MUCH, Summary
from mtsim_core.study.comparison import real_effects
from mtsim_core.study.naming import name_tasks
from mtsim_core.study.result import StudyData

SUSPICIOUS_R2 = 0.99
FEW_ROWS = 30
SHARE_BY_CHANCE = 0.5
NEAR_DUPLICATE = 0.995
MOST_ROWS_CORRELATED = 20_000
MOST_PAIRS_NAMED = 10


@memoize
def model_checks(data: StudyData) -> tuple[Check, ...]:
    """No weight changes them."""
    return tuple(_model_checks(data))


def _model_checks(data: StudyData) -> Iterator[Check]:
    threshold = data.settings.loss_threshold
    over = (summary.loss and threshold and summary.loss.value > threshold for summary in data.summaries)
    names, who = name_tasks(data, over)
    if names:
        message = f"For {who}, the model's error is above your threshold of {rounded(threshold)}."
        yield check_catalogue.LOSS_OVER_THRESHOLD(message, tasks=names)
    yield from _mixed_checks(data) if data.partially_pooled else _own_model_checks(data)


def _mixed_checks(data: StudyData) -> Iterator[Check]:
    """One task's R² on a few visits is mostly chance, so the fit is judged over the cohort."""
    losses = [summary.own_loss for summary in data.summaries]
    if np.median([loss.r2 for loss in losses if loss and loss.r2 is not None] or [0]) > SUSPICIOUS_R2:
        message = f"The model fits suspiciously well: it predicts {data.target.name} almost without error."
        yield check_catalogue.SUSPICIOUS_FIT(message, remedy=_why_too_good(data))


def too_few_visits(data: StudyData) -> Iterator[Check]:
    names, who = name_tasks(data, data.too_few)
    if names:
        message = (
            f"For {who}, there are too few visits to tell whom they are like. Their curves are mostly the cohort's, "
            "so they are kept and counted, but called neither alike nor unlike anybody."
        ) + " With two visits or more, their place in the heatmap is a best guess." * bool(data.certainty)
        yield check_catalogue.TOO_FEW_VISITS(message, tasks=names)


def _own_model_checks(data: StudyData) -> Iterator[Check]:
    losses = [summary.own_loss for summary in data.summaries]
    scores = [None if loss is None else loss.r2 for loss in losses]

    names, who = name_tasks(data, (score is not None and score <= 0 for score in scores))
    if names:
        message = f"For {who}, the model predicts no better than the mean of the target, so its curves may be noise."
        yield check_catalogue.POOR_MODEL(message, tasks=names)

    names, who = name_tasks(data, (score is not None and score > SUSPICIOUS_R2 for score in scores))
    if names:
        message = f"For {who}, the model fits suspiciously well, almost without error."
        yield check_catalogue.SUSPICIOUS_FIT(message, remedy=_why_too_good(data), tasks=names)

    missed = [(summary.unexplained or 0) * _has_learnt(summary, data) for summary in data.summaries]
    names, who = name_tasks(data, (share >= TOO_MUCH for share in missed))
    # Where there is a target, the rows have been tested too, and a few such models have more likely learnt noise.
    if len(names) > SHARE_BY_CHANCE * len(data.tasks) * bool(data.columns.targets) and not features_interact(data):
        message = (
            f"For {who}, the curves miss {percent(TOO_MUCH)} or more of what the model does (up to "
            f"{percent(max(missed))}). Each curve sees one feature, so where features act together, as in a product, "
            "models can differ while their curves agree."
        )
        if not all(summary.tested for summary in data.summaries):
            message += " A model of yours that has learnt noise by heart raises this check too."
        yield check_catalogue.INTERACTIONS(message, tasks=names)

    yield from _not_validated(data)

    names, who = name_tasks(data, (loss and loss.of_the_mean == 0 for loss in losses))
    if names:
        message = f"For {who}, the target never changes, so there is no response to compare."
        yield check_catalogue.CONSTANT_TARGET(message, tasks=names)

    names, who = name_tasks(data, (summary.rows < FEW_ROWS for summary in data.summaries))
    if names:
        message = (
            f"There are fewer than {FEW_ROWS} rows for {who}, so the curves are rough and look far from all others."
        )
        yield check_catalogue.FEW_ROWS(message, tasks=names)


def _has_learnt(summary: Summary, data: StudyData) -> bool:
    """Noise that a model has learnt by heart is not additive either. Where the model is untested, the rows decide."""
    if summary.tested:
        return (summary.tested_r2 or 0) >= LEAST_R2
    return not data.columns.targets or bool(real_effects(data).any())


def _why_too_good(data: StudyData) -> str:
    derived = "a feature gives the target away, or the target was interpolated or computed."
    if data.columns.block is not None:
        return f"Check whether {derived}"
    return f"If rows of one visit are repeats, name the visit or time column as the block. Else check whether {derived}"


def _not_validated(data: StudyData) -> Iterator[Check]:
    refitted = np.array(data.resamples.validated if data.resamples else [True] * len(data.tasks))
    untested = refitted & [not summary.tested for summary in data.summaries]
    causes = [
        (
            untested,
            "has not been tested on rows that it has not seen",
            "Measure the study's stability: that fits copies of the models again (--resamples 30)."
            if data.resamples is None
            else "Run the study again, and measure its stability.",
        ),
        (
            ~refitted,
            "could not be fitted again, so nothing says how stable it is",
            "Give models that can be fitted again, such as scikit-learn's, or let mtsim fit them.",
        ),
    ]
    for affected, cause, remedy in causes:
        names, who = name_tasks(data, affected)
        if names:
            yield check_catalogue.NOT_VALIDATED(
                f"For {who}, the model {cause}. Even a model of pure noise scores well on its own rows.",
                remedy=remedy if data.columns.targets else "Name the target column, and measure the stability.",
                tasks=names,
            )


def row_checks(tasks: Sequence[Task], features: Sequence[Feature]) -> list[Check]:
    return [*_near_duplicates(tasks, features), *_blanks(tasks, features)]


def _near_duplicates(tasks: Sequence[Task], features: Sequence[Feature]) -> list[Check]:
    """Correlated within tasks, since that is all that a task's model sees."""
    stride = 1 + sum(len(task.values) for task in tasks) // MOST_ROWS_CORRELATED
    parts = [task.values[::stride] for task in tasks]
    by_task = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    rows = pd.DataFrame(np.concatenate(parts))
    rows -= rows.groupby(by_task).transform("min")  # first, so that a constant leaves no rounding error behind
    rows -= rows.groupby(by_task).transform("mean")
    values, known = rows.fillna(0.0).to_numpy(), rows.notna().to_numpy(float)
    squares = (values**2).T @ known
    norms = np.sqrt(squares * squares.T)
    enough = (norms > 0) & (known.T @ known >= 10)
    correlation = np.divide(values.T @ values, norms, out=np.zeros(norms.shape), where=enough)
    pairs = [
        (features[one].name, features[other].name)
        for one, other in zip(*np.nonzero(np.triu(np.abs(correlation) >= NEAR_DUPLICATE, 1)), strict=True)
    ]
    if not pairs:
        return []
    named = "; ".join(listing(pair) for pair in pairs[:MOST_PAIRS_NAMED])
    more = f"; and {counted(len(pairs) - MOST_PAIRS_NAMED, 'more pair')}" if len(pairs) > MOST_PAIRS_NAMED else ""
    return [
        check_catalogue.NEAR_DUPLICATE_FEATURES(
            f"Some features are near copies of each other: {named}{more}. A model credits either one by chance, so "
            "their curves can differ for no reason.",
            features=tuple(dict.fromkeys(name for pair in pairs for name in pair)),
        )
    ]


def _blanks(tasks: Sequence[Task], features: Sequence[Feature]) -> list[Check]:
    """A task that lacks a feature altogether has no curve for rows to leave, and is not counted."""
    blanks = np.array([np.isnan(task.values).sum(axis=0) % len(task.values) for task in tasks])
    counts = {feature.name: int(count) for feature, count in zip(features, blanks.sum(axis=0), strict=True) if count}
    if not counts:
        return []
    each = listing((f"{counted(count, 'row')} for '{name}'" for name, count in counts.items()), 30, quote=False)
    message = f"Rows where a feature is blank are left out of that feature's curves only: {each}."
    names = tuple(task.name for task, row in zip(tasks, blanks, strict=True) if row.any())
    return [check_catalogue.BLANKS(message, tasks=names, features=tuple(counts))]
