"""What goes with the differences between tasks, for the page, the report and the workbook."""

import math
from collections.abc import Sequence
from dataclasses import replace

from mtsim_core._utils.parallel import one_thread
from mtsim_core._utils.wording import plural, rounded
from mtsim_core.analyses.attributes.chart import levels_chart
from mtsim_core.analyses.attributes.effects import (
    AttributeEffects,
    Effect,
    attribute_effects,
    coded_attributes,
    effects_table,
    find_effects,
)
from mtsim_core.analyses.attributes.sentences import (
    effect_details,
    effect_sentence,
    effects_details,
    effects_sentences,
    found_by_groups,
    in_usual_units,
    levels_found,
    link_sentence,
    outcomes_sentence,
    share_words,
    strongest,
    uneven_sentence,
)
from mtsim_core.analyses.heterogeneity.sample_fit import diagnostic_fit
from mtsim_core.analyses.rates.sentences import amount
from mtsim_core.analyses.rates.total import total_fit
from mtsim_core.models.context import FitContext
from mtsim_core.reporting import Chart, DisplayTable, Export, Figure, Section, StudyView
from mtsim_core.reporting.section import STATISTICS
from mtsim_core.reporting.tables import p_value
from mtsim_core.study.analysis import Analysis
from mtsim_core.study.result import StudyData

MOST_NOTES = 6
NO_SIZES = (
    "The stored curves were drawn toward the average, so they show whether an attribute matters, but understate by how "
    "much. Run the study again for that."
)
CLICK = "Click an attribute to see its curves, and to colour and order the heatmap by it."
ORDER = "attribute:"


def _row(data: StudyData, effect: Effect) -> tuple[str, ...]:
    *numbers, over = in_usual_units(data, effect)
    estimate, low, high = (amount(number, signed=True) for number in numbers)
    return (
        effect.attribute,
        " against ".join(effect.levels) + effect.stretch_words
        if effect.levels
        else f"higher by {rounded(effect.step)}",
        "–" if math.isnan(effect.estimate) else f"{estimate} {over} ({low} to {high})",
        "no sign" if not effect.found else share_words(effect.explained) if effect.explained >= 0 else "some",
        p_value(effect.p_adjusted),
    )


def _findings(view: StudyView) -> list[str]:
    data, found = view.data, strongest(view.data, found=True)
    effects = *found.values(), *levels_found(data)
    said = (f"{effect_sentence(data, each)} {effect_details(view.comparison, each)}".strip() for each in effects)
    return [*said, link_sentence(data, list(found))]


def _any_found(data: StudyData) -> bool:
    return bool(strongest(data, found=True) or levels_found(data))


def _effects(view: StudyView) -> DisplayTable:
    """Each attribute once, and again for any other feature that it goes with, and for the level."""
    data, found = view.data, attribute_effects(view.data)
    first, ranked = set(strongest(data).values()), sorted(found.effects, key=lambda each: each.outcome)
    effects = [effect for effect in ranked if effect.found or effect in first]
    headings = "Attribute", "Compared", "Difference", "Share", "p"
    method = (
        "the mixed model, in which the attribute shifts the average curve"
        if found.by_mixed_model
        else "shuffling the attribute over the distances between curves, or for the time and the level a mixed model"
    )
    guide = (
        f"A difference has its 95% interval, and the share is of the differences between {plural(data.plain_noun)}. "
        f"The p value is from {method}, and allows for the number of attributes and features. Each attribute is tested "
        "alone, and one that goes with the differences need not cause them."
    )
    rows, links = [_row(data, each) for each in effects], [{"order": ORDER + each.attribute} for each in effects]
    return DisplayTable(headings, rows, guide=guide, links=links, links_guide=CLICK)


