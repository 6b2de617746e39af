"""All that a view needs to draw itself once."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from mtsim_app.views.study.address import Address, settings_with
from mtsim_core._utils.caching import memoize
from mtsim_core.limits import MEGABYTE
from mtsim_core.presentation.view import StudyView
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
    """A study keeps its latest comparisons, so that they are freed with it."""
    fitting = MOST_BYTES // (BYTES_A_PAIR * len(data.tasks) ** 2)

    @cached(LRUCache(min(max(fitting, 1), MOST_COMPARISONS)), lock=Lock())
    def compare(values: tuple[tuple[str, float], ...], mode: Mode, adjust: bool) -> Comparison:
        return Comparison(data, Weights(dict(values), mode, adjust))

    return compare


@dataclass(frozen=True, eq=False, kw_only=True)
class ViewState(StudyView):
    address: Address
    visits: Visits | None = None
    """Only for a visitor who may see the study's rows"""


def make_state(data: StudyData, address: Address, **rest: Any) -> ViewState:
    return ViewState(
        compare(data, address.weights),
        address=address,
        chosen_count=address.count,
        linkage=address.linkage,
        order=address.order,
        chosen_task=(len(data.tasks) - 1) * bool(data.new_tasks) if address.task is None else address.task,
        chosen_other=address.other,
        kappas=settings_with(address.kappas, data),
        chosen_page=address.page,
        own_scales=address.own_scales,
        coupled=address.coupled,
        zoom=address.zoom,
        **rest,
    )
