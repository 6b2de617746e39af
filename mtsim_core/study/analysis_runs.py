"""Running the analyses: on a study, on tasks that are placed in one, and once the groups are known."""

from collections.abc import Mapping
from dataclasses import replace

from mtsim_core.errors import MtsimError
from mtsim_core.models.context import FitContext, Groups
from mtsim_core.study.analysis import Analysis, Findings, analyses, analyses_of
from mtsim_core.study.result import StudyData


def run_analysis(analysis: Analysis, context: FitContext, data: StudyData, amount: int = 1) -> Findings:
    found = analysis.compute(context, data, amount) if analysis.applies(data) else None
    findings = found if isinstance(found, Findings) else Findings({} if found is None else {analysis.name: found})
    for result in findings.results.values():
        if type(result) is not analysis.result:
            raise MtsimError(f"The analysis '{analysis.name}' gave a {type(result).__name__}, which is not its result.")
        result.validate(len(data.tasks), len(data.features))
    return findings


def run_analyses(context: FitContext, data: StudyData, amounts: Mapping[str, int]) -> StudyData:
    """Those that run with every study, and then the follow-ups in `amounts`."""
    known = analyses()
    for name, amount in {**{name: 1 for name in known if known[name].when == "with every study"}, **amounts}.items():
        if not _waits(known[name], data):
            data = run_analysis(known[name], context, data, amount).applied(data)
    return data


def run_on_new_tasks(context: FitContext, new: StudyData) -> StudyData:
    """`new` holds the placed tasks alone. They get as much of each analysis as their study, where they can."""
    old = context.placed_in
    for analysis in analyses_of(old):
        if analysis.computes_new_tasks and not _waits(analysis, new):
            amount = analysis.follow_up.amount_in(old) if analysis.follow_up else 1
            new = run_analysis(analysis, context, new, amount).applied(new)
    return new


def _waits(analysis: Analysis, data: StudyData) -> bool:
    return analysis.uses_groups and analysis.follow_up is None and data.mixed is not None


def findings_in_groups(context: FitContext, data: StudyData, groups: Groups) -> Findings:
    """Of the analyses that have waited for the `groups`, on one score."""
    old, several = context.placed_in, any(len(chances) > 1 for chances in groups.values())
    known = [each for each in analyses_of(old) if each.computes_new_tasks] if old else analyses().values()
    context = replace(context, groups=groups if several else None)
    found = [run_analysis(each, context, data) for each in known if _waits(each, data)]
    results = {name: result for own in found for name, result in own.results.items()}
    return Findings(results, [check for own in found for check in own.checks])


def groups_of(data: StudyData) -> Groups:
    return dict(zip(data.tasks, data.mixed.probabilities, strict=True)) if data.mixed else {}
