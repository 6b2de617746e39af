"""The sections on one task, and on one pair."""

from mtsim_core._utils.wording import capital
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.presentation import charts
from mtsim_core.presentation.charts import Chart
from mtsim_core.presentation.sections.section import Figure, Section
from mtsim_core.presentation.text.sentences import pair_sentence, task_sentence, trust_sentence
from mtsim_core.presentation.view import StudyView
from mtsim_core.results.naming import name_task


def _neighbourhood(view: StudyView) -> Chart:
    return charts.neighbourhood(view.comparison, view.task, own_scales=view.own_scales, arranged_by=view.held)


def _pair_curves(view: StudyView) -> Chart:
    return charts.pair_curves(*view.pair, page=view.page, own_scales=view.own_scales, coupled=view.coupled)


TASK = Section(
    lambda view: f"{capital(name_task(view.data, view.task))} in detail",
    [
        lambda view: task_sentence(view.comparison, view.task),
        Figure("ranking", lambda view: charts.ranking(view.comparison, view.task, quick=view.held is not None)),
        Figure("neighbourhood", _neighbourhood),
    ],
    needs_signal=True,
)
PAIR = Section(
    lambda view: f"{capital(name_task(view.data, view.task))} beside {name_task(view.data, view.other)}",
    [
        lambda view: pair_sentence(*view.pair),
        lambda view: "" if no_signal(view.comparison) else trust_sentence(*view.pair),
        Figure("contributions", lambda view: charts.contributions(*view.pair)),
        Figure("pair-curves", _pair_curves),
    ],
    needs_signal=True,
)
SURFACES = Section(
    lambda view: "What do features do together in these two?",
    [Figure("surfaces", lambda view: charts.surfaces(*view.pair))],
    needs="interactions",
    needs_signal=True,
    shown_in=("report", "pair"),
)
