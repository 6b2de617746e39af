"""What a report says, in order."""

from dataclasses import dataclass

from mtsim_core._utils.wording import capital, counted, plural
from mtsim_core.analyses.borrowing.weights import Lending
from mtsim_core.analyses.checks.run import checks_of
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.heterogeneity.verdict import differences_sentence
from mtsim_core.presentation import charts
from mtsim_core.presentation.display_tables import (
    heterogeneity_note,
    heterogeneity_rows,
    smoothing_rows,
    smoothing_sentence,
)
from mtsim_core.presentation.exports.facts import facts_of, weights_sentence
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
from mtsim_core.results.study_data import Record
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


def sections_of(comparison: Comparison, choices: Choices) -> list[Section]:
    record, task, other = comparison.record, choices.task, choices.other
    findings: dict[str, list[Block]] = {
        "Who is alike?": [charts.matrix(comparison, order=choices.order, count=choices.count, linkage=choices.linkage)],
        "Are there groups?": _groups(comparison, choices),
        f"Who is each {record.noun}'s nearest?": nearest_blocks(comparison),
        f"{capital(record.called(task))} in detail": [
            task_sentence(comparison, task),
            charts.ranking(comparison, task),
            charts.neighbourhood(comparison, task),
        ],
        f"{capital(record.called(task))} beside {record.called(other)}": _pair(comparison, task, other),
    }
    cautions = [NOISE] if no_signal(comparison) else []
    places = charts.places_of(comparison, choices.order, choices.linkage)
    facts = facts_of(comparison, choices.count, choices.linkage)
    return [
        Section("Can it be trusted?", _checks(comparison)),
        *_changes(record),
        *_differences(record),
        *(Section(heading, [*cautions, *blocks]) for heading, blocks in findings.items()),
        *borrowing_sections(Lending(record, choices.kappas), comparison, places, task),
        Section("How good are the models?", [charts.model_errors(record), model_table(comparison)]),
        Section("How are the features weighed?", [weights_sentence(comparison), weight_table(comparison)]),
        *_smoothing(record),
        Section("How was the study made?", [Table((), rows, heading) for heading, rows in facts.items()]),
    ]


def _checks(comparison: Comparison) -> list[Block]:
    checks = checks_of(comparison)
    warnings = sum(check.level == "warning" for check in checks)
    verdict = f"{counted(warnings, 'check') if warnings else 'No check'} need{'s' * (warnings < 2)} a look."
    if comparison.record.resamples is None:
        verdict += " The study was not resampled, so nothing here says how stable its findings are."
    return [verdict, *checks]


def _changes(record: Record) -> list[Section]:
    if record.changes is None:
        return []
    basis = "This goes by the weights that each study opens with, and by its suggested groups."
    return [Section("What has changed?", [record.changes.summary(record.noun), *record.changes.details(), basis])]


def _differences(record: Record) -> list[Section]:
    reading = heterogeneity_rows(record)
    blocks: list[Block] = [
        differences_sentence(record),
        Table(reading.headings, reading.rows, "", heterogeneity_note(record)),
    ]
    return [Section(f"Do {plural(record.noun)} differ?", blocks)] if reading.rows else []


def _smoothing(record: Record) -> list[Section]:
    reading = smoothing_rows(record)
    blocks: list[Block] = [smoothing_sentence(record), Table(reading.headings, reading.rows)]
    return [Section("What does smoothing change?", blocks)] if reading.rows else []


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
