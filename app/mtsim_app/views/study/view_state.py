"""All that a view needs to draw itself once."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from mtsim_app.views.study.address import Address, settings_with
from mtsim_app.workspace import StudyFolder
from mtsim_core._utils.caching import memoize
from mtsim_core.analyses.borrowing.weights import BorrowingWeights
from mtsim_core.limits import MEGABYTE
from mtsim_core.presentation.charts import Chart
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData
from mtsim_core.results.visits import Visits
from mtsim_core.results.weights import Mode, Weights

MOST_COMPARISONS, MOST_BYTES = 4, 300 * MEGABYTE
BYTES_A_PAIR = 33
"""A comparison's distances both ways and their mean, coverage, yardstick, and whether the pair can be compared."""


def compare(data: StudyData, weights: Weights) -> Comparison:
    return _comparer(data)(tuple(weights.values.items()), weights.mode, weights.adjust_for_loss)


@memoize
def _comparer(data: StudyData) -> Callable[..., Comparison]:
    """A record keeps its latest comparisons, so that they are freed with it."""
    fitting = MOST_BYTES // (BYTES_A_PAIR * len(data.tasks) ** 2)

    @cached(LRUCache(min(max(fitting, 1), MOST_COMPARISONS)), lock=Lock())
    def compare(values: tuple[tuple[str, float], ...], mode: Mode, adjust: bool) -> Comparison:
        return Comparison(data, Weights(dict(values), mode, adjust))

    return compare


@dataclass(frozen=True)
class ViewState:
    """While a slider moves, `held` is the study as it was before, whose order the views keep.

    `height` is that of the browser's window.
    """

    data: StudyData
    address: Address
    held: Comparison | None = None
    height: int | None = None
    visits: Visits | None = None
    """Only for a visitor who may see the study's rows"""

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.data, self.address.weights)

    @cached_property
    def borrowing(self) -> BorrowingWeights:
        return BorrowingWeights(self.data, settings_with(self.address.kappas, self.data))

    @property
    def count(self) -> int:
        """The number of groups."""
        return self.address.count or self.comparison.grouping(self.address.linkage).suggested

    @property
    def task(self) -> int:
        return self.address.task or 0

    @property
    def other(self) -> int:
        chosen = self.address.other
        return int(self.comparison.ranked(self.task)[0]) if chosen in (None, self.task) else chosen


@dataclass(frozen=True)
class View:
    """One tab. `charts` fill figure panels and `parts` the children of other components, each by its id.

    Those named in `live` follow a moving slider; the rest wait until it is released. `late` parts need every
    resample, and are asked for once the rest is painted; until then they are empty, unless `parts` has them too.
    `lead` comes before the layout, and is told whether the study is the visitor's own. `lacking` names the charts and
    parts that a scene has nothing for.
    """

    name: str
    label: Callable[[StudyData], str]
    layout: Callable[[StudyData], list[Any]]
    charts: Mapping[str, Callable[[ViewState], Chart]] = field(default_factory=dict)
    parts: Mapping[str, Callable[[ViewState], Any]] = field(default_factory=dict)
    late: Mapping[str, Callable[[ViewState], Any]] = field(default_factory=dict)
    live: tuple[str, ...] = ()
    lead: Callable[[StudyFolder, bool], Any] = field(default=lambda folder, mine: None)
    lacking: Callable[[ViewState], Collection[str]] = field(default=lambda state: ())
