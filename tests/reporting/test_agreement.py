"""Under any weights and any number of groups, no two sentences, cards, tables or exports of a study disagree."""

import re
from collections import defaultdict
from urllib.parse import urlencode

import numpy as np
import pytest

from mtsim_app.views.study.address import make_state, read_address
from mtsim_core._utils.wording import in_words
from mtsim_core.reporting.registry import build_table
from support.page_text import page_lines, report_lines
from support.varied_studies import NAMES, varied_study, with_other_verdicts

NUMBERS = {in_words(count): count for count in range(11)}
WHO = r"(?:[Pp]atient|[Tt]ask) (\S+)"
SIGNAL, DIFFER, GROUPS, SHOWN = "any signal", "the test finds a difference", "groups found", "groups shown"


def names_in(words):
    """'3 patients (a, b and c)', 'patient a' or 'a, b and 2 more'."""
    listed = re.sub(r"^\d+ \w+ \((.*)\)$|^(?:[Pp]atient|[Tt]ask) ", r"\1", words)
    return [name for name in re.split(", | and | nor ", listed) if not name.endswith(" more")]


def pair(one, other):
    placed = {SIGNAL: True, ("placed", one): True, ("placed", other): True}
    return placed | most_like(one, other) | most_like(other, one)


def most_like(task, *others):
    return {("most like", task): others, ("anybody is most like", task): bool(others)}


