"""From the specification of a finished study to that of the next: an update, or one of the remedies.

A remedy also gives a few words for the new study's title.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mtsim_core._utils.wording import counted, rounded, shortened
from mtsim_core.analyses.checks.coverage import suggest_common_range
from mtsim_core.analyses.updates.snapshots import has_features_from, inherited_columns, inherited_settings, other_model
from mtsim_core.cohort.tasks import Feature
from mtsim_core.errors import MtsimError
from mtsim_core.io.reshaping.visit_time import DAYS, TIME
from mtsim_core.model_kinds import FOR_LONG_RECORDS, MODEL_KINDS
from mtsim_core.models.choice import can_fit
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.result import StudyData, has_given_models
from mtsim_core.study.scores import refuse_with_scores
from mtsim_core.study.spec import StudyInputs, StudySpec

Remedied = tuple[StudySpec, str]
NOTHING_TO_REFIT = "Every feature has a weight, so a refit would change nothing. Switch some off first."


def for_update(spec: StudySpec, data: StudyData) -> StudySpec:
    """The same study of a newer table. Nothing stays open, or a guess could read that table in another way."""
    reading = replace(spec.reading, layout=spec.reading.layout or "long", time=spec.reading.time or "")
    return StudySpec(reading=reading, columns=inherited_columns(data), settings=inherited_settings(data))


def overruled(spec: StudySpec, reading: dict[str, Any], roles: dict[str, Any]) -> StudySpec:
    """An inherited `spec` with the reading options and the roles that the user has set anew."""
    if reading.get("layout", spec.reading.layout) != spec.reading.layout:  # which may bring its own time
        reading = {"time": spec.reading.time or None} | reading
    earlier = spec.columns.scores
    spec = replace(spec, reading=replace(spec.reading, **reading)).with_columns(**roles)
    columns = spec.columns
    if "attributes" not in roles:
        spec = spec.with_columns(attributes=[name for name in columns.attributes or () if name not in columns.exclude])
    if "features" in roles:
        return spec
    counted_from_it = (DAYS, TIME) if spec.reading.time in columns.exclude else ()
    # A score that was among the features was named as one for the other scores, and stays so.
    targets = set(columns.targets) - (set(earlier) & set(columns.scores))
    taken = (columns.task, *targets, *columns.exclude, *counted_from_it)
    # What is excluded may be what the new table lacks.
    return spec.with_columns(features=[name for name in columns.features or () if name not in taken], exclude=())


def refitted(spec: StudySpec, comparison: Comparison) -> Remedied:
    """On the weighted features alone, with models that mtsim fits."""
    data, weighted = comparison.data, comparison.mean_weights > 0
    if data.scores:
        return _refitted_scores(spec, comparison)
    terms = zip(data.interactions, weighted[len(data.model_features) :], strict=True)
    paired = [each.features for each, on in terms if on]
    features = [name for place, name in enumerate(data.model_features) if weighted[place] or place in np.ravel(paired)]
    if has_features_from(data, "latent"):
        raise MtsimError(
            "Latent features are learnt together, so none can be refitted alone. Ask for fewer in the set-up."
        )
    if not data.columns.targets:
        raise MtsimError("This study has no target to fit models to. Choose one in the set-up.")
    if len(features) == len(data.model_features) and not has_given_models(data):
        raise MtsimError(NOTHING_TO_REFIT)
    spec = replace(_inheriting(spec, data, features=features, model_columns=None), settings=inherited_settings(data))
    return spec.with_settings(interactions=len(paired)), f"refitted on {counted(len(features), 'feature')}"


def _refitted_scores(spec: StudySpec, comparison: Comparison) -> Remedied:
    """The scores share their features, so one stays if it has a weight in any."""
    data, terms = comparison.data, np.flatnonzero(comparison.mean_weights).tolist()
    features = list(dict.fromkeys(part.feature_names[place] for part, place in map(data.term, terms)))
    scores = [data.parts[score].target.name for score in comparison.weighted_scores]
    if (len(features), len(scores)) == (len(data.feature_columns), len(data.scores)) and not has_given_models(data):
        raise MtsimError(NOTHING_TO_REFIT)
    spec = _with_scores(_inheriting(spec, data, features=features, model_columns=None), scores)
    words = f"refitted on {counted(len(scores), 'score')} and {counted(len(features), 'feature')}"
    return replace(spec, settings=inherited_settings(data)), words


def _with_scores(spec: StudySpec, scores: list[str]) -> StudySpec:
    """With those targets alone. A single one cannot be a feature too."""
    features = [name for name in spec.columns.features or () if [name] != scores]
    return spec.with_columns(targets=scores, features=features)


def narrowed(spec: StudySpec, comparison: Comparison) -> Remedied:
    """Over the range of the task that can be compared with the fewest others."""
    data, common = comparison.data, suggest_common_range(comparison)
    if common is None:
        raise MtsimError(f"Under these weights, no {data.noun} has a short range that the others share.")
    part, feature = data.term(common.feature)
    name, span = part.feature_names[feature], (common.low, common.high)
    if data.features[common.feature].source != "column":
        raise MtsimError(f"'{name}' is learnt anew in each run, so rows cannot be chosen by it. Give it less weight.")
    words = f"{shortened(name, 30)} {span_words(*span, dated=part.is_date(name))}"
    return _inheriting(spec, data, within=data.columns.within | {name: span}), words


def with_other_model(spec: StudySpec, comparison: Comparison) -> Remedied:
    if (model := other_model(comparison.data)) is None:
        raise MtsimError("This study has models of your own. Have them fitted in the set-up.")
    return spec.with_settings(model=model), MODEL_KINDS[model].noun


def with_more_interactions(spec: StudySpec, comparison: Comparison) -> Remedied:
    """As many more as the check has found pairs. Forests take the place of a model that has none."""
    data = comparison.data
    found = max((len(check.features) // 2 for check in data.checks if check.code == "interactions"), default=1)
    count = len(data.interactions) + found
    model = data.settings.model if MODEL_KINDS[data.settings.model].interactions else FOR_LONG_RECORDS
    return spec.with_settings(model=model, interactions=count), counted(count, "interaction")


def with_first_window(spec: StudySpec, comparison: Comparison, window: tuple[str, float] | None = None) -> Remedied:
    """Up to halfway on all scores, unless the `window` names one score and an end."""
    data, (clock, end) = comparison.data, _halfway(comparison.data)
    score, end = window or ("", end)
    timed = [part for part in data.parts if clock in part.feature_names]
    starts = [float(np.fmin.reduce(part.ranges[:, part.feature_index(clock), 0])) for part in timed]
    within = data.columns.within | {clock: (min([*starts, 0.0]), end)}
    spec, words = _inheriting(spec, data, within=within), f"{shortened(clock, 30)} up to {rounded(end, 6)}"
    return (_with_scores(spec, [score]), f"{shortened(score, 30)}, {words}") if score else (spec, words)


def in_two_periods(spec: StudySpec, comparison: Comparison) -> Remedied:
    """Periods are compared on one score, which of several is the first."""
    data, (clock, cut) = comparison.data, _halfway(comparison.data)
    spec, words = _inheriting(spec, data, periods={clock: (cut,)}), f"cut at {shortened(clock, 30)} {rounded(cut, 6)}"
    if data.scores:
        score = data.parts[0].target.name
        return _with_scores(spec, [score]), f"{shortened(score, 30)}, {words}"
    return spec, words


REMEDIES: dict[str, Callable[..., Remedied]] = {
    "refit_weighted": refitted,
    "common_range": narrowed,
    "other_model": with_other_model,
    "add_interactions": with_more_interactions,
    "first_window": with_first_window,
    "two_periods": in_two_periods,
}


def can_apply(remedy: str, comparison: Comparison) -> bool:
    """Whether the study that the remedy asks for would run, as far as this one can tell without its rows."""
    data = comparison.data
    if data.new_tasks:
        return False
    try:
        spec, _ = REMEDIES[remedy](for_update(StudySpec(reading=data.reading), data), comparison)
        if spec.columns.scores:
            refuse_with_scores(StudyInputs(**spec.keywords()))
    except MtsimError:
        return False
    features = [each for each in data.parts[0].features if each.name in (spec.columns.features or ())]
    given = has_given_models(data) and remedy != "refit_weighted"
    return can_fit(spec.settings, [summary.rows for summary in data.summaries], features, given_models=given)


def span_words(low: float, high: float, *, dated: bool) -> str:
    feature = Feature("", "date" if dated else "number")
    return f"{feature.reading(low)} to {feature.reading(high)}"


def _inheriting(spec: StudySpec, data: StudyData, **roles: Any) -> StudySpec:
    return replace(spec, columns=inherited_columns(data)).with_columns(**roles)


def _halfway(data: StudyData) -> tuple[str, float]:
    if not (data.outcome and data.outcome.clock and data.outcome.halfway is not None):
        raise MtsimError("No column of this study tells the time of each visit. Choose one in the set-up.")
    return data.outcome.clock, data.outcome.halfway
