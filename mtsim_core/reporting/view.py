"""A study under its weights, with all that a reader has chosen to see of it."""

from dataclasses import KW_ONLY, dataclass

from mtsim_core.reporting.panels import FEATURES_A_PAGE
from mtsim_core.settings import Settings
from mtsim_core.study.closest_pairs import closest_pairs
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.grouping import group_tasks
from mtsim_core.study.result import StudyData


@dataclass(frozen=True, eq=False)
class StudyView:
    comparison: Comparison
    _: KW_ONLY
    chosen_count: int | None = None
    linkage: str = "ward"
    order: str = "tree"
    chosen_task: int | None = None
    chosen_other: int | None = None
    kappas: Settings | None = None
    """The settings to show borrowing under, where they are not the study's own"""
    chosen_page: int = 0
    own_scales: bool = False
    coupled: bool = False
    zoom: tuple[range, range] | None = None
    """A heatmap's rows and columns in sight"""
    height: int | None = None
    """The pixels that a heatmap may fill"""
    held: Comparison | None = None
    """While a slider moves, the study as it was before, whose order the figures keep"""
    reweighing: bool = False
    """While weights change, a figure may leave out detail, which follows after a pause"""

    @property
    def data(self) -> StudyData:
        return self.comparison.data

    @property
    def count(self) -> int:
        """The number of groups."""
        grouping = group_tasks(self.comparison, self.linkage)
        return min(self.chosen_count, len(grouping.leaves)) if self.chosen_count else grouping.suggested

    @property
    def cut(self) -> tuple[Comparison, int, str]:
        """The arguments that say which groups are meant."""
        return self.comparison, self.count, self.linkage

    @property
    def task(self) -> int:
        """The one shown in detail. By default it is a new one, or else one of the most alike pair."""
        if self.chosen_task is not None:
            return self.chosen_task
        if self.data.new_tasks:
            return len(self.data.tasks) - 1
        return next((one for one, _ in closest_pairs(self.comparison, 1)), 0)

    @property
    def other(self) -> int:
        """The one that it is compared with. By default it is its nearest."""
        if self.chosen_other is None or self.chosen_other == self.task:
            return int(self.comparison.ranked(self.task)[0])
        return self.chosen_other

    @property
    def pair(self) -> tuple[Comparison, int, int]:
        return self.comparison, self.task, self.other

    @property
    def page(self) -> int:
        """Of the pair's curves."""
        last = (len(self.comparison.drawn(self.task, self.other)) - 1) // FEATURES_A_PAGE
        return min(self.chosen_page, last)
