"""The new tasks' rows, read and encoded as the study's own were."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import counted, listing
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.attributes import plain_value, with_codes_as_text
from mtsim_core.cohort.centring import centred
from mtsim_core.cohort.cohort import Cohort
from mtsim_core.cohort.encoding import as_labels, class_key, encode_feature, labelled
from mtsim_core.cohort.periods import Periods, number_by_cuts, outside_window, window_words
from mtsim_core.cohort.splitting import make_tasks, rows_within
from mtsim_core.cohort.synonyms import with_synonyms
from mtsim_core.cohort.tasks import Feature, Schema, Task
from mtsim_core.errors import MtsimError
from mtsim_core.io.column_names import names_times, task_parts
from mtsim_core.io.metadata import as_held
from mtsim_core.io.missing_codes import without_codes
from mtsim_core.io.pieces import Source, read_pieces
from mtsim_core.io.reading import arrange, with_derived_columns
from mtsim_core.io.reshaping.visit_time import DAYS, TIME, with_new_labels
from mtsim_core.io.statistics_packages import as_codes
from mtsim_core.limits import Limits
from mtsim_core.model_kinds import MODEL_KINDS
from mtsim_core.study.identifying import unasked_columns
from mtsim_core.study.result import StudyData

UNNAMED = "new"
OTHER_UNITS = 5
"""Values that all lie this many times above or below the cohort's range are taken to be in another unit."""
FEWEST_TO_COMPARE = 5
"""Tasks whose values vary, for their sizes to say what is usual"""
MARGIN = 0.1
"""Of the cohort's range, by which a value may lie outside it without a warning"""


def needed_columns(data: StudyData) -> list[str]:
    columns = data.columns
    return list(dict.fromkeys([*data.feature_columns, *columns.targets, *columns.within, *columns.periods]))


def read_new_rows(data: StudyData, source: Source, name: str = "") -> pd.DataFrame:
    """The study's layout, time and categories are applied where the table does not have their result already."""
    task, reading = data.columns.task, replace(data.reading, visit_times=data.visit_times or data.reading.visit_times)
    pieces, metadata = read_pieces(source, task, reading, needed_columns(data))
    names = {str(name) for piece in pieces for name in piece.frame}
    if names >= set(data.columns.targets):  # REDCap's rows are merged unasked
        reading = replace(reading, layout=None)
    table = arrange(pieces, task, reading, metadata, data.columns.targets, guess=True, named=needed_columns(data))
    table = table.rename(columns=str)
    time = reading.time if reading.time in table and not {DAYS, TIME} & set(table) else ""
    reading = replace(reading, time=time, one_hot=[stem for stem in reading.one_hot if stem not in table])
    if time and data.visit_times:
        reading = replace(reading, visit_times=with_new_labels(data.visit_times, labelled(table[time])[0]))
    if task not in table and not set(task_parts(task)) <= set(table):
        table[task] = Path(pieces[0].name).stem if task == "file" and pieces[0].rows is not None else UNNAMED
    table = with_derived_columns(table, task, reading)
    if name:
        if len(ids := labelled(table[task])[0]) > 1:
            raise MtsimError(
                f"The table holds {counted(len(ids), data.plain_noun)}, so they cannot all be '{name}'. Leave the id "
                "empty, and each keeps its own."
            )
        table[task] = name
    for other, kept in data.columns.same.items():
        if other in table:
            table = with_synonyms(table if kept in table else table.assign(**{kept: np.nan}), {other: kept})
    return table


