"""The sections on checks and on the models' errors."""

from dataclasses import replace

from mtsim_core._utils.wording import counted
from mtsim_core.analyses.checks.run import run_checks
from mtsim_core.presentation import charts
from mtsim_core.presentation.sections.section import Block, Export, Figure, Section
from mtsim_core.presentation.tables.display import DisplayTable, model_rows, noise_floor_note
from mtsim_core.presentation.tables.long_form import checks_table
from mtsim_core.presentation.tables.summaries import models_table
from mtsim_core.presentation.view import StudyView


def _checks(view: StudyView) -> list[Block]:
    checks = run_checks(view.comparison)
    warnings = sum(check.level == "warning" for check in checks)
    verdict = (
        f"{counted(warnings, 'check')} need a look." if warnings > 1 else f"{warnings or 'No'} check needs a look."
    )
    if view.data.resamples is None:
        verdict += " The study was not resampled, so nothing here says how stable its findings are."
    return [verdict, *checks]


def _models(view: StudyView) -> DisplayTable:
    return replace(
        model_rows(view.comparison), caption="Each model, the worst first", guide=noise_floor_note(view.data)
    )


CHECKS = Section(
    lambda view: "Can it be trusted?",
    [_checks],
    [
        Export(
            "Checks",
            lambda view: "What may make this study mislead, and what to do.",
            lambda view: checks_table(view.comparison),
            "checks",
            "Checks",
        )
    ],
    shown_in=("report", "notebook"),
)
MODELS = Section(
    lambda view: "How good are the models?",
    [Figure("model-errors", lambda view: charts.model_errors(view.data)), _models],
    [
        Export(
            "Models",
            lambda view: "Each model's error, and what it was measured on.",
            lambda view: models_table(view.comparison),
        )
    ],
)
