"""A table to a cohort of tasks."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.wording import counted, listing
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.attributes import selection_check, task_attributes, withheld_columns
from mtsim_core.cohort.blocks import VisitColumn, assign_blocks, block_values, with_copies_in_blocks
from mtsim_core.cohort.carried_forward import without_carried_forward
from mtsim_core.cohort.cohort import Cohort
from mtsim_core.cohort.encoding import (
    encode_feature,
    encode_features,
    encode_targets,
    labelled,
)
from mtsim_core.cohort.outcomes import read_outcome
from mtsim_core.cohort.periods import cut_periods, find_clocks, outside_window, window_words
from mtsim_core.cohort.roles import checked, choose_features
from mtsim_core.cohort.synonyms import under_every_name, under_kept_names, with_synonyms
from mtsim_core.cohort.table_checks import (
    misleading_features,
    outlying_values,
    refuse_nothing_to_learn,
    repeated_visits,
    similar_ids,
)
from mtsim_core.cohort.tasks import Feature, Schema, Target, Task
from mtsim_core.cohort.time_column import find_time, find_visit
from mtsim_core.errors import MtsimError
from mtsim_core.io.column_names import require_columns, unused_name
from mtsim_core.io.metadata import TableMetadata, as_held, require_typed_dates
from mtsim_core.io.missing_codes import codes_in_use
from mtsim_core.io.spelling import with_one_spelling
from mtsim_core.io.wrong_dates import with_dates_checked
from mtsim_core.limits import Limits
from mtsim_core.model_kinds import FEWEST_ROWS
from mtsim_core.options import Columns, ReadOptions

MOST_TASKS_FOR_A_ROW = 0.8


def split_tasks(
    table: pd.DataFrame,
    columns: Columns,
    *,
    for_given_models: bool,
    pairs: bool = True,
    fewest_rows: Callable[[Sequence[int], Sequence[Feature]], int] = lambda rows, features: FEWEST_ROWS,
) -> Cohort:
    """The table comes typed from `io`. Given models need the rows as the table holds them, and can do without a target.

    Without `pairs`, no array will grow with the square of the tasks, so any number of them will do.
    `fewest_rows` is told each task's usable rows, and says how many a task needs in order to be kept.
    """
    limits = Limits.read()
    table = with_synonyms(table.rename(columns=str), columns.same)
    columns = checked(table, under_kept_names(columns))
    if not columns.targets and not for_given_models:
        raise MtsimError("There is no target to fit models to. Name the target column, or give your own models.")
    require_typed_dates(table, [columns.block, *columns.periods, *(columns.attributes or ())])
    wide = columns.task is None
    table_names, owner = _owners(table, columns)
    repeated_visits(table, columns)
    time = find_time(table, columns, owner)
    visit = find_visit(table, columns, owner, time)
    asked, columns = columns, replace(columns, block=visit)
    checks = [*TableMetadata.on(table).checks, *similar_ids(table_names)]
    checks += _found_visits(visit) if asked.block is None else []
    checks += _dropped(int((owner < 0).sum()), "no task")
    dated = table
    if any(map(types.is_datetime64_any_dtype, table.dtypes)):
        used = [time, visit, *columns.within, *columns.periods, *choose_features(table, asked, owner)[0]]
        dated, about_dates = with_dates_checked(dated, used, columns.task)
        table, checks = table if for_given_models else dated, [*checks, *about_dates]
    checks += codes_in_use(table, columns.outcomes)
    outcome, about_outcome = read_outcome(dated, columns, table_names, owner, time)
    whole, inside = owner, rows_within(table, columns, limits)
    names, usable, periods = table_names, (owner >= 0) & inside, None
    times = None if time is None else dated[time]
    for name, cuts in columns.periods.items():
        checks += _dropped(int(table[name][usable].isna().sum()), "no period")
        periods, owner = cut_periods(table[name], cuts, table_names, owner, usable, times)
        names, usable, places = periods.names, owner >= 0, {name: place for place, name in enumerate(table_names)}
        # The outcome goes to the first period alone, or one patient would count several times.
        firsts = [-1 if number else places[name] for name, number in zip(periods.whose, periods.numbers, strict=True)]
        outcome = outcome and outcome.take(firsts)
    if pairs:
        limits.enforce_tasks(len(names), "Or make a survey (`mtsim survey`), which takes any number.")
    feature_names, advice = choose_features(table, asked, owner)
    limits.enforce("max_features", len(feature_names), f"There are {len(feature_names):,} features")
    limits.enforce_memory(len(table) * (len(names) if wide else 1), len(names) if pairs else 0, len(feature_names))

    # A model that was fitted on dates as text knows them only as categories.
    texts = table.select_dtypes("datetime") if for_given_models else ()
    plain, respelt = with_one_spelling(as_held(table, texts, blanks=True), [*feature_names, *columns.targets])
    features, values = encode_features(plain, feature_names, limits)
    target, ys = encode_targets(plain, columns.targets)
    if not for_given_models:
        refuse_nothing_to_learn(table, columns, features, values, ys, usable)
    checks = [*advice, *checks, *respelt, *about_outcome]
    checks += () if for_given_models else misleading_features(table, features, owner)
    checks += () if wide else withheld_columns(table, asked, owner, feature_names)
    window = window_words(columns.within, lambda name: types.is_datetime64_any_dtype(table[name]))
    if not wide and (beyond := outside_window(window, table_names, whole, inside, target, ys)):
        checks.append(replace(beyond, level="note"))
    numeric_targets = [] if target.classes else list(zip(map(Feature, columns.targets), ys, strict=True))
    encoded = [*zip(features, values.T, strict=True), *numeric_targets]
    owner_of_usable = np.where(usable, owner, -1)
    checks += outlying_values(encoded, owner_of_usable, None if wide else names)

    tasks, dropped = make_tasks(table, columns, names, owner_of_usable, values, ys, for_given_models, time)
    if periods:
        by_date = any(types.is_datetime64_any_dtype(table[name]) for name in columns.periods)
        periods, note = find_clocks(periods, columns.periods, features, values, owner, times, by_date=by_date)
        tasks = periods.restarted(tasks, periods.shifts(features, values, owner))
        checks.append(note)
    checks += dropped

    sizes = np.array([len(task.values) for task in tasks])
    fewest = fewest_rows(sizes.tolist(), features)
    kept = np.flatnonzero(sizes >= fewest).tolist()
    if len(kept) < 2:
        raise MtsimError(_too_short(sizes, fewest, checks))
    if len(kept) < len(tasks):
        everyone = {} if wide else task_attributes(table, columns, owner, range(len(tasks)))
        checks += [_set_aside(names, sizes, fewest), selection_check(tasks, everyone, target, sizes >= fewest)]
    attributes = {} if wide else task_attributes(table, columns, owner, kept)
    if periods and any(columns.periods.values()):
        attributes = {
            unused_name("period", attributes): tuple(periods.labels[periods.numbers[t]] for t in kept)
        } | attributes
    used = [*feature_names, *columns.targets, time, *columns.within, *columns.periods, *attributes]
    checks += codes_in_use(table, used, {target.name: target.classes})
    metadata = TableMetadata.on(table)
    dates = tuple(name for name in (*columns.within, *columns.periods) if types.is_datetime64_any_dtype(table[name]))
    reading = ReadOptions(**metadata.options)
    schema = Schema(
        features,
        target,
        columns,
        table_names,
        reading=reading,
        dates=dates,
        visit_times=metadata.visit_times,
        time=time,
    )
    outcome, periods = outcome and outcome.take(kept), periods and periods.take(kept)
    return Cohort(schema, tuple(tasks[code] for code in kept), attributes, tuple(checks), outcome, periods, dated)


def make_tasks(
    table: pd.DataFrame,
    columns: Columns,
    names: Sequence[str],
    owner: Ints,
    values: Floats,
    ys: Sequence[Floats],
    for_given_models: bool,
    time: str | None,
) -> tuple[list[Task], list[Check]]:
    """`owner` is -1 for a row to leave out. With no task column, each of `ys` is a task over all other rows."""
    wide, visits, ordered = columns.task is None, None, False
    if (block := columns.block) is not None:
        visits, ordered = block_values(table[block], owner)
    clock = VisitColumn.of(table[time]) if time in table else None
    times = clock.values if clock and clock.ordered else None
    order = np.flatnonzero(owner >= 0)
    order = order[np.argsort(owner[order], kind="stable")]
    ends = np.searchsorted(owner[order], np.arange(len(names) + 1))
    spans = [slice(None)] * len(names) if wide else list(map(slice, ends[:-1], ends[1:]))
    by_task = under_every_name(as_held(table).take(order), columns.same) if for_given_models else None
    tasks, without_target = [], 0
    for code, (name, span) in enumerate(zip(names, spans, strict=True)):
        rows, y = order[span], ys[code if wide else 0] if ys else None
        if y is not None and not for_given_models:
            without_target += int(np.isnan(y[rows]).sum())
            rows = rows[~np.isnan(y[rows])]
        blocks = None if visits is None else assign_blocks(visits[rows], ordered)
        frame = None if by_task is None else by_task.iloc[span]
        when = np.arange(len(rows), dtype=float) if times is None else times[rows]
        target = None if y is None else y[rows]
        tasks.append(Task(name, values[rows], target, blocks, frame, times=when, has_time=times is not None))
    tasks, carried = without_carried_forward(tasks, keep_rows=for_given_models)
    tasks, copies = with_copies_in_blocks(tasks)
    return tasks, [*_dropped(without_target, "no target"), *carried, *copies]


def lone_task(table: pd.DataFrame, feature: str) -> Cohort:
    """A whole table as one task with one feature. A model is given all the table's columns."""
    table = table.rename(columns=str)
    table = as_held(table, table.select_dtypes("datetime"), blanks=True)
    require_columns(table, "feature", [feature])
    if table.empty:
        raise MtsimError("The table has no rows.")
    limits = Limits.read()
    # Levels are ordered by the other columns, as in a study.
    others = [
        name
        for name in table
        if name != feature and (types.is_numeric_dtype(table[name]) or table[name].nunique() <= limits.max_levels)
    ]
    categorical = encode_feature(table[feature], limits)[0].categorical
    features, values = encode_features(table, [feature, *others] if categorical else [feature], limits)
    schema = Schema(features[:1], Target("prediction"), Columns(model_columns=tuple(table.columns)), ("",))
    return Cohort(schema, (Task("", values[:, :1], frame=as_held(table)),), {}, ())


