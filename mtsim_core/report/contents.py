"""What a report says, in order."""

from dataclasses import dataclass

from mtsim_core import charts
from mtsim_core.exports import facts_of, weights_sentence
from mtsim_core.report.blocks import Block, Caution, Section, Table
from mtsim_core.report.tables import nearest_blocks, weight_rows
from mtsim_core.study import (
    Comparison,
    checks_of,
    groups_sentence,
    no_signal,
    pair_sentence,
    support_sentence,
    task_sentence,
    trust_sentence,
)
from mtsim_core.study.readings import Reading, group_rows, model_rows, outlier_rows
from mtsim_core.wording import capital, counted, plural

MOST_TASKS_IN_HEATMAP = 1000
"""Past this a cell is far smaller than a pixel, and the cells alone would make the file too large to send."""
NOISE = Caution("No reliable signal is left, so what follows may be noise. See the checks.")


@dataclass(frozen=True)
class Choices:
    count: int
    linkage: str
    order: str
    task: int
    other: int


def sections_of(comparison: Comparison, choices: Choices) -> list[Section]:
    record, task, other = comparison.record, choices.task, choices.other
    findings = {
        "Who is alike?": [_heatmap(comparison, choices)],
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
    facts = facts_of(comparison, choices.count, choices.linkage)
    return [
        Section("Can it be trusted?", _checks(comparison)),
        *(Section(heading, [*cautions, *blocks]) for heading, blocks in findings.items()),
        Section("How good are the models?", [charts.model_errors(record), _table(model_rows(comparison))]),
        Section("How are the features weighed?", [weights_sentence(comparison), weight_rows(comparison)]),
        Section("How was the study made?", [Table((), rows, heading) for heading, rows in facts.items()]),
    ]


def _checks(comparison: Comparison) -> list[Block]:
    checks = checks_of(comparison)
    warnings = sum(check.level == "warning" for check in checks)
    verdict = f"{counted(warnings, 'check') if warnings else 'No check'} need{'s' * (warnings < 2)} a look."
    if comparison.record.resamples is None:
        verdict += " The study was not resampled, so nothing here says how stable its findings are."
    return [verdict, *checks]


def _heatmap(comparison: Comparison, choices: Choices) -> Block:
    record = comparison.record
    if len(record.tasks) > MOST_TASKS_IN_HEATMAP:
        return (
            f"The heatmap of {counted(len(record.tasks), record.noun)} has more cells than a page can show. The map "
            "below places them by the same distances; the dashboard has the heatmap, and the workbook its numbers."
        )
    return charts.matrix(comparison, order=choices.order, count=choices.count, linkage=choices.linkage)


def _groups(comparison: Comparison, choices: Choices) -> list[Block]:
    cut = comparison, choices.count, choices.linkage
    return [
        "" if no_signal(comparison) else f"{groups_sentence(*cut)} {support_sentence(*cut)}".strip(),
        _table(group_rows(*cut)),
        charts.task_map(*cut),
        charts.group_curves(*cut),
        _table(outlier_rows(comparison), f"Which {plural(comparison.record.noun)} are least like the rest?"),
    ]


def _pair(comparison: Comparison, task: int, other: int) -> list[Block]:
    return [
        pair_sentence(comparison, task, other),
        "" if no_signal(comparison) else trust_sentence(comparison, task, other),
        charts.contributions(comparison, task, other),
        charts.pair_curves(comparison, task, other, page=0),
    ]


def _table(reading: Reading, caption: str = "") -> Table:
    return Table(reading.headings, reading.rows, caption)
