"""A section that speaks of one target, repeated for each score of a study."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

import pandas as pd

from mtsim_core._utils.wording import capital, listing
from mtsim_core.reporting import charts
from mtsim_core.reporting.charts import Chart
from mtsim_core.reporting.section import Block, Export, Figure, Section
from mtsim_core.reporting.tables import DisplayTable
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.naming import name_task
from mtsim_core.study.result import StudyData


def score_view(view: StudyView, score: int) -> StudyView:
    """Of the same tasks, where they have this score."""
    places = {int(task): place for place, task in enumerate(view.data.score_tasks[score])}
    return replace(
        view,
        comparison=view.comparison.of_score(score),
        chosen_task=places.get(view.task),
        chosen_other=places.get(view.other),
        chosen_count=None,
        held=None,
        zoom=None,
    )


def _whole_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")


def said_of_scores(sentences: Mapping[str, str]) -> str:
    """Each score's sentences in turn. What differs only in the score's name is said once, as is a common ending."""
    alike, ending = defaultdict(list), _common_ending(list(filter(None, sentences.values())))
    for name, whole in sentences.items():
        if words := whole.removesuffix(ending).rstrip():
            alike[tuple(_whole_word(name).split(words))].append(name)
    said = []
    for pieces, names in alike.items():
        whose = listing(names, 20, quote=False)
        said.append(
            f"{whose}: {pieces[0]}" if len(pieces) == 1 else ("each of " * (len(names) > 1) + whose).join(pieces)
        )
    return " ".join([*said, ending]).rstrip()


def _common_ending(texts: Sequence[str]) -> str:
    """The whole sentences that all end with, unless that is all that they say.

    >>> _common_ending(["A rises. It is known late.", "It is known late."]), _common_ending(["None.", "None."])
    ('It is known late.', '')
    """
    backward = [re.split(r"(?<=\.) ", text)[::-1] for text in texts]
    common = takewhile(lambda each: len(set(each)) == 1, zip(*backward, strict=False))
    return " ".join([each[0] for each in common][::-1]) * (len(set(texts)) > 1)


def repeated(section: Section, scores: Sequence[int]) -> list[Section]:
    """One for each of the `scores`. The first has the exports, each of which is one table for all."""
    exports = [_stacked(export, scores) for export in section.exports]
    return [replace(_for_score(section, score), exports=exports * (score == scores[0])) for score in scores]


def _for_score(section: Section, score: int) -> Section:
    def heading(view: StudyView) -> str:
        name = view.data.parts[score].target.name
        return name if lacking(view) else f"{name}: {section.heading(score_view(view, score))}"

    def lacking(view: StudyView) -> str:
        data = view.data
        if "task" not in section.shown_in or data.has_score[view.task, score]:
            return ""
        return f"{capital(name_task(data, view.task))} has no {data.parts[score].target.name}."

    def draw(figure: Figure, view: StudyView) -> Chart:
        if words := lacking(view):
            hidden = {"visible": False}
            return Chart(
                words,
                "",
                {"data": [], "layout": charts.layout(40, (0, 0, 0, 0), xaxis=hidden, yaxis=hidden)},
                pd.DataFrame,
            )
        chart, name = figure.draw(score_view(view, score)), view.data.parts[score].target.name
        return (
            chart if _whole_word(name).search(chart.question) else replace(chart, question=f"{name}: {chart.question}")
        )

    def blocks(part: Callable[[StudyView], Block | Sequence[Block]], view: StudyView) -> list[Block]:
        made = [] if lacking(view) else part(score_view(view, score))
        return [_renumbered(each, view.data, score) for each in ([made] if isinstance(made, Block) else made)]

    parts = [
        Figure(f"{part.name}-{score + 1}", partial(draw, part)) if isinstance(part, Figure) else partial(blocks, part)
        for part in section.parts
    ]
    return replace(section, heading=heading, parts=parts, needs=lambda data: True)


def _renumbered(block: Block, data: StudyData, score: int) -> Block:
    if not isinstance(block, DisplayTable):
        return block
    return replace(block, subjects=[tuple(data.score_tasks[score][list(row)].tolist()) for row in block.subjects])


def _stacked(export: Export, scores: Sequence[int]) -> Export:
    def having(data: StudyData) -> list[int]:
        return [score for score in scores if export.needs(data.parts[score])]

    def build(view: StudyView) -> pd.DataFrame:
        tables = {view.data.parts[s].target.name: export.build(score_view(view, s)) for s in having(view.data)}
        return _with_target(tables).reset_index(drop=True)

    return replace(
        export,
        about=lambda view: f"For each target. For example: {export.about(score_view(view, having(view.data)[0]))}",
        build=build,
        needs=having,
        rows=lambda data: sum(export.rows(data.parts[score]) for score in having(data)),
        doubtful=None,
    )


def by_target(data: StudyData, table: Callable[[StudyData], pd.DataFrame]) -> pd.DataFrame:
    """The `table` of a study of one target; or each score's, one under the other."""
    if not data.scores:
        return table(data)
    stacked = _with_target({part.target.name: table(part) for part in data.parts})
    return stacked if stacked.index.name else stacked.reset_index(drop=True)


def _with_target(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["target"]).reset_index(0, allow_duplicates=True)
