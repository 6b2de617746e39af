"""How a study was made, as (name, value) pairs in words, for the report and the workbook alike."""

from dataclasses import asdict

import numpy as np

from mtsim_core._utils.wording import capital, listing, plural, rounded
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import Record
from mtsim_core.results.weights import Weights

Facts = list[tuple[str, str]]


def facts_of(comparison: Comparison, count: int | None, linkage: str) -> dict[str, Facts]:
    """By heading."""
    record = comparison.record
    return {
        "Settings": _settings(comparison, count, linkage),
        "Columns": _columns(record),
        "Versions": [
            ("Study made", record.provenance.created),
            *record.provenance.versions.items(),
            *[("SHA-256 of the table", digest) for name, digest in record.provenance.inputs.items() if name == "table"],
        ],
    }


def weights_sentence(comparison: Comparison) -> str:
    record, weights = comparison.record, comparison.weights
    factors = weights.factors(record.feature_names)
    if weights.mode == "replace":
        words = f"The weights were set by hand, the same for every {record.noun}."
    else:
        by_hand = ", scaled by hand" * bool(np.ptp(factors[factors > 0]))
        words = f"Each {record.noun} weighs the features by its own model's importances{by_hand}."
    if off := [name for name, factor in zip(record.feature_names, factors, strict=True) if not factor]:
        words += f" Switched off: {listing(off)}."
    if weights.adjust_for_loss:
        words += " Distances are adjusted for model error."
    if names := [name for name, saved in record.weight_sets.items() if _same(record, saved, weights)]:
        words += f" These weights are saved as {listing(names)}."
    return words


def _same(record: Record, one: Weights, other: Weights) -> bool:
    first, second = (weights.applied(record.importances, record.feature_names) for weights in (one, other))
    return one.adjust_for_loss == other.adjust_for_loss and np.allclose(first, second)


def _settings(comparison: Comparison, count: int | None, linkage: str) -> Facts:
    record, suggested = comparison.record, comparison.grouping(linkage).suggested
    settings = asdict(record.settings)
    if all(summary.origin != "fitted" for summary in record.summaries):
        del settings["model"]  # it names the kind that mtsim would have fitted
    found = "no clear groups" if suggested == 1 else f"{suggested}, as suggested"
    return [
        ("Groups", found if count in (None, suggested) else f"{count}, chosen by hand"),
        ("Linkage", linkage),
        (capital(plural(record.draw_noun)), "none" if record.resamples is None else str(len(record.resamples))),
        *((capital(name.replace("_", " ")), str(value)) for name, value in settings.items() if value is not None),
    ]


def _columns(record: Record) -> Facts:
    columns, features = record.columns, {feature.name: feature for feature in record.features}

    def span(name: str, *ends: float) -> str:
        return " to ".join(features[name].reading(end) if name in features else rounded(end, 6) for end in ends)

    facts = [
        (f"{capital(plural(record.noun))} named by", columns.task or ""),
        ("Target", ", ".join(columns.targets)),
        ("Features", ", ".join(record.feature_names)),
        ("Declared the same", "; ".join(f"{other} as {name}" for other, name in columns.same.items())),
        ("Attributes", ", ".join(record.attributes)),
        ("Held out and resampled by", columns.block or ""),
        ("Left out", ", ".join(columns.exclude)),
        *((f"Rows kept by {name}", span(name, *ends)) for name, ends in columns.within.items()),
    ]
    return [(name, value) for name, value in facts if value]
