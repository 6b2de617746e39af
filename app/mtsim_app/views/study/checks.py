"""Can I trust it?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.view_state import Scene, View
from mtsim_app.views.study.widgets import card, link, reading_table
from mtsim_core.analyses.changes.updating import other_model
from mtsim_core.analyses.checks.coverage import narrowing_of
from mtsim_core.analyses.checks.run import checks_of
from mtsim_core.check import Check
from mtsim_core.cohort.splitting import POOLED_REMEDY
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.presentation import charts
from mtsim_core.presentation.display_tables import model_rows, noise_floor_note
from mtsim_core.results.study_data import Record

MOST_MODELS_LISTED = 300


def layout(record: Record) -> list[Any]:
    return [
        html.P(id="checks-headline", className="headline"),
        html.Div(id="checks-list", className="checks"),
        figure_panel("model-errors"),
        card(
            "What is each model's error?",
            html.Div(id="checks-models"),
            html.P(noise_floor_note(record), className="footnote"),
        ),
    ]


def _verdict(scene: Scene) -> tuple[int, str]:
    count = sum(check.level == "warning" for check in checks_of(scene.comparison))
    return (
        count,
        "No warnings" if not count else "1 check needs a look" if count == 1 else f"{count} checks need a look",
    )


def badge(scene: Scene) -> html.A:
    count, words = _verdict(scene)
    return link(words, "verdict warning" if count else "verdict", view="checks")


def headline(scene: Scene) -> str:
    later = " The study has not been resampled, so how stable it is remains unknown." * (scene.record.resamples is None)
    return f"{_verdict(scene)[1]}.{later}"


def offer(scene: Scene, check: Check) -> list[html.Button]:
    """The remedy as a button, where mtsim can apply it."""
    if check.code == "no_effect" and scene.record.columns.targets and len(check.features) < len(scene.record.features):
        words, action = "Refit with the weighted features alone", {"data-rerun": "weighted"}
    elif check.code == "low_coverage" and narrowing_of(scene.comparison):
        words, action = "Compare over that range", {"data-rerun": "narrow"}
    elif (check.code == "better_model" or check.remedy == POOLED_REMEDY) and (model := other_model(scene.record)):
        words, action = f"Run again with the {MODEL_KINDS[model].noun}", {"data-rerun": "model"}
    elif check.code == "dominant_feature":
        words, action = "Switch it off", {"data-off": check.features[0]}
    else:
        return []
    return [html.Button(words, className="btn btn-outline-secondary btn-sm", **action)]


def findings(scene: Scene) -> list[html.Div]:
    return [
        html.Div(
            [
                html.Div([html.Strong(check.level.capitalize()), html.Code(check.code)], className="kind"),
                html.Div([html.P(check.message), html.P(check.remedy, className="muted")]),
                *offer(scene, check),
            ],
            className=f"card check {check.level}",
        )
        for check in checks_of(scene.comparison)
    ]


def models(scene: Scene) -> list[Any]:
    reading = model_rows(scene.comparison)
    more = html.P(f"These are the worst {MOST_MODELS_LISTED}; the CSV above has all.", className="footnote")
    table = reading_table(scene.record, reading, MOST_MODELS_LISTED, "tall")
    return [table, *[more] * (len(reading.rows) > MOST_MODELS_LISTED)]


VIEW = View(
    "checks",
    lambda record: "Checks",
    layout,
    charts={"model-errors": lambda scene: charts.model_errors(scene.record)},
    parts={"checks-headline": headline, "checks-list": findings, "checks-models": models},
    live=("checks-headline", "checks-list"),
)
