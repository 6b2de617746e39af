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
from mtsim_core.settings import PRESETS, SETTINGS, Settings

FIELDS = {name: option for name, option in SETTINGS.items() if option.label}
NUMBERS: dict[str, type] = {"whole": int, "number": float}
FROM_PRESET = "as in the preset"


def layout(settings: Settings) -> html.Details:
    controls = [
        labelled(option.label, _control(name, getattr(settings, name)), _hint(name))
        for name, option in FIELDS.items()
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
    label, hint = FIELDS["model"].label, _hint("model")
    return html.Div(labelled(label, dbc.Select(options, settings.model, id=field_id("model")), hint), id="model-kind")


def _hint(name: str) -> str:
    optional = getattr(Settings, name) is None and not FIELDS[name].choices
    return f"Optional. {FIELDS[name].help}" if optional else FIELDS[name].help


def _control(name: str, value: object) -> Any:
    option = FIELDS[name]
    off = bool(option.requires and lacking(option.requires))
    if option.choices:
        choices = [FROM_PRESET, *option.choices] if name in PRESETS["response"] else option.choices
        options = [{"label": choice, "value": choice} for choice in choices]
        return dbc.Select(options, value or FROM_PRESET, id=field_id(name), disabled=off)
    # Text, since a number input hands over None for whatever it cannot read, and that would pass for a blank.
    return dbc.Input(id=field_id(name), value="" if value is None else str(value), debounce=True, disabled=off)


def parse_settings(form: Mapping[str, Any], target_class: str | None = None) -> Settings:
    """A blank stands for the default."""
    given = {}
    for name, option in FIELDS.items():
        text = (form[name] or "").strip()
        if text not in ("", FROM_PRESET):
            kind = NUMBERS.get(option.syntax, str)
            try:
                given[name] = kind(text)
            except ValueError:
                wanted = "a whole number" if kind is int else "a number"
                raise MtsimError(f"{option.label} is '{text}'; it must be {wanted}.") from None
    settings = Settings(**given, target_class=target_class)
    Limits.read().enforce("max_bins", settings.bins, f"Bins is {settings.bins:,}")
    return settings
