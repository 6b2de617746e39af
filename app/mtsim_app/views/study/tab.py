"""What one tab of a study page is made of."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

from dash import html

from mtsim_app.components import figure_panel, how_to_read, prose
from mtsim_app.views.study.address import ViewState
from mtsim_app.workspace import StudyFolder
from mtsim_core.analyses.checks.run import offered_action
from mtsim_core.check_catalogue import Check
from mtsim_core.reporting.charts import Chart
from mtsim_core.reporting.registry import all_sections, list_sections
from mtsim_core.reporting.section import Block, Guide, Section, guide_of
from mtsim_core.reporting.tables import DisplayTable
from mtsim_core.study.result import StudyData

ROWS_LISTED, ROWS_FOLDED = 5, 100


@dataclass(frozen=True)
class Tab:
    """The sections that name it in their `shown_in`, each as a card followed by its figures.

    `figures` fill figure panels and `parts` the children of other components, each by its id.
    """

    name: str
    label: Callable[[StudyData], str]
    layout: Callable[[StudyData, list[Any]], list[Any]] = field(default=lambda data, cards: cards)
    """It sets the frames of the cards among the tab's controls."""
    laid_out: Sequence[Section] = ()
    """The sections that get no card, since the layout has a place for each of their parts"""
    own_figures: Callable[[StudyData], Mapping[str, Callable[[ViewState], Chart]]] = field(default=lambda data: {})
    """Those that only the dashboard may show"""
    parts: Mapping[str, Callable[[ViewState], Any]] = field(default_factory=dict)
    late: Mapping[str, Callable[[ViewState], Any]] = field(default_factory=dict)
    """Parts that need every resample, and are asked for once the rest is painted"""
    live: tuple[str, ...] = ()
    """The figures and parts that follow a moving slider. The rest wait until it is released."""
    coarse_first: tuple[str, ...] = ()
    """The figures that leave out detail while weights change, and are drawn again after a pause"""
    lead: Callable[[StudyFolder, bool], Any] = field(default=lambda folder, mine: None)
    """It comes before the layout, and is told whether the study is the visitor's own."""
    lacking: Callable[[ViewState], Collection[str]] = field(default=lambda state: ())
    """The parts and figures that have nothing to show"""
    needs: Callable[[StudyData], bool] = field(default=lambda data: True)
    """Whether a study has the tab"""
    fold_controls: Callable[[], Mapping[str, Any]] = dict
    """What a fold opens with, by its label."""
    above_the_heatmap: int = 0
    """Pixels, down to the figure, and a little beneath it"""

    def figures(self, data: StudyData) -> dict[str, Callable[[ViewState], Chart]]:
        sections = list_sections(data, self.name)
        return {**self.own_figures(data), **{figure.name: figure.draw for each in sections for figure in each.figures}}

    def card_sections(self, data: StudyData) -> dict[str, Section]:
        """By the id of the frame. A follow-up's sections have theirs from the start, to be filled when it ends."""
        present = list_sections(data, self.name)
        sections = [
            section
            for analysis, section in all_sections(data)
            if section not in self.laid_out
            and (
                section in present or (self.name in section.shown_in and analysis.follow_up and analysis.applies(data))
            )
        ]
        return {f"{self.name}-section-{place}": section for place, section in enumerate(sections)}

    def frames(self, data: StudyData) -> list[Any]:
        """The open sections, and then the folds."""
        folds: dict[str, list[Any]] = {"": []}
        present, controls = list_sections(data, self.name), self.fold_controls()
        for frame, section in self.card_sections(data).items():
            panels = [figure_panel(figure.name) for figure in section.figures]
            cards = folds.setdefault(section.folded, [])
            cards.append(html.Div(id=frame, className="cards"))
            cards += panels if section in present else [html.Div(panel, className="awaited") for panel in panels]
        shown = folds.pop("")
        return self.layout(data, [*shown, *(fold(label, controls.get(label), *own) for label, own in folds.items())])

    def folded(self, data: StudyData) -> set[str]:
        """The cards and figures that stand in a fold."""
        sections = {frame: section for frame, section in self.card_sections(data).items() if section.folded}
        return {*sections, *(figure.name for section in sections.values() for figure in section.figures)}

    def draw_cards(self, state: ViewState, wanted: Collection[str]) -> dict[str, Any]:
        cards, present = {}, list_sections(state.data, self.name)
        for frame, section in self.card_sections(state.data).items():
            if frame not in wanted:
                continue
            blocks = section.blocks(state, figures=False) if section in present else []
            parts = [part for block in blocks if not isinstance(block, Guide) for part in _draw(state, block)]
            cards[frame] = card(section.heading(state), *parts, guide=guide_of(blocks)) if parts else ""
        return cards


