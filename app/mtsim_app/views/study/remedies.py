"""Buttons that apply a check's remedy."""

from dash import html

from mtsim_app.views.study.view_state import ViewState
from mtsim_core.analyses.checks.remedies import offered_action
from mtsim_core.check import Check


def offer(state: ViewState, check: Check) -> list[html.Button]:
    """The remedy as a button, where mtsim can apply it."""
    if (offered := offered_action(state.comparison, check)) is None:
        return []
    action, words = offered
    # Switching a feature off needs no run, so the browser does it.
    effect = {"data-off": check.features[0]} if action == "switch_off" else {"data-rerun": action}
    return [html.Button(words, className="btn btn-outline-secondary btn-sm", **effect)]