def new_cohort(data: StudyData, table: pd.DataFrame, *, for_given_models: bool) -> Cohort:
    columns = replace(data.columns, block=data.columns.block if data.columns.block in table else None)
    if lacking := [name for name in needed_columns(data) if name not in table]:
        raise MtsimError(f"The new rows lack {listing(lacking, 20)}, which the study uses. Add each, even if blank.")
    names, owner = labelled(table[columns.task])
    if not names or (owner < 0).any():
        raise MtsimError(f"Every new row needs its '{columns.task}', and there must be at least one row.")
    if used := [name for name in names if name in (data.periods.whose if data.periods else data.tasks)]:
        raise MtsimError(
            f"The study has {listing(used)} already. Give a new {data.plain_noun} an id of its own. To add visits to a "
            "known one, update the study (--like)."
        )
    clocks = (data.periods and data.periods.clocks) or {}  # their ranges are those of one period
    ranges = {
        each.name: span for each, span in _cohort_ranges(data).items() if each.kind == "number" and not each.centred
    }
    table, codes = without_codes(table, {name: ranges[name] for name in ranges if name not in clocks}, data.reading)
    features = data.features[: len(data.model_features)]
    # A few rows may have only those of the study's levels that look like numbers, such as 01.
    worded = [feature.name for feature in features if feature.levels] + [*columns.targets] * bool(data.target.classes)
    table = as_held(table, worded + [name for name, cuts in columns.periods.items() if not cuts], blanks=True)
    values = np.column_stack([encoded_as(table[feature.name], feature) for feature in features])
    ys = [_target(table[name], data) for name in columns.targets]
    inside, window = rows_within(table, columns, Limits.read()), window_words(columns.within, data.is_date)
    kept = np.where(inside, owner, -1)
    tasks, checks = make_tasks(table, columns, names, kept, values, ys, for_given_models, data.time)
    if empty := [task.name for task in tasks if not len(task.values)]:
        where = f" within the study's window, {window}" if columns.within else ""
        raise MtsimError(
            f"{listing(empty)} has no row with a value of {listing(columns.targets) or 'anything'}{where}."
        )
    checks += filter(None, [outside_window(window, names, owner, inside, data.target, ys)])
    periods = None
    if data.periods:
        periods, places, left_out = _in_periods(data, data.periods, table, names, kept, ys)
        tasks = make_tasks(table, columns, periods.names, places, values, ys, for_given_models, data.time)[0]
        tasks, owner = periods.restarted(tasks, periods.shifts(features, values, places)), places
        checks += left_out
    tasks = list(centred(tasks, features))
    checks += [check for task in tasks for check in _against_the_cohort(task, data)]
    described = with_codes_as_text(table).drop(columns=list(unasked_columns(data)), errors="ignore")
    known = described.reindex(columns=list(data.attributes)).groupby(owner).first().drop(-1, errors="ignore")
    attributes = {name: tuple(map(plain_value, known[name])) for name in known}
    if periods and any(columns.periods.values()):  # the first attribute names the period
        attributes[next(iter(attributes))] = tuple(periods.labels[number] for number in periods.numbers)
    schema = Schema(features, data.target, columns, names, data.interactions, time=data.time)
    return Cohort(schema, tuple(tasks), attributes, (*codes, *checks), periods=periods, table=table)


def _in_periods(
    data: StudyData, known: Periods, table: pd.DataFrame, names: Sequence[str], owner: Ints, ys: Sequence[Floats]
) -> tuple[Periods, Ints, list[Check]]:
    """As `Periods.of_rows`, by the study's cuts or labels. A period that is too short for a model is set aside."""
    ((name, cuts),) = data.columns.periods.items()
    if cuts:
        values = encoded_as(table[name], Feature(name, "date" if data.is_date(name) else "number"))
        period = number_by_cuts(values, cuts)
    else:
        period = np.nan_to_num(_among(table[name], known.labels), nan=-1).astype(np.intp)
    usable = (owner >= 0) & ~np.isnan(ys).any(axis=0)
    unknown, usable = usable & (period < 0), usable & (period >= 0)
    periods, places = known.of_rows(names, owner, period, usable)
    fewest = MODEL_KINDS[data.settings.model].fewest_rows
    enough = np.bincount(places[usable], minlength=len(periods.whose)) >= fewest
    if lacking := [task for task in names if task not in np.compress(enough, periods.whose)]:
        raise MtsimError(
            f"{listing(lacking)} has no period of '{name}' with {counted(fewest, 'usable row')}. Add rows."
        )
    checks = []
    if unknown.any():
        checks.append(check_catalogue.ROWS_DROPPED(f"Dropped {counted(int(unknown.sum()), 'new row')} with no period."))
    if short := tuple(np.compress(~enough, periods.names).tolist()):
        message = f"Set aside for having fewer than {fewest} usable rows: {listing(short, 50)}."
        checks.append(check_catalogue.TASK_SET_ASIDE(message, remedy="Place them with more rows.", tasks=short))
    return *known.of_rows(names, owner, period, usable & enough[places]), checks


