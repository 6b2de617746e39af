"""One task's forecast from its last visit on, in numbers and in words."""

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import rounded
from mtsim_core.analyses.forecasts.backtest import FARTHEST
from mtsim_core.analyses.forecasts.result import Forecaster, is_tested
from mtsim_core.analyses.forecasts.tables import outlying_refusal, span_words, unread_code_words
from mtsim_core.analyses.rates.sentences import target_words
from mtsim_core.study.result import StudyData

POINTS = 21


def why_no_fan(data: StudyData, task: int) -> str:
    """Of a study whose forecasts were tested. A fan knows only the time, so it must beat the last value with that."""
    forecaster = Forecaster.of(data)
    if ending := forecaster.forecasts.endings[task]:
        return f"The record ends with {ending}."
    if forecaster.forecasts.unread_code:
        return unread_code_words(forecaster)
    if not forecaster.backtest.beats_last_value(time_alone=True):
        return "When tested, forecasts were no better than the last value."
    if np.isnan(forecaster.states.origins[task]):
        return f"No visit has a {data.time}."
    if forecaster.forecasts.long_ago[task]:
        reach = span_words(data, forecaster.time, FARTHEST * forecaster.backtest.ahead)
        return f"The last visit here is too long ago: the table goes on for over {reach} after it."
    return outlying_refusal(data, np.array([task]))


def has_fan(data: StudyData, task: int) -> bool:
    return is_tested(data) and not why_no_fan(data, task)


def fan(data: StudyData, task: int) -> tuple[Floats, Floats]:
    """The times from its last visit to as far as was tested, and the three scores at each."""
    forecaster, values = Forecaster.of(data), np.full((POINTS, len(data.features)), np.nan)
    times = values[:, forecaster.time] = forecaster.states.origins[task] + np.linspace(
        0, forecaster.backtest.ahead, POINTS
    )
    return times, forecaster.scores(np.full(POINTS, task), values)


def forecast_sentence(data: StudyData, task: int) -> str:
    if reason := why_no_fan(data, task):
        return f"There is no forecast. {reason}"
    forecaster, (estimate, low, high) = Forecaster.of(data), fan(data, task)[1][:, -1]
    # To the precision that the interval's width allows.
    decimals = max(1 - int(np.floor(np.log10(high - low or 1))), 0)
    expected, lowest, highest = (rounded(round(score, decimals), 6) for score in (estimate, low, high))
    # The interval is of the class that will be seen, and says nothing of how sure its probability is.
    interval = "" if data.target.classes else f", and probably from {lowest} to {highest}"
    # A table need not record deaths, so the sentence promises no visit.
    return (
        f"If there is a visit {span_words(data, forecaster.time, forecaster.backtest.ahead)} after the last, "
        f"{target_words(data)} is expected at about {expected}{interval}."
    )
