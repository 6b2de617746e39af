"""What goes with the differences, in words."""

from collections.abc import Sequence

from mtsim_core._utils.caching import memoize
from mtsim_core._utils.wording import listing, percent, plural, rounded
from mtsim_core.analyses.attributes.coding import Coded, Units
from mtsim_core.analyses.attributes.effects import SIGNIFICANCE, Effect, attribute_effects, coded_attributes
from mtsim_core.analyses.attributes.ranges import goes_with_range, uneven_features
from mtsim_core.analyses.groups.members import profile_groups
from mtsim_core.analyses.heterogeneity.verdict import differ_on
from mtsim_core.analyses.rates.features import time_feature
from mtsim_core.analyses.rates.sentences import along_words, amount, target_words
from mtsim_core.analyses.rates.steps import usual_step
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.grouping import group_tasks
from mtsim_core.study.result import StudyData

MOST_SENTENCES, MOST_NAMED = 2, 5


def strongest(data: StudyData, *, found: bool = False) -> dict[str, Effect]:
    """Each attribute's effect on change with the smallest p, from the smallest. Outcomes are last, and no finding.

    Where none is found it is that over time, since the smallest p would then pick a feature by chance.
    """
    first: dict[str, Effect] = {}
    for effect in _ranked(data):
        if not found or (effect.found and not effect.outcome):
            first.setdefault(effect.attribute, effect)
    return first


@memoize
def _ranked(data: StudyData) -> list[Effect]:
    def rank(effect: Effect) -> tuple[bool, bool, bool]:
        timed = effect.bands is not None and data.feature_index(effect.feature) == time_feature(data)
        return effect.outcome, not effect.found, not (effect.found or timed)

    return sorted(attribute_effects(data).of_changes, key=rank)


def levels_found(data: StudyData) -> list[Effect]:
    """Of the attributes that go with the level alone. Where the change differs too, that says more."""
    levels, told = attribute_effects(data).of_levels, strongest(data, found=True)
    return [each for each in levels if each.found and not each.outcome and each.attribute not in told]


def in_usual_units(data: StudyData, effect: Effect) -> tuple[float, float, float, str]:
    """The estimate and its interval, and the words for what they are a change over."""
    if effect.feature is None:
        return effect.estimate, effect.low, effect.high, "throughout"
    if effect.between:
        return effect.estimate, effect.low, effect.high, "from {2} {1} to {0}".format(*effect.between, effect.feature)
    step = usual_step(data, data.feature_index(effect.feature))
    return effect.estimate * step.size, effect.low * step.size, effect.high * step.size, step.words


def share_words(share: float) -> str:
    """A share is seldom known to within ten points.

    >>> [share_words(share) for share in (0.03, 0.158, 0.99)]
    ['a small part', 'about 15%', 'most']
    """
    return "a small part" if share < 0.05 else "most" if share > 0.75 else f"about {percent(round(share * 20) / 20)}"


def effect_sentence(data: StudyData, effect: Effect) -> str:
    target, (estimate, low, high, over) = target_words(data), in_usual_units(data, effect)
    one, other = effect.levels or (f"higher by {rounded(effect.step)}", "")
    where, than = f"Where {effect.attribute} is {one}, {target}", f" than where it is {other}" * bool(other)
    than += effect.stretch_words
    if effect.feature is None:
        gap = f"{amount(abs(estimate))} {'higher' if estimate > 0 else 'lower'}"
        return f"Where {effect.attribute} is {one}, the average level of {target} is {gap}{than}{_held(data, effect)}."
    if not (low > 0 or high < 0):
        along = along_words(data, [data.feature_index(effect.feature)])
        figure = ", though no one figure describes how" * (low <= high)
        return f"On average, how {target} changes {along} differs with {effect.attribute}{figure}."
    verb, more = ("falls", estimate < 0) if effect.falling else ("rises", estimate > 0)
    size = f"{amount(abs(estimate))} {'more' if more else 'less'} {over}"
    if effect.falling is None:  # one rises while the other falls
        return f"{where} {'gains' if more else 'loses'} {amount(abs(estimate))} more {over}{than}."
    return f"{where} {verb} by {size}{than}."


def _held(data: StudyData, effect: Effect) -> str:
    """Where an attribute's levels were seen at other times, their plain averages would differ otherwise."""
    (units, attributes, _), time = coded_attributes(data), time_feature(data)
    coded = next(each for each in attributes if each.name == effect.attribute)
    if time is None or not goes_with_range(data, units, coded, time):
        return ""
    return f", when {data.feature_names[time]} is the same"


def effect_details(comparison: Comparison, effect: Effect) -> str:
    """Its interval, and its share of the differences where there are some."""
    data, words = comparison.data, []
    _, low, high, over = in_usual_units(data, effect)
    if low > 0 or high < 0:
        least, most = map(amount, sorted(map(abs, (low, high))))
        size = f"{least} to {most}{f' {over}' * bool(effect.feature)} ({1 - SIGNIFICANCE:.0%} interval)"
        words.append(f"The difference by {effect.attribute} in {target_words(data)} is {size}.")
    if effect.explained >= 0 and (not data.heterogeneity or differ_on(comparison, data.feature_index(effect.feature))):
        which = f" {along_words(data, [data.feature_index(effect.feature)])}" * (len(data.model_features) > 1)
        subject = "That" if words else effect.attribute
        words.append(f"{subject} accounts for {share_words(effect.explained)} of the differences{which}.")
    return " ".join(words)


