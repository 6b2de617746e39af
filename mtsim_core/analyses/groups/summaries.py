"""Groups and outliers in sentences and tables."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core._utils.wording import capital, counted, in_words, listing, percent, plural, rounded
from mtsim_core.analyses.attributes.sentences import named_attributes
from mtsim_core.analyses.groups.courses import group_clauses, size_words
from mtsim_core.analyses.groups.departures import departure_words, departures, departures_note
from mtsim_core.analyses.groups.members import (
    STANDS_OUT,
    Profile,
    group_support,
    is_refitted,
    listed_outliers,
    profile_groups,
    score_outliers,
    why_not_an_outlier,
)
from mtsim_core.models.mixed.class_evidence import ClassEvidence
from mtsim_core.models.mixed.stored import SURE
from mtsim_core.reporting.tables import MOST_ROWS_PRINTED, DisplayTable
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.grouping import (
    FEWEST_TASKS,
    FEWEST_TO_BE_SURE,
    group_tasks,
    latent_classes,
    placed_tasks,
    shows_classes,
)
from mtsim_core.study.naming import draw_noun, name_tasks
from mtsim_core.study.result import StudyData

OUTLIERS_LISTED, MOST_LISTED = 8, 20
STABLE = 0.75
AGAINST_GROUPS, SHARE_THAT_SHOWS_GROUPS = -4, 0.8
"""In BIC; and the median task's own share, under which two tight groups would lie less than four errors apart"""
VERDICTS = {
    "chosen": "chosen",
    "worse": "another number fits better",
    "too small": "no two of the groups are large enough",
    "no gap": "no clear gap between the groups",
    "not found again": "not found again often enough",
}


def too_few_sentence(data: StudyData) -> str:
    count = int(data.too_few[data.reference].sum())
    if not count:
        return ""
    once = 0 if data.certainty is None else int(data.left_out[data.reference].sum())
    of_all = f"of {counted(data.reference.stop, data.noun)}"
    short = f"{'has' if count - once == 1 else 'have'} too few visits to tell whom they are like"
    if not once:
        return f"{count:,} {of_all} {short}."
    single = f"{once:,} {of_all} {'has' if once == 1 else 'have'} only one visit"
    return f"{single}, and {count - once:,} more {short}." if count > once else f"{single}."


def membership_sentence(comparison: Comparison, task: int, count: int | None) -> str:
    """Empty unless the `count` groups on show are the mixed model's."""
    mixed = comparison.data.mixed
    if mixed is None or not shows_classes(comparison, count) or comparison.data.left_out[task]:
        return ""
    chances = mixed.membership[task]
    first, second = np.argsort(-chances, kind="stable")[:2]
    if not mixed.unsure[task]:
        return f"The chance of belonging to group {first + 1} is {percent(min(chances[first], 0.999))}."
    return (
        f"The group is unsure: group {first + 1} has a chance of {percent(chances[first])}, and group {second + 1} "
        f"of {percent(chances[second])}."
    )


def classes_sentence(comparison: Comparison, count: int | None, linkage: str) -> str:
    """How the groups on show relate to the mixed model's and to the tree. Empty where the model has none."""
    data, mixed = comparison.data, comparison.data.mixed
    if mixed is None or (classes := int(mixed.groups.max())) <= 1:
        return ""
    if not shows_classes(comparison, None):
        features = zip(data.feature_names, mixed.separating, comparison.mean_weights, strict=True)
        off = listing(name for name, separates, weight in features if separates and not weight)
        theirs = f"the mixed model's {in_words(classes)} groups"
        if (joined := latent_classes(comparison)) is None:
            rest = f", which rest on {off}" if off else ""
            return f"These weights leave out {theirs}{rest}, so the tree alone counts."
        if joined.max() == 1:
            return f"Without {off}, {theirs} have no clear gap. Blocks in the heatmap may be left over from them."
        return f"Without {off}, some of {theirs} have no clear gap, which leaves {in_words(int(joined.max()))}."
    if not shows_classes(comparison, count):
        return f"This is a cut of the tree, which follows the weights. The mixed model has {in_words(classes)} groups."
    by_tree = group_tasks(comparison, linkage).cut(classes)
    told, table = ~data.too_few & (by_tree > 0), np.zeros((classes + 1, classes + 1), int)
    np.add.at(table, (mixed.groups[told], by_tree[told]), 1)
    agreeing = table[linear_sum_assignment(table, maximize=True)].sum()
    return (
        "These groups come from the mixed model, and stay as they are when the weights change. The tree follows the "
        f"weights: cut into {in_words(classes)}, it agrees on {agreeing:,} of {counted(int(told.sum()), data.noun)}."
    )


