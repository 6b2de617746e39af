"""What a study's tasks and resamples are called in a sentence."""

from collections.abc import Iterable

from mtsim_core._utils.wording import counted, listing
from mtsim_core.results.study_data import StudyData


def name_task(data: StudyData, task: int) -> str:
    """'patient 14'; a name that already says what it is stands alone."""
    name = data.tasks[task]
    return name if name.lower().startswith(data.plain_noun.lower()) else f"{data.plain_noun} {name}"


def draw_noun(data: StudyData) -> str:
    """What one of the `resamples` is called."""
    return "posterior draw" if data.pooled else "resample"


def name_tasks(data: StudyData, chosen: Iterable[object]) -> tuple[tuple[str, ...], str]:
    """The names of the chosen tasks, and the words for them."""
    names = tuple(name for name, is_chosen in zip(data.tasks, chosen, strict=True) if is_chosen)
    if len(names) == len(data.tasks):
        return names, f"every {data.noun}"
    if len(names) == 1:
        return names, name_task(data, data.tasks.index(names[0]))
    return names, f"{counted(len(names), data.noun)} ({listing(names)})"
