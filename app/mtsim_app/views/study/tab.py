"""What one tab of a study page is made of."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mtsim_app.views.study.view_state import ViewState
from mtsim_app.workspace import StudyFolder
from mtsim_core.presentation.charts import Chart
from mtsim_core.presentation.sections.registry import list_sections
from mtsim_core.presentation.sections.section import Section
from mtsim_core.results.study_data import StudyData


@dataclass(frozen=True)
class Tab:
    """`figures` fill figure panels and `parts` the children of other components, each by its id."""

    name: str
    label: Callable[[StudyData], str]
    layout: Callable[[StudyData], list[Any]]
    sections: Sequence[Section] = ()
    """Those whose figures the layout has panels for"""
    own_figures: Mapping[str, Callable[[ViewState], Chart]] = field(default_factory=dict)
    """Those that only the dashboard may show"""
    parts: Mapping[str, Callable[[ViewState], Any]] = field(default_factory=dict)
    late: Mapping[str, Callable[[ViewState], Any]] = field(default_factory=dict)
    """Parts that need every resample, and are asked for once the rest is painted"""
    live: tuple[str, ...] = ()
    """The figures and parts that follow a moving slider. The rest wait until it is released."""
    lead: Callable[[StudyFolder, bool], Any] = field(default=lambda folder, mine: None)
    """It comes before the layout, and is told whether the study is the visitor's own."""
    lacking: Callable[[ViewState], Collection[str]] = field(default=lambda state: ())
    """The parts and own figures that have nothing to show"""
    pickers: tuple[str, ...] = ()
    above_the_heatmap: int = 0
    """Pixels, down to the figure, and a little beneath it"""

    def figures(self, data: StudyData) -> dict[str, Callable[[ViewState], Chart]]:
        sections = [*(each for each in self.sections if each.exists_in(data)), *list_sections(data, self.name)]
        return {**self.own_figures, **{figure.name: figure.draw for each in sections for figure in each.figures}}