def _notes(view: StudyView) -> list[str]:
    data = view.data
    (units, coded, notes), tested = coded_attributes(data), strongest(data)
    few = f"is not tested, since too few {plural(data.plain_noun)} with a value of it have a curve."
    lines = []
    for each in coded:
        uneven = uneven_sentence(data, units, each)
        lines += [uneven or f"{each.name} {few}"] if uneven or each.name not in tested else []
    untested = {each.name for each in coded} - set(tested)
    lines += [note for name, note in notes.items() if name not in untested]
    more = f" The like holds for {len(lines) - MOST_NOTES:,} more." * (len(lines) > MOST_NOTES)
    links = "" if _any_found(data) else link_sentence(data, list(tested))
    shrunk = tested and data.partially_pooled and not attribute_effects(data).by_mixed_model
    return [links, outcomes_sentence(data), " ".join(lines[:MOST_NOTES]) + more, NO_SIZES if shrunk else ""]


def _chart(view: StudyView) -> Chart:
    """Of the attribute that orders the heatmap, or else of the clearest."""
    tested = list(strongest(view.data))
    found = *strongest(view.data, found=True), *(each.attribute for each in levels_found(view.data)), *tested
    return levels_chart(view.data, next((name for name in tested if view.order == ORDER + name), found[0]))


FINDINGS = Section(
    lambda view: "What goes with the differences?",
    [_findings, Figure("attribute-curves", _chart)],
    needs=_any_found,
    shown_in=("report", "overview"),
    position=46,
)
EFFECTS = Section(
    lambda view: "Which attributes were tested?",
    [_effects, _notes],
    [
        Export(
            "Attribute effects",
            lambda view: (
                f"By how much the change in {view.data.target.label} for one unit of each feature differs with each "
                "attribute, with its 95% interval, its p value before and after adjustment, and its share of the "
                "differences."
            ),
            lambda view: effects_table(view.data),
            "attribute-effects",
            "What goes with the differences",
        )
    ],
    shown_in=("report", "overview"),
    position=51,
    folded=STATISTICS,
)
BY_LEVEL = Section(
    lambda view: "The curves by attribute",
    [Figure("attribute-curves", _chart)],
    needs=lambda data: strongest(data) and not _any_found(data),
    shown_in=("report", "overview"),
    position=52,
    folded=STATISTICS,
)


class Attributes(Analysis):
    name = "attribute_effects"
    result = AttributeEffects
    topic = "What goes with it"
    sections = (FINDINGS, EFFECTS, BY_LEVEL)
    lacking_headline = "Nothing was tested: this study has no attributes, such as an arm, age or sex."
    absent = "This study has no attributes, which are columns that stay the same within each task, such as an arm."

    def applies(self, data: StudyData) -> bool:
        return bool(data.attributes or data.columns.attributes)

    def has_findings(self, data: StudyData) -> bool:
        return self.applies(data)

    def compute(self, context: FitContext, data: StudyData, amount: int) -> AttributeEffects:
        context.progress("Testing what goes with the differences", 0, 1)
        fitted = data.partially_pooled or data.heterogeneity
        if not (fitted and data.attributes):
            return find_effects(data)
        with one_thread():
            return find_effects(data, diagnostic_fit(context, data), total_fit(context, data))

    def among_scores(self, result: AttributeEffects, count: int) -> AttributeEffects:
        effects = (replace(each, p_adjusted=min(1.0, count * each.p_adjusted)) for each in result.effects)
        return replace(result, effects=tuple(effects))

    def without_columns(self, result: AttributeEffects, names: Sequence[str]) -> AttributeEffects:
        effects = [
            replace(each, between=("one level", "another")) if each.feature in names else each
            for each in result.effects
            if each.attribute not in names
        ]
        links = tuple(pair for pair in result.links if not set(pair) & set(names))
        return replace(result, effects=tuple(effects), links=links)

    def headline(self, view: StudyView) -> str:
        return self.joint_headline(view, [view])

    def joint_headline(self, view: StudyView, scores: Sequence[StudyView]) -> str:
        return effects_sentences([own.data for own in scores], found_by_groups(view.comparison, view.linkage))

    def details(self, view: StudyView) -> str:
        return effects_details(view.comparison)
