"""Tables in words, which the dashboard and the report both show."""

from dataclasses import dataclass

import numpy as np

from mtsim_core._utils.arrays import Bools
from mtsim_core._utils.wording import capital, counted, listing, percent, rounded
from mtsim_core.analyses.checks.models import validated
from mtsim_core.analyses.groups.outliers import outliers_of
from mtsim_core.analyses.groups.profiles import Profile, profiles_of
from mtsim_core.analyses.groups.support import group_support
from mtsim_core.analyses.stability.intervals import noise_floors
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.pooled import SURE
from mtsim_core.results.study_data import Record

OUTLIERS_LISTED = 8
LEAST_SHARE_NAMED = 0.1


@dataclass(frozen=True)
class Reading:
    """Where each row is about one task, `tasks` says which."""

    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    tasks: tuple[int, ...] = ()


def group_rows(
    comparison: Comparison, count: int | None = None, linkage: str = "ward", *, quick: bool = False
) -> Reading:
    """A `quick` one does not wait for the support."""
    record, count = comparison.record, count or comparison.grouping(linkage).suggested
    support = np.full(count, np.nan) if quick else group_support(comparison, count, linkage)
    unsure = unsure_members(comparison, count)
    unknown = "not resampled" if record.resamples is None else "counting…" if quick else "not validated"
    rows: list[tuple[str, ...]] = [
        (
            str(profile.number),
            ", ".join(record.tasks[task] + "?" * int(unsure[task]) for task in profile.members),
            _features_apart(comparison, profile),
            "; ".join(profile.attributes) or ("none beyond chance" if record.attributes else "the table has none"),
            unknown if np.isnan(share) else f"{percent(share)} of {record.draw_noun}s",
        )
        for profile, share in zip(profiles_of(comparison, count, linkage), support, strict=True)
    ]
    headings = ("Group", "Members", "Features that set it apart", "Attributes that differ", "Found again in")
    return Reading(headings, rows if count > 1 else [])


def unsure_members(comparison: Comparison, count: int) -> Bools:
    """The tasks whose place among `count` groups is marked with a question mark."""
    pooled = comparison.record.pooled
    return pooled.unsure if pooled and comparison.shows_classes(count) else comparison.record.too_few


def unsure_note(comparison: Comparison, count: int) -> str:
    if count < 2 or not unsure_members(comparison, count).any():
        return ""
    chance = f", or a chance of under {percent(SURE)} of belonging" if comparison.shows_classes(count) else ""
    return f"A question mark means that the group is unsure: there are too few visits to tell{chance}."


def heterogeneity_rows(record: Record) -> Reading:
    """The largest spread first; no rows where the study has no such test."""
    found, headings = record.heterogeneity, ("Feature", "Spread", "p", "Differ")
    if found is None:
        return Reading(headings, [])
    verdicts = np.where(np.isnan(found.p), "cannot tell", np.where(found.differing, "yes", "no sign"))
    rows: list[tuple[str, ...]] = [
        (record.feature_names[f], rounded(found.spread[f], 2), _p_value(found.p[f]), str(verdicts[f]))
        for f in np.lexsort((-found.spread, ~found.differing))
    ]
    return Reading(headings, rows)


def heterogeneity_note(record: Record) -> str:
    return (
        f"The spread is how far a typical {record.noun}'s curve lies from the cohort's, in units of "
        f"{record.target.label}. A yes needs a p under 0.05 once the number of features is allowed for, and "
        "a difference that is large enough to matter."
    )


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else rounded(p, 2)


def _features_apart(comparison: Comparison, profile: Profile) -> str:
    largest = np.argsort(-profile.features, kind="stable")[:3]
    named = [
        f for f in largest if profile.features[f] >= LEAST_SHARE_NAMED or (f == largest[0] and profile.features[f])
    ]
    parts = (f"{comparison.record.feature_names[f]} ({percent(profile.features[f])})" for f in named)
    return listing(parts, quote=False) or "none"


def outlier_rows(comparison: Comparison) -> Reading:
    record, found = comparison.record, outliers_of(comparison)
    tasks = tuple(map(int, found.ranked[:OUTLIERS_LISTED]))
    rows: list[tuple[str, ...]] = [
        (
            record.tasks[task],
            f"{record.summaries[task].rows:,}",
            rounded(found.distance[task], 2),
            f"{found.score[task]:.1f}×",
            "yes" if task in found.clear else "no",
        )
        for task in tasks
    ]
    return Reading((capital(record.noun), "Rows", "Distance", "Over noise", "Stands out"), rows, tasks)


def smoothing_rows(record: Record) -> Reading:
    """Table 4; no rows where the study was not smoothed."""
    effect, headings = record.smoothing_effect, ("Distances", "Mean", "Standard deviation")
    if effect is None:
        return Reading(headings, [])
    spreads = {"Without smoothing": effect.raw, "With smoothing": effect.smoothed, "Difference": effect.difference}
    return Reading(headings, [(name, rounded(each.mean), rounded(each.deviation)) for name, each in spreads.items()])


def smoothing_sentence(record: Record) -> str:
    if (effect := record.smoothing_effect) is None:
        return ""
    ranks = "" if effect.spearman is None else f", and their rank correlation (Spearman) is {effect.spearman:.4f}"
    return (
        f"{smoothing_note(record).strip()} Over {counted(effect.pairs, 'ordered pair')}, under each {record.noun}'s "
        f"own importances, distances with and without smoothing differ by {rounded(effect.rmse)} (RMSE){ranks}."
    )


def smoothing_note(record: Record) -> str:
    """To end a figure's guide."""
    if record.smoothed is None:
        return ""
    used = (
        "and distances are between them"
        if record.settings.smoothing == "distances"
        else "but distances are between the raw ones"
    )
    return f" Curves are smoothed, {used}."


def noise_floor_note(record: Record) -> str:
    return f"A noise floor is the distance that nine in ten of a {record.noun}'s own {record.draw_noun}s stay within."


def model_rows(comparison: Comparison) -> Reading:
    """The worst first. A model that is not validated gets no R², which would read as a pass."""
    record, floors = comparison.record, noise_floors(comparison)
    scores = [summary.loss.r2 if summary.loss and validated(summary) else None for summary in record.summaries]
    tasks = tuple(sorted(range(len(scores)), key=lambda task: (scores[task] is not None, scores[task] or 0)))
    rows: list[tuple[str, ...]] = []
    for task in tasks:
        summary, score = record.summaries[task], scores[task]
        loss, unscored = summary.loss, "–" if validated(summary) else "not validated"
        error = ("–", "no target") if loss is None else (rounded(loss.value), loss.basis)
        fit = unscored if score is None else f"{score:.3f}"
        trust = fit, "–" if summary.unexplained is None else percent(summary.unexplained), rounded(floors[task], 2)
        rows.append((record.tasks[task], f"{summary.rows:,}", summary.model, *error, *trust))
    measure = "RMSE" if record.target.chosen is None else "Brier score"
    headings = capital(record.noun), "Rows", "Model", measure, "Measured", "R²", "Missed by curves", "Noise floor"
    return Reading(headings, rows, tasks)
