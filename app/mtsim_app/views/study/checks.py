"""Can I trust it?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.view_state import View, ViewState
from mtsim_app.views.study.widgets import card, display_table, link
from mtsim_core.analyses.changes.updating import other_model
from mtsim_core.analyses.checks.coverage import suggest_common_range
from mtsim_core.analyses.checks.run import run_checks
from mtsim_core.check import Check
from mtsim_core.cohort.splitting import POOLED_REMEDY
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.presentation import charts
from mtsim_core.presentation.display_tables import model_rows, noise_floor_note
from mtsim_core.results.study_data import StudyData

MOST_MODELS_LISTED = 300


def layout(data: StudyData) -> list[Any]:
    return [
        html.P(id="checks-headline", className="headline"),
        html.Div(id="checks-list", className="checks"),
        figure_panel("model-errors"),
        card(
            "What is each model's error?",
            html.Div(id="checks-models"),
            html.P(noise_floor_note(data), className="footnote"),
        ),
    ]


def _verdict(state: ViewState) -> tuple[int, str]:
    count = sum(check.level == "warning" for check in run_checks(state.comparison))
    return (
        count,
        "No warnings" if not count else "1 check needs a look" if count == 1 else f"{count} checks need a look",
    )


def badge(state: ViewState) -> html.A:
    count, words = _verdict(state)
    return link(words, "verdict warning" if count else "verdict", view="checks")


def headline(state: ViewState) -> str:
    later = " The study has not been resampled, so how stable it is remains unknown." * (state.data.resamples is None)
    return f"{_verdict(state)[1]}.{later}"


def offer(state: ViewState, check: Check) -> list[html.Button]:
    """The remedy as a button, where mtsim can apply it."""
    if check.code == "no_effect" and state.data.columns.targets and len(check.features) < len(state.data.features):
        words, action = "Refit with the weighted features alone", {"data-rerun": "weighted"}
    elif check.code == "low_coverage" and suggest_common_range(state.comparison):
        words, action = "Compare over that range", {"data-rerun": "narrow"}
    elif (check.code == "better_model" or check.remedy == POOLED_REMEDY) and (model := other_model(state.data)):
        words, action = f"Run again with the {MODEL_KINDS[model].noun}", {"data-rerun": "model"}
    elif check.code == "dominant_feature":
        words, action = "Switch it off", {"data-off": check.features[0]}
    else:
        return []
    return [html.Button(words, className="btn btn-outline-secondary btn-sm", **action)]


def findings(state: ViewState) -> list[html.Div]:
    return [
        html.Div(
            [
                html.Div([html.Strong(check.level.capitalize()), html.Code(check.code)], className="kind"),
                html.Div([html.P(check.message), html.P(check.remedy, className="muted")]),
                *offer(state, check),
            ],
            className=f"card check {check.level}",
        )
        for check in run_checks(state.comparison)
    ]


def models(state: ViewState) -> list[Any]:
    shown = model_rows(state.comparison)
    more = html.P(f"These are the worst {MOST_MODELS_LISTED}; the CSV above has all.", className="footnote")
    table = display_table(state.data, shown, MOST_MODELS_LISTED, "tall")
    return [table, *[more] * (len(shown.rows) > MOST_MODELS_LISTED)]


VIEW = View(
    "checks",
    lambda data: "Checks",
    layout,
    charts={"model-errors": lambda state: charts.model_errors(state.data)},
    parts={"checks-headline": headline, "checks-list": findings, "checks-models": models},
    live=("checks-headline", "checks-list"),
)
