"""Who leaves their own course for a few visits."""

from dataclasses import dataclass, replace

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.parallel import one_thread
from mtsim_core._utils.wording import plural, rounded
from mtsim_core.models.context import FitContext
from mtsim_core.models.mixed.departures import SIGNIFICANCE, Departure, find_departures
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.analysis import Analysis, Result
from mtsim_core.study.naming import name_task
from mtsim_core.study.result import StudyData

MOST_NAMED = 2
LEAST_SIZE = 0.25
"""As a share of the score's scale, which is how much it moves in a typical task"""


@dataclass(frozen=True)
class Departures(Result):
    found: tuple[Departure, ...]
    """The clearest first"""

    def validate(self, tasks: int, features: int) -> None:
        if not all(0 <= each.task < tasks for each in self.found):
            raise ValueError("its departures do not fit its tasks")

    def take(self, tasks: Ints) -> "Departures":
        places = {int(task): place for place, task in enumerate(tasks)}
        return Departures(tuple(replace(each, task=places[each.task]) for each in self.found if each.task in places))

    def extended(self, count: int, new: "Departures | None") -> "Departures":
        return self


def departures(data: StudyData) -> dict[int, Departure]:
    """By task, the clearest first. Where a score has hardly any noise, a clear one can be too small to matter."""
    found = result.found if (result := data.result(Departures)) else ()
    return {each.task: each for each in found if abs(each.size) >= LEAST_SIZE * data.scale}


def departure_words(departure: Departure) -> str:
    first, last = departure.visits
    visits = f"visits {first:,} {'and' if last == first + 1 else 'to'} {last:,}"
    return f"up to {rounded(abs(departure.size), 2)} {'higher' if departure.size > 0 else 'lower'} at {visits}"


def departures_sentence(data: StudyData) -> str:
    """Of one score."""
    if not (found := list(departures(data))):
        return ""
    names = [name_task(data, task) for task in found[:MOST_NAMED]]
    if (rest := len(found) - MOST_NAMED) > 0:
        names = [", ".join(names), f"{rest:,} other {plural(data.noun) if rest > 1 else data.noun}"]
    return f"For a few visits, {data.target.name} is far off course in {' and '.join(names)}."


def departures_note(data: StudyData) -> str:
    note = (
        "To leave one's own course is to lie far from it, on one side, at two visits in a row or more. "
        f"The {data.noun}'s curves take that for noise, so the distance may not show it."
    )
    return note if departures(data) else ""


class OwnCourse(Analysis):
    name = "departures"
    result = Departures

    def applies(self, data: StudyData) -> bool:
        return data.mixed is not None

    def compute(self, context: FitContext, data: StudyData, amount: int) -> Departures | None:
        if (model := context.fitted.additive_fit()) is None:
            return None
        with one_thread():
            found = find_departures(model.fit)
        # The fit's tasks include any that the study has set aside.
        places = {name: place for place, name in enumerate(data.tasks)}
        named = ((model.tasks[each.task].name, each) for each in found)
        return Departures(tuple(replace(each, task=places[name]) for name, each in named if name in places))

    def among_scores(self, result: Departures, count: int) -> Departures:
        found = (replace(each, p=count * each.p) for each in result.found)
        return Departures(tuple(each for each in found if each.p < SIGNIFICANCE))

    def details(self, view: StudyView) -> str:
        return departures_sentence(view.data)