def _owners(table: pd.DataFrame, columns: Columns) -> tuple[tuple[str, ...], Ints]:
    if (task := columns.task) is None:
        return columns.targets, np.zeros(len(table), np.intp)
    column = as_held(table, [task])[task]
    if column.name in TableMetadata.on(column).respelt:
        raise MtsimError(
            f"Column '{column.name}' was read as values, which changes ids such as 007, 1.10 or NA. "
            "Name it as the task column when the table is read."
        )
    names, owner = labelled(column)
    if len(names) < 2:
        raise MtsimError(
            f"Column '{column.name}' holds only {counted(len(names), 'task')}, and a comparison needs two. "
            "Is it the right task column?"
        )
    if len(names) > MOST_TASKS_FOR_A_ROW * len(column):
        raise MtsimError(
            f"Column '{column.name}' has {len(names):,} different values in {len(column):,} rows, so nearly every row "
            "would be its own task. Is it the right task column? If each visit has columns of its own, set the layout "
            "to wide."
        )
    return names, owner


def rows_within(table: pd.DataFrame, columns: Columns, limits: Limits) -> Bools:
    inside = np.ones(len(table), bool)
    for name, (low, high) in columns.within.items():
        feature, values = encode_feature(table[name], limits)
        if feature.categorical:
            raise MtsimError(f"'{name}' holds categories, so it has no range to stay within.")
        inside &= (values >= low) & (values <= high)
    return inside


