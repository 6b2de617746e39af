"""Forecasts of the rows that a user gives, and how well such forecasts did, as tables and in words."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import counted, listing, percent, rounded
from mtsim_core.analyses.forecasts.backtest import FARTHEST
from mtsim_core.analyses.forecasts.result import Forecaster
from mtsim_core.analyses.rates.steps import usual_step
from mtsim_core.cohort.cohort import with_cells
from mtsim_core.cohort.encoding import labelled
from mtsim_core.cohort.tasks import Task
from mtsim_core.errors import MtsimError
from mtsim_core.io.metadata import as_held
from mtsim_core.io.pieces import Source
from mtsim_core.io.reshaping.visit_time import DAYS
from mtsim_core.study.naming import name_task, with_outlying_value
from mtsim_core.study.new_rows import UNNAMED, encoded_as, read_new_rows
from mtsim_core.study.result import StudyData


def backtest_table(data: StudyData, time_alone: bool = False) -> pd.DataFrame:
    test = Forecaster.of(data).backtest
    rows = {"mtsim": test.own(time_alone), "last value": test.last_value, "cohort": test.cohort}
    return pd.DataFrame(map(asdict, rows.values()), pd.Index(rows, name="forecast")).assign(tasks=test.tasks)


def span_words(data: StudyData, time: int, span: float) -> str:
    step = usual_step(data, time)
    if not step.words.startswith(("a ", "an ")):
        return f"{rounded(span, 2)} unit{'s' * (rounded(span, 2) != '1')} of {data.time}"
    amount, unit = rounded(span / step.size, 3 if span / step.size >= 99 else 2), step.words.split()[1]
    return f"{amount} {unit}{'s' * (amount != '1')}"


def accuracy_sentences(data: StudyData, time_alone: bool) -> str:
    forecaster = Forecaster.of(data)
    test, own = forecaster.backtest, forecaster.backtest.own(time_alone)
    drop_out = test.calibrations[-1].shape.drop_out
    side = "high" if drop_out > 0 else "low"
    digits = 2 if rounded(own.rmse, 2) != rounded(test.last_value.rmse, 2) else 3
    return (
        f"As a test, the last visit of {counted(test.tasks, data.noun)} was hidden and forecast, up to about "
        f"{span_words(data, forecaster.time, test.ahead)} ahead. The forecasts were typically off by "
        f"{rounded(own.rmse, digits)}, and repeating the last value by {rounded(test.last_value.rmse, digits)}. "
        + (
            f"The range was set to hold nine such visits in ten, and held {percent(own.coverage)}. "
            + f"It allows more for {side} scores, since records tend to stop after those. " * (drop_out != 0)
            + "It cannot foresee a sudden worsening."
            if test.beats_last_value(time_alone)
            else "So here a forecast is no better than the last value."
        )
    )


def unread_code_words(forecaster: Forecaster) -> str:
    return (
        f"The column '{forecaster.forecasts.unread_code}' may record who has died, but its codes do not say which "
        "value that is. Write its values as words, choose it as the outcome together with its time, or leave it out. "
        "Then run the study again."
    )


def outlying_refusal(data: StudyData, tasks: Ints) -> str:
    """The fit takes an outlying score or time as a more ordinary one, so a forecast from it would be far off."""
    for column in filter(None, (data.target.name, data.time)):
        outlying = with_outlying_value(data, column)
        if names := [data.tasks[task] for task in np.unique(tasks) if data.tasks[task] in outlying]:
            return (
                f"A value of '{column}' for {listing(names)} lies far from nearly all others, so no forecast is "
                "made from it. If it is a slip, correct it and run the study again."
            )
    return ""


@dataclass(frozen=True, eq=False)
class Predictions:
    table: pd.DataFrame
    accuracy: str
    warnings: list[str]


def predict_rows(data: StudyData, source: Source) -> Predictions:
    forecaster, table = Forecaster.of(data), _read(data, source)
    tasks, values = _tasks(data, table), _values(data, forecaster, table)
    going_on, ended = np.array(forecaster.forecasts.endings)[tasks] == "", _ended_words(data, forecaster, tasks)
    if refusal := outlying_refusal(data, tasks[going_on]) if going_on.any() else ended:
        raise MtsimError(refusal)
    _refuse_untested(data, forecaster, tasks[going_on], values[going_on, forecaster.time])
    estimate, low, high = scores = np.full((3, len(tasks)), np.nan)
    scores[:, going_on] = forecaster.scores(tasks[going_on], values[going_on])

    varying = [term.values.size > 0 for term in forecaster.cohort.basis.terms]
    test, time_alone = forecaster.backtest, (np.isnan(values) & varying).any(axis=1)
    forecasts = {"estimate": estimate, "low": low, "high": high}
    forecasts["rmse"] = np.where(time_alone, test.time_alone.rmse, test.mtsim.rmse)
    found = pd.DataFrame({**forecasts, "rmse_last_value": test.last_value.rmse})
    found.insert(0, str(data.time), table[data.time].to_numpy(), allow_duplicates=True)
    found.insert(0, "task", np.array(data.tasks)[tasks], allow_duplicates=True)
    if isinstance(source, pd.DataFrame) and len(source) == len(found):
        found.index = source.index

    warnings = [f"{ended} Those rows are left blank."] if ended else []
    if forecaster.forecasts.unread_code:
        warnings.append(unread_code_words(forecaster))
    if not all(map(test.beats_last_value, np.unique(time_alone))):
        warnings.append(f"On hidden visits, such forecasts did no better than each {data.noun}'s last value.")
    if centred := [feature.name for feature in data.features if feature.centred and feature.name in table]:
        warnings.append(
            f"The study measures {listing(centred)} from each {data.noun}'s own mean, which it does not keep. The "
            "forecasts take those values as unknown."
        )
    return Predictions(found, accuracy_sentences(data, bool(time_alone.any())), warnings)


def _ended_words(data: StudyData, forecaster: Forecaster, tasks: Ints) -> str:
    names = defaultdict(list)
    for task in np.unique(tasks):
        names[forecaster.forecasts.endings[task]].append(data.tasks[task])
    return " ".join(
        f"There is no forecast for {listing(own, 5)}, whose {'record ends' if len(own) == 1 else 'records end'} "
        f"with {ending}."
        for ending, own in names.items()
        if ending
    )


def _read(data: StudyData, source: Source) -> pd.DataFrame:
    # Days would be counted from the earliest row to forecast, and not from the task's first visit.
    dates = data.reading.time if str(data.time).startswith(DAYS) and data.reading.time != data.time else None
    # Rows to forecast have no target, by which a wide layout could be told from a long one.
    reading = replace(data.reading, layout=None, time="" if dates else data.reading.time)
    table = read_new_rows(replace(data, reading=reading), source)
    if dates and data.time not in table:
        raise MtsimError(
            f"The study counts time from each {data.noun}'s first '{dates}', which it does not keep. Give the rows to "
            f"forecast a column '{data.time}'."
        )
    return table


def _tasks(data: StudyData, table: pd.DataFrame) -> Ints:
    column = data.columns.task
    names, owner = labelled(table[column])
    if not names or (owner < 0).any() or (names == (UNNAMED,) and UNNAMED not in data.tasks):
        raise MtsimError(f"Every row to forecast needs its '{column}', and there must be at least one row.")
    places = {name: place for place, name in enumerate(data.tasks)}
    if unknown := [name for name in names if name not in places]:
        raise MtsimError(
            f"This study has no {data.noun} {listing(unknown)} with a value of '{data.target.name}'. Place a new one's "
            "visits in it first."
        )
    return np.array([places[name] for name in names])[owner]


def _values(data: StudyData, forecaster: Forecaster, table: pd.DataFrame) -> Floats:
    features = data.features[: len(data.model_features)]
    table = as_held(table, [each.name for each in features if each.levels and each.name in table], blanks=True)
    values = np.full((len(table), len(features)), np.nan)
    for place, (feature, term) in enumerate(zip(features, forecaster.cohort.basis.terms, strict=False)):
        if feature.name not in table or feature.centred or not term.values.size:
            continue
        own = values[:, place] = encoded_as(table[feature.name], feature)
        low, high = term.knots[[0, -1]]
        if place != forecaster.time and len(far := own[np.maximum(low - own, own - high) > high - low]):
            raise MtsimError(
                f"'{feature.name}' is {feature.reading(far[0])}, far outside the cohort's {feature.reading(low)} to "
                f"{feature.reading(high)}. Convert it to the study's unit, or leave it blank."
            )
    if np.isnan(values[:, forecaster.time]).any():
        raise MtsimError(f"Every row to forecast needs its '{data.time}'.")
    return with_cells(Task("", values), data.interactions).values


def _refuse_untested(data: StudyData, forecaster: Forecaster, tasks: Ints, times: Floats) -> None:
    ahead, feature = forecaster.backtest.ahead, data.features[forecaster.time]
    first = data.ranges[tasks, forecaster.time, 0] - FARTHEST * ahead
    last = forecaster.states.origins[tasks] + FARTHEST * ahead
    if not len(refused := np.flatnonzero(~((first <= times) & (times <= last)))):
        return
    row, who = refused[0], name_task(data, tasks[refused[0]])
    if np.isnan(last[row]):
        raise MtsimError(f"No visit of {who} has a '{data.time}', so there is nothing to forecast from.")
    raise MtsimError(
        f"'{data.time}' is {feature.reading(times[row])} for {who}, which is too far from its visits. Forecasts were "
        f"tested about {span_words(data, forecaster.time, ahead)} ahead, and for it they end at "
        f"{feature.reading(last[row])}." + f" {len(refused):,} rows are so far out." * (len(refused) > 1)
    )
