"""Signs that a table means something other than what it is taken for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Bools, Floats, Ints
from mtsim_core._utils.wording import counted, listing
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.tasks import Feature
from mtsim_core.errors import AmbiguousInputError, Choice, MtsimError
from mtsim_core.io.column_names import task_parts
from mtsim_core.io.reshaping.combined_ids import find_restart
from mtsim_core.io.reshaping.visit_time import starts_differ
from mtsim_core.io.reshaping.wide import find_one_hot
from mtsim_core.measure.metric import fences
from mtsim_core.options import Columns

FEWEST_ROWS, MOST_SHARE, ROWS_FOR_FENCES = 40, 0.01, 20_000
GAP = 3
"""As a multiple of the range of the values inside the fences."""
GAP_OF_LOGS = 1.5
"""As a multiple of that from the median to the 95th percentile, which makes it 2.5 SDs of log-normal values."""


def similar_ids(names: Sequence[str]) -> Iterator[Check]:
    alike = defaultdict(list)
    for name in names:
        alike[name.casefold().lstrip("0")].append(name)
    if groups := [group for group in alike.values() if len(group) > 1]:
        yield check_catalogue.SIMILAR_IDS(
            "Some ids differ only in capitals or leading zeros, which a spreadsheet may have changed: "
            f"{'; '.join(map(listing, groups[:10]))}{'; and more' * (len(groups) > 10)}.",
            tasks=tuple(name for group in groups for name in group),
        )


def repeated_visits(table: pd.DataFrame, columns: Columns) -> None:
    """Stops where different people seem to share an id."""
    if columns.task is None:
        return
    targets = [name for name in columns.targets if name in table]
    if table.attrs.get("task") not in (None, columns.task) and targets:  # a file without the target holds no patients
        table = table.dropna(subset=targets, how="all")
    if found := find_restart(table.drop(columns=[name for name in targets if name != columns.task]), columns.task):
        name, changing = found.column, list(dict.fromkeys([found.column, *found.traits]))
        raise AmbiguousInputError(
            f"Rows with the same '{columns.task}' differ in {listing(changing)}. The ids seem to start again in each "
            f"'{name}', so that different people would count as one.",
            Choice("They are different people", {"task": [name, *task_parts(columns.task)]}),
            Choice("Each id is one person", {"varying": changing}),
        )


def refuse_nothing_to_learn(
    table: pd.DataFrame,
    columns: Columns,
    features: Sequence[Feature],
    values: Floats,
    ys: Sequence[Floats],
    rows: Bools,
) -> None:
    """For models that mtsim fits: among the `rows`, the target must vary, and be known where the features are."""
    known = [rows & ~np.isnan(y) for y in ys]
    measured = np.logical_or.reduce(known)
    if not measured.any():
        return
    targets, filled = listing(columns.targets), ~np.isnan(values)
    beside, elsewhere = filled[measured].any(axis=0), filled[rows & ~measured].sum(axis=0)
    source = table.attrs.get("task")
    stacked = source in table and source != columns.task and table[source][measured].nunique() < table[source].nunique()
    # A column such as the reason for a missed visit is rightly never beside the target, but it is seldom filled.
    lost = ~beside & (elsewhere > (0 if stacked else measured.sum() / 2))
    if lost.any() or not beside.any():
        apart = [features[place].name for place in np.flatnonzero(lost if lost.any() else ~beside).tolist()]
        remedy = (
            "The files were put one below the other. Join them on the columns of the patient and the visit."
            if stacked
            else "Put what belongs to one visit in one row; in a join, check that the files give it the same time."
        )
        cause = f"No row has a value of {targets} together with one of {listing(apart)}. {remedy}"
        if not beside.any():
            raise MtsimError(cause)
        raise AmbiguousInputError(cause, Choice(f"Do without {listing(apart)}", {"exclude": apart}))
    if all(np.ptp(y[inside]) == 0 for y, inside in zip(ys, known, strict=True) if inside.any()):
        raise MtsimError(
            f"The target {targets} is constant: it has the same value in all {counted(int(measured.sum()), 'row')} "
            "that would be used, so there is nothing to explain. Choose another target."
        )


def misleading_features(table: pd.DataFrame, features: Sequence[Feature], owner: Ints) -> Iterator[Check]:
    """For models that mtsim fits. Those of the user need their columns as they are."""
    for feature in features:
        if feature.kind == "date" and starts_differ(table[feature.name], owner):
            yield check_catalogue.CALENDAR_DATES(
                f"'{feature.name}' is a calendar date, and records begin at different dates, so they overlap little.",
                remedy=f"Count time from each one's first visit instead (--time {feature.name}).",
                features=(feature.name,),
            )
    for stem, names in find_one_hot(table[[feature.name for feature in features]]).items():
        yield check_catalogue.ONE_HOT_COLUMNS(
            f"Exactly one of {listing(names)} is set in each row, so a curve that moves one alone is of no real row.",
            remedy=f"Make them one feature, under Layout (--one-hot {stem}).",
            features=tuple(names),
        )


def find_outlying(values: Floats, owner: Ints) -> tuple[Ints, float, float]:
    """The places of the outlying values, and the range that nearly all others lie in."""
    sample = np.sort(values[:: 1 + len(values) // ROWS_FOR_FENCES])
    if len(sample := sample[~np.isnan(sample)]) < FEWEST_ROWS:
        return np.empty(0, np.intp), -np.inf, np.inf
    lower, upper = fences(sample)
    low, high = sample[[sample.searchsorted(lower), sample.searchsorted(upper, "right") - 1]]
    outlying = np.flatnonzero(np.abs(values - (low + high) / 2) > (GAP + 0.5) * (high - low))
    if len(outlying) and len(positive := sample[sample > 0]) >= FEWEST_ROWS:
        # A viral load may truly be many times nearly all others, but then its patient has high ones beside it.
        median, top = np.quantile(positive, [0.5, 0.95])
        own = pd.Series(values, owner)[np.isin(owner, owner[outlying])].sort_values(ascending=False)
        second = own.groupby(level=0).nth(1).reindex(owner[outlying]).to_numpy()
        most = np.minimum(second, high) * (top / median) ** GAP_OF_LOGS
        outlying = outlying[~((values[outlying] > high) & (values[outlying] <= most))]
    return outlying if len(outlying) <= max(MOST_SHARE * len(values), 2) else outlying[:0], low, high


def outlying_values(
    columns: Sequence[tuple[Feature, Floats]], owner: Ints, names: Sequence[str] | None
) -> Iterator[Check]:
    """Each column holds the table's rows in order, and those whose `owner` is -1 do not count."""
    rows = np.flatnonzero(owner >= 0)
    for feature, column in columns:
        places, low, high = find_outlying(column[rows], owner[rows])
        if len(outlying := rows[places]) and not feature.categorical:
            more = f", and so on in {counted(len(outlying) - 1, 'more row')}" if len(outlying) > 1 else ""
            message = (
                f"'{feature.name}' is {feature.reading(column[outlying[0]])} in data row {outlying[0] + 1:,}{more}, "
                f"while nearly all values lie from {feature.reading(low)} to {feature.reading(high)}."
            )
            tasks = tuple(names[code] for code in np.unique(owner[outlying])) if names else ()
            yield check_catalogue.WILD_VALUE(message, tasks=tasks, features=(feature.name,))