def _found_visits(name: str | None) -> list[Check]:
    message = f"Several rows come from one visit, as '{name}' shows. They count as that one visit."
    remedy = "If they are different people, add the column that tells them apart to the task."
    return [check_catalogue.REPEATED_VISITS(message, remedy=remedy)] if name else []


def _dropped(count: int, why: str) -> list[Check]:
    message = f"Dropped {counted(count, 'row')} with {why}."
    return [check_catalogue.ROWS_DROPPED(message)] if count else []


def _too_short(sizes: Ints, fewest: int, checks: Sequence[Check]) -> str:
    dropped = [check.message for check in checks if check.code == "rows_dropped"]
    if np.count_nonzero(sizes) < 2:
        cause, remedy = "Fewer than two tasks have usable rows", "Check the task and target columns."
    else:
        cause = (
            f"The records are too short for a model of each task's own: fewer than two tasks have {fewest} usable "
            f"rows, and the median task has {np.median(sizes[sizes > 0]):g}"
        )
        remedy = check_catalogue.TASK_SET_ASIDE.remedy
    return " ".join([f"{cause}, so there is nothing to compare.", *dropped, remedy])


def _set_aside(names: Sequence[str], sizes: Ints, fewest: int) -> Check:
    small = tuple(names[code] for code in np.flatnonzero(sizes < fewest).tolist())
    cause = f"fewer than {fewest} usable rows" if fewest > 1 else "no usable row"
    remedy = (
        check_catalogue.TASK_SET_ASIDE.remedy
        if sizes[sizes < fewest].any()
        else "Add rows for them, or accept their absence."
    )
    return check_catalogue.TASK_SET_ASIDE(
        f"Set aside for having {cause}: {listing(small, 50)}.", remedy=remedy, tasks=small
    )
