"""What a report says, in order."""

from dataclasses import dataclass

from mtsim_core._utils.wording import capital, counted, plural
from mtsim_core.analyses.borrowing.weights import BorrowingWeights
from mtsim_core.analyses.checks.run import run_checks
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.heterogeneity.verdict import differences_sentence
from mtsim_core.presentation import charts
from mtsim_core.presentation.display_tables import (
    heterogeneity_note,
    heterogeneity_rows,
    smoothing_rows,
    smoothing_sentence,
)
from mtsim_core.presentation.exports.facts import describe_study, weights_sentence
from mtsim_core.presentation.report.blocks import Block, Caution, Section, Table
from mtsim_core.presentation.report.borrowing import borrowing_sections
from mtsim_core.presentation.report.tables import group_table, model_table, nearest_blocks, outlier_table, weight_table
from mtsim_core.presentation.text.pooled import classes_sentence
from mtsim_core.presentation.text.sentences import (
    groups_sentence,
    pair_sentence,
    support_sentence,
    task_sentence,
    trust_sentence,
)
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData
from mtsim_core.settings import Settings

NOISE = Caution("No reliable signal is left, so what follows may be noise. See the checks.")


@dataclass(frozen=True)
class Choices:
    count: int
    linkage: str
    order: str
    task: int
    other: int
    kappas: Settings


def build_sections(comparison: Comparison, choices: Choices) -> list[Section]:
    data, task, other = comparison.data, choices.task, choices.other
    findings: dict[str, list[Block]] = {
        "Who is alike?": [charts.matrix(comparison, order=choices.order, count=choices.count, linkage=choices.linkage)],
        "Are there groups?": _groups(comparison, choices),
        f"Who is each {data.noun}'s nearest?": nearest_blocks(comparison),
        f"{capital(data.called(task))} in detail": [
            task_sentence(comparison, task),
            charts.ranking(comparison, task),
            charts.neighbourhood(comparison, task),
        ],
        f"{capital(data.called(task))} beside {data.called(other)}": _pair(comparison, task, other),
    }
    cautions = [NOISE] if no_signal(comparison) else []
    places = charts.order_tasks(comparison, choices.order, choices.linkage)
    facts = describe_study(comparison, choices.count, choices.linkage)
    return [
        Section("Can it be trusted?", _checks(comparison)),
        *_changes(data),
        *_differences(data),
        *(Section(heading, [*cautions, *blocks]) for heading, blocks in findings.items()),
        *borrowing_sections(BorrowingWeights(data, choices.kappas), comparison, places, task),
        Section("How good are the models?", [charts.model_errors(data), model_table(comparison)]),
        Section("How are the features weighed?", [weights_sentence(comparison), weight_table(comparison)]),
        *_smoothing(data),
        Section("How was the study made?", [Table((), rows, heading) for heading, rows in facts.items()]),
    ]


def _checks(comparison: Comparison) -> list[Block]:
    checks = run_checks(comparison)
    warnings = sum(check.level == "warning" for check in checks)
    verdict = f"{counted(warnings, 'check') if warnings else 'No check'} need{'s' * (warnings < 2)} a look."
    if comparison.data.resamples is None:
        verdict += " The study was not resampled, so nothing here says how stable its findings are."
    return [verdict, *checks]


def _changes(data: StudyData) -> list[Section]:
    if data.changes is None:
        return []
    basis = "This goes by the weights that each study opens with, and by its suggested groups."
    return [Section("What has changed?", [data.changes.summary(data.noun), *data.changes.details(), basis])]


def _differences(data: StudyData) -> list[Section]:
    shown = heterogeneity_rows(data)
    blocks: list[Block] = [
        differences_sentence(data),
        Table(shown.headings, shown.rows, "", heterogeneity_note(data)),
    ]
    return [Section(f"Do {plural(data.noun)} differ?", blocks)] if shown.rows else []


def _smoothing(data: StudyData) -> list[Section]:
    shown = smoothing_rows(data)
    blocks: list[Block] = [smoothing_sentence(data), Table(shown.headings, shown.rows)]
    return [Section("What does smoothing change?", blocks)] if shown.rows else []


def _groups(comparison: Comparison, choices: Choices) -> list[Block]:
    cut = comparison, choices.count, choices.linkage
    return [
        "" if no_signal(comparison) else f"{groups_sentence(*cut)} {support_sentence(*cut)}".strip(),
        classes_sentence(*cut),
        group_table(*cut),
        charts.task_map(*cut),
        charts.group_curves(*cut),
        outlier_table(comparison),
    ]


def _pair(comparison: Comparison, task: int, other: int) -> list[Block]:
    return [
        pair_sentence(comparison, task, other),
        "" if no_signal(comparison) else trust_sentence(comparison, task, other),
        charts.contributions(comparison, task, other),
        charts.pair_curves(comparison, task, other, page=0),
    ]
