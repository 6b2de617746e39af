"""What is to be expected at the next visit?"""

from mtsim_core._utils.parallel import one_thread
from mtsim_core.analyses.forecasts.fan import forecast_sentence
from mtsim_core.analyses.forecasts.result import Forecasts, find_forecasts, is_tested, why_no_forecasts
from mtsim_core.analyses.forecasts.tables import accuracy_sentences, backtest_table
from mtsim_core.models.context import FitContext
from mtsim_core.reporting.section import DOUBTS, Export, Section
from mtsim_core.study.analysis import Analysis
from mtsim_core.study.naming import name_task
from mtsim_core.study.result import StudyData

NEXT_VISIT = Section(
    lambda view: f"What is to be expected at the next visit of {name_task(view.data, view.task)}?",
    [lambda view: forecast_sentence(view.data, view.task)],
    position=125,
    needs=is_tested,
)
ACCURACY = Section(
    lambda view: "How good are the forecasts?",
    [lambda view: accuracy_sentences(view.data, time_alone=True)],
    [
        Export(
            "Backtest",
            lambda view: (
                "With each last visit hidden: the root mean squared error of three forecasts of it, how often their "
                "90% intervals held, and how wide those were."
            ),
            lambda view: backtest_table(view.data).reset_index(),
        )
    ],
    position=47,
    needs=is_tested,
    shown_in=("report", "task"),
    folded=DOUBTS,
)


class NextVisit(Analysis):
    name = "forecasts"
    result = Forecasts
    sections = (NEXT_VISIT, ACCURACY)
    computes_new_tasks = True
    absent = "Forecasts need the mixed model, and a time column that is a feature. This study has none."

    def applies(self, data: StudyData) -> bool:
        return why_no_forecasts(data) is None

    def compute(self, context: FitContext, data: StudyData, amount: int) -> Forecasts | None:
        with one_thread():
            return find_forecasts(context, data)