def link_sentence(data: StudyData, names: list[str]) -> str:
    """Of the links that involve any of these attributes."""
    pairs = [" with ".join(pair) for pair in attribute_effects(data).links if set(pair) & set(names)]
    if not pairs:
        return ""
    return f"Some of these go together, so one may stand in for the other: {listing(pairs, MOST_NAMED, quote=False)}."


def uneven_sentence(data: StudyData, units: Units, coded: Coded) -> str:
    """Why the tasks' own curves do not tell of this attribute, and what was done about it. Empty where they do."""
    if not (names := [data.feature_names[place] for place in uneven_features(data, units, coded)]):
        return ""
    tested = {each.feature for each in attribute_effects(data).effects if each.attribute == coded.name}
    done = "it is tested there by the mixed model" if tested & set(names) else "it is not tested there"
    which = listing(names, MOST_NAMED, quote=False)
    return f"{coded.name} goes with the range of {which} over which {plural(data.plain_noun)} are seen, so {done}."


def _found_by_their_test(data: StudyData) -> set[str]:
    return {name for part in data.parts if part.attributes for name in strongest(part, found=True)}


def found_by_groups(comparison: Comparison, linkage: str) -> list[str]:
    """Those that only the suggested groups show. An attribute can set a group apart and follow no straight line."""
    data, count = comparison.data, group_tasks(comparison, linkage).suggested
    if count < 2 or not data.attributes:
        return []
    outcomes = {
        name for part in data.parts if part.attributes for name, each in strongest(part).items() if each.outcome
    }
    names = dict.fromkeys(name for group in profile_groups(comparison, count, linkage) for name in group.attributes)
    return [name for name in names if name not in outcomes | _found_by_their_test(data)]


def named_attributes(comparison: Comparison, linkage: str) -> set[str]:
    """Nothing else is said to go with a difference or with a group, so trying other cuts turns up no more."""
    return _found_by_their_test(comparison.data) | set(found_by_groups(comparison, linkage))


def effects_sentences(scores: Sequence[StudyData], of_groups: Sequence[str] = ()) -> str:
    """For the summary: the clearest findings of all the scores, and the other attributes by name."""
    found = [(data, effect) for data in scores for effect in strongest(data, found=True).values()]
    groups = [f"The groups differ in {listing(of_groups, MOST_NAMED, quote=False)}."] * bool(of_groups)
    if not found:
        levels = [(data, effect) for data in scores for effect in levels_found(data)]
        clearest = sorted(levels, key=lambda pair: pair[1].p)[:MOST_SENTENCES]
        return " ".join([*(groups or [nothing_sentence(scores)]), *(effect_sentence(*pair) for pair in clearest)])
    found.sort(key=lambda pair: pair[1].p)
    words, rest = [effect_sentence(*pair) for pair in found[:MOST_SENTENCES]], found[MOST_SENTENCES:]
    told = {effect.attribute for _, effect in found[:MOST_SENTENCES]}
    if others := dict.fromkeys(effect.attribute for _, effect in rest if effect.attribute not in told):
        words.append(f"The differences also go with {listing(others, MOST_NAMED, quote=False)}.")
    return " ".join([*words, *groups])


def nothing_sentence(scores: Sequence[StudyData]) -> str:
    effects = [effect for data in scores for effect in strongest(data).values()]
    if not (tested := dict.fromkeys(each.attribute for each in effects if not each.outcome)):
        if effects:
            return "There is no attribute but what seems to be an outcome."
        return f"No attribute could be tested: too few {plural(scores[0].plain_noun)} with each value can be compared."
    how = "how the scores change" if len(scores) > 1 else f"how {target_words(scores[0])} changes"
    if len(tested) == 1:
        return f"There is no sign that {next(iter(tested))} goes with {how}."
    if len(tested) == 2:
        return f"Neither {' nor '.join(tested)} goes clearly with {how}."
    return f"None of {listing(tested, MOST_NAMED, quote=False)} goes clearly with {how}."


def outcomes_sentence(data: StudyData) -> str:
    if not (names := [name for name, effect in strongest(data).items() if effect.outcome]):
        return ""
    seem, them = ("seems", "it") if len(names) == 1 else ("seem", "them")
    return (
        f"{listing(names, MOST_NAMED, quote=False)} {seem} to be known only after the visits, so no difference is put "
        f"down to {them}. To study an outcome, name it as one."
    )


def effects_details(comparison: Comparison) -> str:
    data, found, levels = comparison.data, strongest(comparison.data, found=True), levels_found(comparison.data)
    words = [effect_details(comparison, effect) for effect in (list(found.values()) or levels)[:MOST_SENTENCES]]
    if rest := [each.attribute for each in levels[0 if found else MOST_SENTENCES :]]:
        words.append(f"The level of {target_words(data)} also goes with {listing(rest, MOST_NAMED, quote=False)}.")
    if strongest(data) and not (found or attribute_effects(data).of_levels):
        # A treatment that has done its work by the first row changes no slope, and must not pass for a useless one.
        words.append(f"Whether an attribute goes with a higher or lower level of {target_words(data)} is not tested.")
    if linked := next((pair for pair in attribute_effects(data).links if set(pair) <= set(found)), None):
        words.append(f"{linked[0]} and {linked[1]} go together, so one may stand in for the other.")
    return " ".join(filter(None, [*words, outcomes_sentence(data)]))