def unplaced_sentence(comparison: Comparison, linkage: str = "ward") -> str:
    """Of those who are in no group, and not for want of visits."""
    data, grouped = comparison.data, group_tasks(comparison, linkage).groups() > 0
    names, who = name_tasks(data, ~grouped & ~data.too_few & ~data.is_new)
    return f"Too little shared data to compare {who} with the rest." if names else ""


def groups_sentence(comparison: Comparison, count: int | None, linkage: str) -> str:
    data, placed, grouping = comparison.data, int(placed_tasks(comparison).sum()), group_tasks(comparison, linkage)
    suggested, nouns = grouping.suggested, plural(data.noun)
    among = len(data.tasks) if data.partially_pooled else placed
    if suggested > 1:
        found = f"There are {in_words(suggested)} groups"
    elif not among:
        found = f"No two {nouns} share enough data to be compared"
    elif among < FEWEST_TASKS:
        found = f"There are too few {nouns} to speak of groups"
    else:
        found = "There are no clear groups"
    if count not in (None, suggested):
        return f"{found}, but you chose to see {in_words(count)}."
    if suggested == 1:
        return f"{found}."
    sizes = listing((f"{size:,}" for size in np.bincount(grouping.groups())[1:]), suggested, quote=False)
    return f"{found}, of {sizes} {nouns}." + f" Among so few {nouns}, that is tentative." * (among < FEWEST_TO_BE_SURE)


def no_gap_sentence(data: StudyData) -> str:
    """A gap that does not show may still be there, so "by degrees" needs evidence of its own."""
    evidence, nouns = data.result(ClassEvidence), plural(data.noun)
    if evidence is None or data.certainty is None or len(evidence.support):
        return f"No clear gap shows between the {nouns}."
    gains = [each.gain for each in evidence.candidates[1:]]
    measured = np.median(data.certainty.own_shares[data.reference]) >= SHARE_THAT_SHOWS_GROUPS
    if measured and max(gains, default=-np.inf) < AGAINST_GROUPS:
        return f"Where {nouns} differ, it is by degrees, with no clear gap between them."
    return (
        f"No clear gap shows between the {nouns}. They may differ by degrees, or form groups that these records "
        "cannot tell apart."
    )


def support_sentence(comparison: Comparison, count: int, linkage: str, *, doubts_only: bool = False) -> str:
    """Empty where there are no groups to speak of: an even spread is cut at the same place again and again."""
    grouping = group_tasks(comparison, linkage)
    if min(count, grouping.suggested) < 2:
        return ""
    # One task alone is always found again.
    alone = np.bincount(grouping.groups(count), minlength=count + 1)[1:] < 2
    support = np.where(alone, 1, group_support(comparison, count, linkage))
    if np.isnan(support).any() or alone.all():
        return ""
    how = "of the analysis" + f" without some of the {plural(comparison.data.noun)}" * is_refitted(comparison, count)
    if support.min() >= STABLE:
        often = "every repeat" if support.min() == 1 else f"at least {percent(min(support.min(), 0.99))} of repeats"
        stable = f"Each group{' of two or more' if alone.any() else ''} is found again in {often} {how}."
        return "" if doubts_only else stable
    weak = np.flatnonzero(support < STABLE)
    who = f"Group {weak[0] + 1} is" if len(weak) == 1 else f"Groups {listing(weak + 1, quote=False)} are"
    return f"{who} not stable: found again in {_percents(support[weak])} of repeats {how}."


def group_title(data: StudyData, group: Profile) -> str:
    return f"Group {group.number}: {size_words(data, group)}"


def describe_group(comparison: Comparison, count: int, linkage: str, group: Profile) -> list[str]:
    """A sentence for each score, and then who is in it."""
    clauses = group_clauses(comparison, profile_groups(comparison, count, linkage), group)
    sentences = [f"{capital(clause) if clause.startswith(('the ', 'it ')) else clause}." for clause in clauses]
    named = named_attributes(comparison, linkage)
    sentences += [f"{words} in the rest." for name, words in group.attributes.items() if name in named]
    if unsure := int(unsure_members(comparison, count)[group.members].sum()):
        sentences.append(f"For {unsure:,} of them the group is unsure.")
    return sentences


def group_rows(comparison: Comparison, count: int, linkage: str) -> DisplayTable:
    rows = [
        (group_title(comparison.data, group), " ".join(describe_group(comparison, count, linkage, group)))
        for group in (profile_groups(comparison, count, linkage) if count > 1 else [])
    ]
    return DisplayTable((), rows)


def member_rows(comparison: Comparison, count: int, linkage: str) -> DisplayTable:
    data, unsure = comparison.data, unsure_members(comparison, count)

    def names(group: Profile) -> str:
        if len(data.tasks) > MOST_ROWS_PRINTED:
            return f"{counted(len(group.members), data.noun)}, named in the workbook"
        return ", ".join(data.tasks[task] + "?" * int(unsure[task]) for task in group.members)

    rows = [(f"Group {group.number}", names(group)) for group in profile_groups(comparison, count, linkage)]
    return DisplayTable((), rows if count > 1 else [], guide=unsure_note(comparison, count))


