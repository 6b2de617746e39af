"""One task's rate in words."""

import numpy as np

from mtsim_core.analyses.rates.cohort import Turn, cohort_rate, find_turn
from mtsim_core.analyses.rates.features import main_feature, time_feature
from mtsim_core.analyses.rates.own_levels import is_grouped
from mtsim_core.analyses.rates.sentences import amount, range_words, rate_words, target_words, turn_words
from mtsim_core.analyses.rates.slopes import is_total, task_rates
from mtsim_core.analyses.rates.steps import usual_step
from mtsim_core.study.naming import with_outlying_value
from mtsim_core.study.result import StudyData
from mtsim_core.study.visits import Visits

LEAST_SEEN = 0.25
"""Over the whole record, as a share of the score's scale"""


def own_turn(data: StudyData, feature: int, task: int) -> Turn | None:
    """Where its course goes both ways, so that its rate is not stated. A short record's course is the cohort's."""
    return None if data.little_known[task] else find_turn(data, feature, np.array([task]))


def rate_sentence(data: StudyData, task: int) -> str:
    """Empty where it has no rate. A direction is claimed only if its interval is clear of zero."""
    if (feature := main_feature(data)) is None:
        return ""
    rates, step = task_rates(data, feature), usual_step(data, feature)
    rate, low, high = (values[task] for values in (rates.estimate, rates.low, rates.high))
    if np.isnan(rate):
        return ""
    ends = sorted(abs(end) * step.size for end in (low, high))
    if turn := own_turn(data, feature, task):
        words = turn_words(data, feature, turn)
    elif rates.unclear[task]:
        words = f"shows no clear rise or fall (probably {range_words(low * step.size, high * step.size)} {step.words})"
    else:
        least, most = map(amount, ends)
        words = rate_words(data, feature, rate) + f" (probably {least} to {most})" * (least != most)
    others = [name for place, name in enumerate(data.model_features) if place != feature]
    held = f", allowing for {others[0] if len(others) == 1 else 'the other features'}" * (not is_total(data, feature))
    turning = not turn and (cohort := cohort_rate(data, feature)) is not None and cohort.turn is not None
    whose = "group" if is_grouped(data, feature) else "cohort"
    borrowed = f" The visits say little, so that is mostly the {whose}'s rate." * bool(data.little_known[task])
    turns = " Courses here turn, so one rate says little." * turning
    opening = "So far" if feature == time_feature(data) else "On average"
    return f"{opening}, {target_words(data)} {words}{held}.{borrowed}{turns}"


def visits_sentence(data: StudyData, task: int, visits: Visits | None) -> str:
    """Where the points that are drawn say otherwise than the rate does, and by enough to be seen."""
    time = time_feature(data)
    if visits is None or visits.feature != time or not is_total(data, time) or own_turn(data, time, task):
        return ""
    if data.little_known[task]:  # its sentence says as much
        return ""
    if any(
        data.tasks[task] in with_outlying_value(data, name) for name in (data.target.name, data.feature_names[time])
    ):
        return ""  # the slope would be that one value's doing, and not chance
    x, y = (rows := visits.of(task))[~np.isnan(rows[:, 1]), :2].T
    if not len(x) or not np.ptp(x):
        return ""
    rates, slope = task_rates(data, time), np.polyfit(x - x.mean(), y, 1)[0]
    if not max(rates.low[task] - slope, slope - rates.high[task]) * np.ptp(x) > LEAST_SEEN * data.scale:
        return ""
    words = rate_words(data, time, slope if np.ptp(y) else 0)
    return f"A straight line through the visits alone {words}, but the model puts the difference down to chance."
