"""Outcomes in plain words. They say how the groups fared, and never why."""

from mtsim_core._utils.wording import counted, plural, rounded
from mtsim_core.analyses.outcomes.by_group import compare_outcomes, require_outcome
from mtsim_core.presentation.tables.display import p_value
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData

SIGNIFICANCE = 0.05


def test_sentence(comparison: Comparison, count: int, linkage: str) -> str:
    data, test = comparison.data, compare_outcomes(comparison, count, linkage)
    name = require_outcome(data).name
    if count < 2:
        return f"There is one group, so this is how everybody fared on '{name}'."
    if not test.p >= 0:
        return ""
    verdict = "The groups differ in" if test.p < SIGNIFICANCE else "There is no sign that the groups differ in"
    p, who = p_value(test.p), counted(test.tasks, data.plain_noun)
    return (
        f"{verdict} '{name}' (p {p if p[0] == '<' else f'= {p}'}, {test.name} test, {who}). "
        + "One group is too small for that p to be exact. " * test.rough
        + "Each number of groups and each set of weights that you try is another test, and among many tests some "
        "p is small by chance."
    )


def counting_sentence(data: StudyData) -> str:
    """Who counts, from when, and what the brackets are."""
    outcome, nouns, intervals = require_outcome(data), plural(data.plain_noun), "In brackets are 95% intervals."
    first = f" Each {data.plain_noun} counts once, by the first period." * bool(data.periods)
    if outcome.kind != "event":
        share = f"The share is that of {nouns} whose '{outcome.name}' is {outcome.yes}. " * bool(outcome.yes)
        early = " If the outcome can end a record, it shapes the groups too: give its time, and a window." * bool(share)
        return f"{share}{intervals}{first}{early}"
    if outcome.landmark is None:
        return f"Times are those of '{data.columns.outcome_time}'. {intervals}"
    return (
        f"The curves were learnt from '{outcome.clock}' up to {rounded(outcome.landmark, 6)}. Only the "
        f"{counted(int(outcome.counted.sum()), data.plain_noun)} still followed then count, and times start there. "
        f"{intervals}{first}"
    )