# What a line of text claims, as the answer that it gives to each question.
READINGS = {
    r"No reliable signal is left|Any likeness .* may be chance": lambda: {SIGNAL: False},
    r"^(?!.*leave out).*No reliable signal is left:": lambda: {"they differ on what has weight": False},
    r"s differ in how .* changes? (?:with|over time)(?!.*leave out)": lambda: {
        "they differ on what has weight": True,
        SIGNAL: True,
    },
    r"s differ in how .+? changes (?:over time|(?:over time and )?with ([^:.]+?))(?:, which|[:.])": lambda names: {
        DIFFER: True,
        **{("differ on", name): True for name in (names_in(names) if names and "how" not in names else ())},
    },
    r"have (?:also )?drifted apart": lambda: {DIFFER: True},
    r"\| drifted apart$": lambda: {DIFFER: True, GROUPS: 1},
    r"no sign of differing|cannot tell whether \w+ differ|by too little to matter": lambda: {DIFFER: False},
    r"no sign of differing in [^,]*\.": lambda: {GROUPS: 1, "somebody stands out": False},
    r"^(\w+) \| \S+ \| .+ \| (yes|drifted apart|no sign|cannot tell)$": lambda name, verdict: {
        ("differ on", name): verdict == "yes",
        **({DIFFER: True} if verdict == "yes" else {}),
    },
    r"There are (two|three|four|five|six) groups": lambda count: {GROUPS: NUMBERS[count], SIGNAL: True},
    r"There are no clear groups|too few \w+ to speak of groups": lambda: {GROUPS: 1},
    r"^suggested: (\d+)$": lambda count: {GROUPS: int(count)},
    r"you chose to see (\w+)": lambda count: {SHOWN: NUMBERS[count]},
    r"groups, of (.*?) [a-z]{4}": lambda sizes: {
        SHOWN: len(names_in(sizes)),
        **{("size", group): int(size) for group, size in enumerate(names_in(sizes), 1)},
    },
    r"(?:^Group|In group) (\d+)(?::| \() ?(\d+) \w+": lambda group, size: {("size", int(group)): int(size)},
    rf"(?:^Group|In group) (\d+)(?::| \() ?{WHO} alone": lambda group, task: {
        ("size", int(group)): 1,
        ("group of", task): int(group),
    },
    r"is no group": lambda: {"one alone is a group": False},
    r"groups, of .*\b1\b|^Group \d+: (?:1 |.* alone)": lambda: {"one alone is a group": True},
    r"Each group.* is found again|not stable: found again": lambda: {"there are groups": True},
    r"no clear groups|to speak of groups": lambda: {"there are groups": False},
    r"Too little shared data to compare (.*?) with the rest": lambda who: {
        ("placed", name): False for name in names_in(who)
    },
    rf"{WHO} and {WHO} are most alike": pair,
    rf"^{WHO} (?:responds|may be) most like (.*?)(?:, about equally)?\.(?: |$)": lambda task, others: {
        SIGNAL: True,
        **most_like(task, *re.findall(r"(?:[Pp]atient|[Tt]ask) ([^\s,]+)", others)),
    },
    rf"stands out as most like {WHO}:": lambda task: {SIGNAL: True, **most_like(task)},
    rf"(?:no telling|to tell) whom {WHO} is": most_like,
    r"The two differ by more than chance": lambda: {SIGNAL: True, "all is drift": False},
    r"^\w+ have drifted apart in (?!.*leave out)": lambda: {"all is drift": True},
    r"chance of belonging to group (\d+)|Group (\d+) is the nearest on average": lambda *groups: {
        "group of the chosen one": int(groups[0] or groups[1])
    },
    r"^(\S+) and (\S+) \| [\d.]+$": lambda one, other: {("placed", one): True, ("placed", other): True},
    rf"{WHO} is like no other": lambda task: {("stands out", task): True, "somebody stands out": True, SIGNAL: True},
    r"No \w+ stands out from the rest": lambda: {"somebody stands out": False, "somebody is alone": False},
    r"^Group \d+: .* alone": lambda: {"somebody is alone": True},
    r"^(\S+) \| \d+ \| \S+ \| \S+× \| (yes|no)": lambda task, verdict: {
        ("stands out", task): verdict == "yes",
        **({"somebody stands out": True, SIGNAL: True} if verdict == "yes" else {}),
    },
    r"\| (\S+)× \| no(?!:)": lambda score: {"4× stands out": False} if float(score) >= 4 else {},
    r"From 4×, one is like no other": lambda: {"4× stands out": True},
    r"Where (\S+) is .*, \S+ (?:rises|falls|changes) by|differs with (\w+)": lambda *names: {
        ("goes with", name): True for name in names if name
    },
    r"^(\w+)(?::| is) .*, against .* in the rest": lambda name: {("goes with", name): True},
    r"The groups differ in ([\w, ]+)\.": lambda names: {("goes with", name): True for name in names_in(names)},
    r"(?:None of|Neither) (.*) goes clearly|no sign that (\S+) goes with": lambda *names: {
        ("goes with", name): False for name in names_in(names[0] or names[1])
    },
}


def answers_in(lines):
    """For each question, a line for each answer that is given."""
    answers = defaultdict(dict)
    for before, line in zip(["", *lines], lines, strict=False):
        said = [read(*found.groups()) for pattern, read in READINGS.items() for found in re.finditer(pattern, line)]
        if (group := re.fullmatch(r"Group (\d+)", before)) and re.fullmatch(r"([Pp]\d+\?? ?)+", line):
            members = line.replace("?", "").split()
            said += [{("group of", name): int(group[1]), ("placed", name): True} for name in members]
        for question, answer in (claim for claims in said for claim in claims.items()):
            answers[question].setdefault(answer, line)
    return answers


def contradictions(answers):
    return {question: given for question, given in answers.items() if len(given) > 1}


