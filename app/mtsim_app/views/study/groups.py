"""Do the tasks fall into groups, and what sets each apart?"""

from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.view_state import Scene, View
from mtsim_app.views.study.widgets import card, link, reading_table, select, task_link
from mtsim_core._utils.wording import counted, listing, plural
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.analyses.groups.outliers import STANDS_OUT, outliers_of
from mtsim_core.analyses.groups.profiles import profiles_of
from mtsim_core.measure import LINKAGES
from mtsim_core.presentation import charts
from mtsim_core.presentation.charts.style import colour
from mtsim_core.presentation.display_tables import group_rows, outlier_rows, unsure_members, unsure_note
from mtsim_core.presentation.text.pooled import classes_sentence
from mtsim_core.presentation.text.sentences import groups_sentence, support_sentence
from mtsim_core.results.study_data import Record

MOST_CARDS = 24
MOST_MEMBERS = 40


def layout(record: Record) -> list[Any]:
    controls = [
        html.Div(id="groups-count", className="stepper"),
        select("Linkage", "linkage", {linkage: linkage.capitalize() for linkage in LINKAGES}),
    ]
    return [
        html.P([html.Span(id="groups-headline"), " ", html.Span(id="groups-support")], className="headline"),
        html.P(id="groups-classes", className="trust"),
        html.Div(controls, className="controls"),
        html.Div(id="groups-cards", className="group-cards"),
        figure_panel("group-curves"),
        html.Div(
            [figure_panel("task-map"), card("Who is least like anyone else?", html.Div(id="groups-outliers"))],
            className="halves",
        ),
    ]


def stepper(scene: Scene) -> list[Any]:
    suggested, count = scene.comparison.grouping(scene.address.linkage).suggested, scene.count

    def step(sign: str, words: str, to: int) -> html.Button:
        goal = {"aria-label": words, "data-go": f"groups={to}"}
        return html.Button(sign, disabled=not 1 <= to <= len(scene.record.tasks), **goal)

    advice = (
        html.Span("suggested", className="muted") if count == suggested else link(f"suggested: {suggested}", groups="")
    )
    return [
        "Groups",
        step("−", "Fewer groups", count - 1),
        html.Output(count),
        step("+", "More groups", count + 1),
        advice,
    ]


def headline(scene: Scene) -> str:
    comparison, count, linkage = scene.comparison, scene.count, scene.address.linkage
    if silence := no_signal(comparison):
        return silence.message
    gradual = f"The {plural(scene.record.noun)} differ by degrees or by chance, with no clear gap between them."
    sentence = groups_sentence(comparison, count, linkage)
    return f"{sentence} {gradual}" if comparison.grouping(linkage).suggested == count == 1 else sentence


def classes(scene: Scene) -> str:
    sentence = classes_sentence(scene.comparison, scene.count, scene.address.linkage)
    return f"{sentence} {unsure_note(scene.comparison, scene.count)}".strip()


def support(scene: Scene) -> str:
    return support_sentence(scene.comparison, scene.count, scene.address.linkage)


def cards(scene: Scene, *, quick: bool = False) -> list[Any]:
    record, comparison, cut = scene.record, scene.comparison, (scene.count, scene.address.linkage)
    reading, made = group_rows(comparison, *cut, quick=quick), []
    unsure = unsure_members(comparison, scene.count)
    for profile, row in zip(profiles_of(comparison, *cut)[:MOST_CARDS], reading.rows, strict=False):
        members = [task_link(record, task, "?" if unsure[task] else "") for task in profile.members[:MOST_MEMBERS]]
        members += [html.Span(f"and {len(profile.members) - MOST_MEMBERS:,} more")] * (
            len(profile.members) > MOST_MEMBERS
        )
        facts = list(zip(reading.headings[2:], row[2:], strict=True))
        if unplaced := [
            record.tasks[task] for task in profile.members if comparison.neighbours[task] < 0 and not unsure[task]
        ]:
            facts.append(("Placed on too little shared data", listing(unplaced, quote=False)))
        section = card(
            f"Group {profile.number}: {counted(len(profile.members), record.noun)}",
            html.P(members, className="members"),
            html.Dl([part for term, words in facts for part in (html.Dt(term), html.Dd(words))]),
        )
        section.style = {"borderTop": f"4px solid {colour(profile.number - 1)}"}
        made.append(section)
    rest = len(reading.rows) - MOST_CARDS
    return made + [html.P(f"Export has the other {counted(rest, 'group')}.", className="muted")] * (rest > 0)


def outliers(scene: Scene) -> list[Any]:
    noun = scene.record.noun
    noise = (
        f"from its {scene.record.draw_noun}s" if outliers_of(scene.comparison).resampled else "estimated from its rows"
    )
    guide = (
        f"Each {noun}'s distance to its nearest few, over its own noise ({noise}), against the median {noun}'s. "
        "By distance alone, those with few rows would always come first. "
        f"One stands out from {STANDS_OUT}×, unless it is near to the others all the same."
    )
    return [reading_table(scene.record, outlier_rows(scene.comparison)), html.P(guide, className="footnote")]


VIEW = View(
    "groups",
    lambda record: "Groups",
    layout,
    charts={
        "group-curves": lambda scene: charts.group_curves(scene.comparison, scene.count, scene.address.linkage),
        "task-map": lambda scene: charts.task_map(scene.comparison, scene.count, scene.address.linkage),
    },
    parts={
        "groups-headline": headline,
        "groups-classes": classes,
        "groups-count": stepper,
        "groups-cards": lambda scene: cards(scene, quick=True),
        "groups-outliers": outliers,
    },
    late={"groups-support": support, "groups-cards": cards},
    live=("task-map",),
)
