"""The fields of `Settings`, folded away. The class to explain is in step 2."""

from collections.abc import Mapping
from typing import Any

import dash_bootstrap_components as dbc
from dash import html

from mtsim_app.views.setup.controls import field_id, labelled
from mtsim_core._utils.extras import how_to_install, lacking
from mtsim_core.errors import MtsimError
from mtsim_core.limits import Limits
from mtsim_core.model_kinds import AUTO, MODEL_KINDS
from mtsim_core.settings import CHOICES, PRESETS, Settings

WORDS = {
    "preset": ("Preset", "'response' is free of units; 'published' follows the paper to the letter."),
    "model": ("Model to fit", "Left to mtsim, it is one model for everybody where most have under 30 rows."),
    "importance": ("Importances", "How much each feature counts within a task."),
    "bins": ("Bins", "How many steps each curve has."),
    "partition": ("Partition", "Bins with equally many rows, or of equal width."),
    "grid": ("Grid", "Compare curves at common points, or each at its own."),
    "axes": ("Axes", "Standardised, or in the table's own units."),
    "pair_weight": ("Pair weight", "How the shares of data at two coupled points combine."),
    "aggregate": ("Aggregate", "Add up the costs along a coupling, or take the largest."),
    "seed": ("Seed", "The same seed gives the same study."),
    "loss_threshold": ("Loss threshold", "Optional. The largest error that you accept of a model."),
    "curve_rows": ("Rows for a curve", "Optional. Average each curve over a sample of this many of a task's rows."),
    "match": (
        "Match features",
        "By name, or each with the other task's most alike. Two features whose effects have the same shape then match, "
        "whatever they mean.",
    ),
    "smoothing": ("Smoothing", "Draw smoothed curves, or also measure the distances between those."),
    "latent_features": (
        "Latent features",
        "Optional. Compare on this many of an autoencoder's. They are harder to read.",
    ),
    "epochs": ("Epochs", "Optional. The most passes that a neural model makes over the rows."),
    "sharing": ("Network sharing", "Equally between all tasks, or most between those that forests find alike."),
    "sharing_strength": ("Sharing strength", "How closely a network's tasks are tied. With 0 they drift apart."),
    "divergence": (
        "Divergence",
        "How borrowing and AMTNN tell two tasks' rows apart: by a classifier, or by transport.",
    ),
    "kappa1": ("Kappa 1", "More spreads borrowing over more donors."),
    "kappa2": ("Kappa 2", "More keeps borrowing to donors whose rows are alike."),
    "coefficients": ("AMTNN's coefficients", "Learn whose rows each task should use, or keep each to its own."),
    "rho": ("AMTNN's rho", "How hard the adversary pulls the tasks' shared features together."),
}
NUMBERS: dict[str, type] = {
    **dict.fromkeys(["bins", "seed", "curve_rows", "latent_features", "epochs"], int),
    **dict.fromkeys(["loss_threshold", "sharing_strength", "kappa1", "kappa2", "rho"], float),
}
NEURAL = ("latent_features", "epochs", "sharing", "sharing_strength", "coefficients", "rho")
FROM_PRESET = "as in the preset"


def layout(settings: Settings) -> html.Details:
    controls = [
        labelled(label, _control(name, getattr(settings, name)), hint)
        for name, (label, hint) in WORDS.items()
        if name != "model"
    ]
    parts = [html.Summary(html.H2("Advanced settings")), html.Div(controls, className="fields")]
    if lacking("torch"):
        words = f"Neural models and latent features need PyTorch. {how_to_install('torch')}"
        parts.append(html.P(words, id="no-neural", className="muted m-0"))
    return html.Details(parts, className="card step")


def model_field(settings: Settings) -> html.Div:
    """It stands in step 3, since on short records it decides whether there is an answer at all."""
    options: list[Any] = [{"label": "Let mtsim choose", "value": AUTO}]
    options += [
        {"label": kind.label, "value": name, "disabled": bool(kind.requires and lacking(kind.requires))}
        for name, kind in MODEL_KINDS.items()
    ]
    label, hint = WORDS["model"]
    return html.Div(labelled(label, dbc.Select(options, settings.model, id=field_id("model")), hint), id="model-kind")


def _control(name: str, value: object) -> Any:
    off = name in NEURAL and bool(lacking("torch"))
    if name in CHOICES:
        choices = [FROM_PRESET] * (name in PRESETS["response"]) + list(CHOICES[name])
        options = [{"label": choice, "value": choice} for choice in choices]
        return dbc.Select(options, value or FROM_PRESET, id=field_id(name), disabled=off)
    # Text, since a number input hands over None for whatever it cannot read, and that would pass for a blank.
    return dbc.Input(id=field_id(name), value="" if value is None else str(value), debounce=True, disabled=off)


def parse_settings(form: Mapping[str, Any], target_class: str | None = None) -> Settings:
    """A blank stands for the default."""
    given = {}
    for name in WORDS:
        text = (form[name] or "").strip()
        if text not in ("", FROM_PRESET):
            kind = NUMBERS.get(name, str)
            try:
                given[name] = kind(text)
            except ValueError:
                wanted = "a whole number" if kind is int else "a number"
                raise MtsimError(f"{WORDS[name][0]} is '{text}'; it must be {wanted}.") from None
    settings = Settings(**given, target_class=target_class)
    Limits.read().enforce("max_bins", settings.bins, f"Bins is {settings.bins:,}")
    return settings