def encoded_as(column: pd.Series, feature: Feature) -> Floats:
    if feature.levels is not None:
        return _among(column, feature.levels)
    found, values = encode_feature(as_codes(column, feature.value_labels), Limits.read())
    if found.kind != feature.kind and not np.isnan(values).all():
        example = found.reading(values[~np.isnan(values)][0])
        raise MtsimError(f"'{feature.name}' holds {feature.kind}s in the study, but the new rows have '{example}'.")
    return values


def _among(column: pd.Series, levels: Sequence[str]) -> Floats:
    names, codes = labelled(column)
    places = {class_key(level).casefold(): place for place, level in enumerate(levels)}
    found = [levels.index(name) if name in levels else places.get(class_key(name).casefold()) for name in names]
    if unseen := [name for name, place in zip(names, found, strict=True) if place is None]:
        raise MtsimError(
            f"'{column.name}' is {listing(unseen)} in the new rows, which the study has never seen. Use one of "
            f"{listing(levels, 20)}, or leave the cell blank."
        )
    return np.array([*found, np.nan], float)[codes]


def _target(column: pd.Series, data: StudyData) -> Floats:
    """As the codes of the study's classes, where it has any."""
    target = data.target
    if not target.classes:
        return encoded_as(column, Feature(target.name, value_labels=target.value_labels))
    by_label = any(text in target.classes for _, text in target.value_labels)
    return _among((as_labels if by_label else as_codes)(column, target.value_labels), target.classes)


def _cohort_ranges(data: StudyData) -> dict[Feature, tuple[float, float]]:
    """Of the features that are no categories, and roughly of a numeric target."""
    ranges = data.ranges[data.reference]
    spans = {
        feature: (np.fmin.reduce(ranges[:, place, 0]), np.fmax.reduce(ranges[:, place, 1]))
        for place, feature in enumerate(data.features[: len(data.model_features)])
        if not feature.categorical
    }
    if data.columns.targets and not data.target.classes:
        errors = [loss.value for summary in data.summaries if (loss := summary.own_loss)]
        means, reach = data.means[data.reference], 3 * np.hypot(data.scale, np.median(errors or [0]))
        low = means.min() - reach
        spans[Feature(data.target.name)] = max(low, means.min() / 2) if means.min() > 0 else low, means.max() + reach
    return spans


def _far_smaller(values: Floats, data: StudyData, place: int) -> bool:
    """Than those of every task in the cohort. A range that holds 0 also holds the values of any smaller unit."""
    distinct, ranges = np.unique(values), data.ranges[data.reference][:, place]
    varied = ranges[:, 0] < ranges[:, 1]
    if len(distinct) < 3 or varied.sum() < FEWEST_TO_COMPARE:
        return False
    own, others = np.abs(distinct).max(), np.abs(ranges[varied]).max(axis=1)
    if names_times(name := data.features[place].name) or name == data.time:  # a young record is short, but no denser
        rows = np.array([summary.rows for summary in data.summaries])[data.reference][varied]
        own, others = np.ptp(distinct) / (len(distinct) - 1), np.ptp(ranges[varied], axis=1) / rows
    return bool(OTHER_UNITS * own < others.min())


def _against_the_cohort(task: Task, data: StudyData) -> Iterator[Check]:
    """Refuses what is plainly in another unit, and warns of what else lies outside."""
    columns = dict(zip(data.features, task.values.T, strict=False))
    for feature, (low, high) in _cohort_ranges(data).items():
        if (values := columns.get(feature, task.y)) is None:
            continue
        if not (len(values := values[~np.isnan(values)]) and low < high):
            continue
        beyond = np.maximum(low - values, values - high) / (high - low)
        words = (
            f"'{feature.name}'{', less its own mean,' * feature.centred} runs from "
            f"{feature.reading(values.min())} to {feature.reading(values.max())} for "
            f"'{task.name}', and from about {feature.reading(low)} to {feature.reading(high)} in the cohort."
        )
        if np.median(beyond) > OTHER_UNITS - 1 or 0 < OTHER_UNITS * values.max() < low:
            raise MtsimError(f"{words} Is it in another unit? Convert it to the study's.")
        if feature in columns and _far_smaller(values, data, data.features.index(feature)):
            raise MtsimError(
                f"{words} That is far smaller than for any other {data.noun}. Is it in another unit? Convert it to "
                "the study's."
            )
        if beyond.max() > MARGIN or beyond.min() > 0:
            yield check_catalogue.OUTSIDE_COHORT(words, tasks=(task.name,), features=(feature.name,))