def all_answers(data, query, *, report):
    state = make_state(data, read_address(query, data))
    views = ("overview", "groups", "checks")
    lines = [line for view in views for line in page_lines(data, f"{query}&view={view}", unfolded=True)]
    chosen = data.tasks[state.task]
    patient = page_lines(data, f"{query}&{urlencode({'view': 'task', 'task': chosen})}", unfolded=True)
    lines += patient + page_lines(data, f"{query}&{urlencode({'view': 'pair', 'task': chosen})}")
    if report:
        lines += report_lines(state.comparison, state.chosen_count, unfolded=True)
    answers, exported = answers_in(lines), build_table(state, "clusters").set_index("task").group
    own = exported.drop(list(data.new_tasks))
    claims = {SHOWN: own.max(), **{("size", group): size for group, size in own.value_counts().items()}}
    claims |= {("group of", task): group for task, group in own.items()}
    claims |= {("placed", task): False for task in own.index[own == 0]}
    claims["group of the chosen one"] = exported[chosen]
    for _, row in build_table(state, "heterogeneity").iterrows() if data.heterogeneity else ():
        claims["differ on", row.feature] = row.differ == "yes"
    for task, cell in build_table(state, "nearest").set_index("task").most_alike.items():
        claims |= most_like(task, *(name for name in re.split(", | or ", cell) if name in data.tasks))
    for question, answer in claims.items():
        answers[question].setdefault(answer, "the export")
    answers["anybody is most like", chosen].setdefault("Most alike" in patient, "the heading of the bars")
    return answers


def choices(data, random):
    """The study as it opens and with more groups; then other weights, some all but 0, and other verdicts."""
    yield from [(data, ""), (data, "groups=3")]
    for turn in range(4):
        weights = random.choice([0, 0.02, 1], len(data.features))
        weights[random.integers(len(weights))] = 1
        query = {f"w.{name}": weight for name, weight in zip(data.feature_names, weights, strict=True)}
        query |= {"mode": "custom", "groups": random.choice(["", "", "1", "2", "4"])}
        other = turn % 2 and data.heterogeneity and not (data.scores or data.mixed)
        yield with_other_verdicts(data, random) if other else data, urlencode(query)


def test_no_two_statements_disagree():
    seen = set()
    for seed, name in enumerate(NAMES):
        for turn, (data, query) in enumerate(choices(varied_study(name), np.random.default_rng(seed))):
            answers = all_answers(data, query, report=turn == 1)
            assert contradictions(answers) == {}, (name, query)
            seen |= {(key[0] if isinstance(key, tuple) else key, each) for key in answers for each in answers[key]}
    # Or a sentence has been reworded, and is no longer read.
    both_ways = (
        SIGNAL,
        DIFFER,
        "differ on",
        "there are groups",
        "placed",
        "stands out",
        "goes with",
        "anybody is most like",
    )
    assert {(kind, answer) for kind in both_ways for answer in (True, False)} <= seen


@pytest.mark.parametrize(
    "lines",
    [
        ["Tasks differ in how y changes with DFA.", "No reliable signal is left: the models predict no better."],
        ["Tasks differ in how y changes with DFA.", "DFA | 0.2 | 0.4 | no sign"],
        ["There are four groups, of 10, 10, 9 and 1 patients.", "a single patient is no group"],
        ["There are two groups, of 6 and 6 patients.", "Group 1: 5 patients"],
        ["There are no clear groups.", "Each group is found again in every repeat of the analysis."],
        ["Too little shared data to compare 2 patients (P1 and P2) with the rest.", "Group 1", "P1 P3"],
        ["Too little shared data to compare patient P1 with the rest.", "P1 and P2 | 0.01"],
        ["Patient P1 and patient P2 are most alike.", "No patient stands out as most like patient P1: many are."],
        ["Patient P1 responds most like patient P2.", "Patient P1 responds most like patient P3, about equally."],
        ["P7 | 30 | 1.2 | 120.7× | no", "From 4×, one is like no other, unless the table says why not."],
        ["Group 4: patient P7 alone", "No patient stands out from the rest."],
        ["Patients have drifted apart in y over time.", "The two differ by more than chance."],
        ["Patient P7 is like no other.", "P7 | 30 | 1.2 | 2.0× | no"],
        ["Neither arm nor sex goes clearly with how y changes.", "arm is drug for 100%, against 0% in the rest."],
    ],
)
def test_a_contradiction_is_noticed(lines):
    assert contradictions(answers_in(lines)) and not contradictions(answers_in(lines[:1]))