def link(content: Any, className: str = "", **changes: object) -> html.A:
    """An empty value takes its key out of the address. The browser adds the rest of that, for a new tab."""
    query = urlencode(changes)
    return html.A(content, href=f"?{query}", className=f"go {className}".strip(), **{"data-go": query})


def task_link(data: StudyData, task: int, mark: str = "") -> html.A:
    return link(data.tasks[task] + mark, view="task", task=data.tasks[task], other="")


def pair_link(data: StudyData, task: int, other: int, content: Any, className: str = "") -> html.A:
    return link(content, className, view="pair", task=data.tasks[task], other=data.tasks[other], page="")


def select(words: str, key: str, choices: Mapping[str, str]) -> html.Label:
    """The first choice is the default."""
    options = [html.Option(name, value=value) for value, name in choices.items()]
    return html.Label([words, html.Select(options, className="form-select form-select-sm", **{"data-key": key})])


def switch(words: str, key: str) -> html.Button:
    return html.Button(words, className="switch", role="switch", **{"data-key": key, "aria-checked": "false"})


def slider(words: str, key: str, default: float, most: float) -> html.Label:
    """From 0. Dash has no plain range input, so assets/study-sliders.js adds it."""
    return html.Label(words, **{"data-slider": key, "data-default": default, "data-most": most})


def picker(picker_id: str, words: str, data: StudyData, key: str = "task", *, searches: bool = False) -> html.Label:
    """`key` is the part of the address that it sets. assets/study-pickers.js adds the box.

    One that `searches` narrows the list of tasks, where any other suggests names.
    """
    marks = {"data-picker": picker_id, "data-sets": key, "data-nobody": f"No {data.noun} has that in its name."}
    return html.Label(words, className="picker", **marks, **({"data-searches": "yes"} if searches else {}))


def card(question: str, *content: Any, guide: str = "") -> html.Section:
    head = html.H2(question)
    if guide:
        head = html.Div([head, how_to_read(html.P(guide))], className="panel-head")
    return html.Section([head, *content], className="card panel")


def fold(label: str, *content: Any) -> html.Details:
    return html.Details([html.Summary(label), html.Div(list(content))], className="fold")


def table(
    headings: Sequence[str], rows: Sequence[Sequence[Any]], *, foot: Sequence[Any] = (), className: str = ""
) -> html.Div:
    """The first cell of a row names it."""

    def row(cells: Sequence[Any]) -> html.Tr:
        return html.Tr([html.Th(cells[0], scope="row"), *map(html.Td, cells[1:])])

    head = html.Thead(html.Tr([html.Th(heading, scope="col") for heading in headings]))
    body = [head, html.Tbody([row(cells) for cells in rows]), *([html.Tfoot(row(foot))] if foot else [])]
    return html.Div(html.Table(body), className=f"figures {className}".strip(), tabIndex=0)


def display_table(data: StudyData, shown: DisplayTable, most: int | None = None, className: str = "") -> html.Div:
    rows: list[list[Any]] = [list(row) for row in shown.rows[:most]]
    for row, (task, *others) in zip(rows, shown.subjects, strict=False):
        row[0] = pair_link(data, task, others[0], row[0]) if others else task_link(data, task)
    for row, changes in zip(rows, shown.links, strict=False):
        row[0] = link(row[0], "", **changes)
    return table(shown.headings, rows, className=className)


def offer(state: ViewState, check: Check) -> list[html.Button]:
    """The remedy as a button, where mtsim can apply it."""
    if (offered := offered_action(state.comparison, check)) is None:
        return []
    action, words = offered
    # Switching a feature off needs no run, so the browser does it.
    effect = {"data-off": check.features[0]} if action == "switch_off" else {"data-rerun": action}
    return [html.Button(words, className="btn btn-outline-secondary btn-sm", **effect)]


def _draw(state: ViewState, block: Block) -> list[Any]:
    if isinstance(block, Check):
        return [html.P([*prose(str(block)), " ", *offer(state, block)], className="finding")]
    if not isinstance(block, DisplayTable):
        return [html.P(prose(str(block)), className="finding")]
    rest = replace(
        block, rows=block.rows[ROWS_LISTED:], subjects=block.subjects[ROWS_LISTED:], links=block.links[ROWS_LISTED:]
    )
    beyond = len(rest.rows) - ROWS_FOLDED
    more = [html.Summary(f"{min(len(rest.rows), ROWS_FOLDED):,} more"), display_table(state.data, rest, ROWS_FOLDED)]
    note = (block.links_guide + f" Export has the other {beyond:,}." * (beyond > 0)).strip()
    return [
        display_table(state.data, block, ROWS_LISTED),
        html.Details(more) if rest.rows else None,
        html.P(note, className="footnote") if note else None,
    ]