def unsure_members(comparison: Comparison, count: int | None) -> Bools:
    """The tasks whose place among `count` groups is marked with a question mark."""
    mixed = comparison.data.mixed
    return mixed.unsure if mixed and shows_classes(comparison, count) else comparison.data.too_few


def unsure_note(comparison: Comparison, count: int) -> str:
    if count < 2 or not unsure_members(comparison, count).any():
        return ""
    chance = f", or a chance of under {percent(SURE)} of belonging" if shows_classes(comparison, count) else ""
    return f"A question mark means that the group is unsure: there are too few visits to tell it{chance}."


def evidence_rows(data: StudyData) -> DisplayTable:
    """Each number of groups that the mixed model tried."""
    evidence = data.result(ClassEvidence)
    rows: list[tuple[str, ...]] = [
        (
            str(count),
            f"{round(each.gain):,}",
            _percents(each.support) if each.support else "not tried",
            VERDICTS[each.verdict],
        )
        for count, each in enumerate(evidence.candidates if evidence else (), 1)
    ]
    guide = (
        "The evidence is how much better that many groups explain the rows than one does, after a charge for each "
        "group (the fall in BIC). Under 0 speaks against them, and over 10 is strong. Groups must also have a gap "
        f"between them, and be found again in {percent(STABLE)} of the refits, each of which leaves out a tenth of the "
        f"{plural(data.noun)}."
    )
    headings = ("Groups", "Evidence", "Refits that find each", "Verdict")
    return DisplayTable(headings, rows if len(rows) > 1 else [], guide=guide)


def _percents(shares: Sequence[float] | Floats) -> str:
    low, high = percent(min(shares)), percent(max(shares))
    return low if low == high else f"{low} to {high}"


def outliers_sentence(comparison: Comparison) -> str:
    """Empty where nobody stands out."""
    data, clear = comparison.data, score_outliers(comparison).clear
    names, who = name_tasks(data, np.isin(np.arange(len(data.tasks)), clear))
    return f"{capital(who)} {'is' if len(names) == 1 else 'are each'} {outlier_words(data)}." if names else ""


def outlier_words(data: StudyData) -> str:
    """One who is far from a sample may still have a few of a kind among the rest."""
    return "like no other" if data.has_pairs else "like few others"


def loners_sentence(comparison: Comparison, count: int, linkage: str) -> str:
    """Of those who make a group by themselves, and yet are no outliers."""
    groups = group_tasks(comparison, linkage).groups(count)
    alone = (groups > 0) & (np.bincount(groups)[groups] == 1)
    alone[score_outliers(comparison).clear] = False
    names, who = name_tasks(comparison.data, alone)
    verb = "is" if len(names) == 1 else "are each"
    return f"{capital(who)} {verb} alone in a group, but not clearly unlike all the rest." if names else ""


def outlier_rows(comparison: Comparison) -> DisplayTable:
    data, found, departing = comparison.data, score_outliers(comparison), departures(comparison.data)
    tasks = tuple(map(int, listed_outliers(comparison)[: np.clip(len(departing), OUTLIERS_LISTED, MOST_LISTED)]))

    def row(task: int) -> tuple[str, ...]:
        # Rounded down, or 3.96 would read as the 4 that stands out.
        score = "–" if np.isnan(found.score[task]) else f"{np.floor(10 * found.score[task]) / 10:.1f}×"
        verdict = "yes" if task in found.clear else "no"
        if verdict == "no" and found.score[task] >= STANDS_OUT:
            verdict = f"no: {why_not_an_outlier(comparison, task)}"
        off = [departure_words(departing[task]) if task in departing else "no"] * bool(departing)
        return (
            data.tasks[task],
            f"{data.summaries[task].rows:,}",
            rounded(found.distance[task], 2),
            score,
            verdict,
            *off,
        )

    among = "" if data.has_pairs else f" of {len(comparison.panel.others):,} random {plural(data.noun)}"
    noise = f"from its {draw_noun(data)}s" if found.resampled else "estimated from its rows"
    guide = (
        f"The distance is the mean to the nearest few{among}. It is set against the {data.noun}'s own noise ({noise}), "
        f"or those with the fewest rows would always come first. The median {data.noun} has 1×. From {STANDS_OUT}×, "
        f"one is {outlier_words(data)}, unless the table says why not. {departures_note(data)}"
    )
    headings = [capital(data.noun), "Rows", "Distance", "Over noise", capital(outlier_words(data))]
    headings += ["Off course"] * bool(departing)
    return DisplayTable(headings, list(map(row, tasks)), guide=guide.strip(), subjects=[(task,) for task in tasks])
