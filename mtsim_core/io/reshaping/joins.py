"""Several files about the same patients, joined on the patient and the visit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import pandas as pd
from pandas.api import types

from mtsim_core import check_catalogue
from mtsim_core._utils.wording import counted, label, listing
from mtsim_core.errors import MtsimError
from mtsim_core.io.column_names import names_times, names_visits, patient_column, unused_name
from mtsim_core.io.files import Budget, split_name
from mtsim_core.io.remarks import Remarks
from mtsim_core.io.reshaping.concatenation import reconcile_types
from mtsim_core.io.reshaping.keys import describe_row

Tables = Mapping[str, pd.DataFrame]
"""By file name"""


def find_patient_key(tables: Tables, ids: Sequence[str]) -> list[str]:
    """Empty unless the files tell different things about the same patients."""
    holders = Counter(name for table in tables.values() for name in table)
    common = [name for name, count in holders.items() if count == len(tables)]
    key = list(ids) or list(filter(None, [patient_column(common)]))
    if len(tables) < 2 or not key or not set(key) <= set(common):
        return []
    if not all(any(holders[name] == 1 for name in table) for table in tables.values()):
        return []
    patients = [set(map(label, table[key[-1]].dropna().unique())) for table in tables.values()]
    shared = all(len(one & other) > min(len(one), len(other)) / 2 for one, other in combinations(patients, 2))
    # An id that never repeats may only number the rows of each file.
    return key if shared and (ids or any(table.duplicated(key).any() for table in tables.values())) else []


def find_visit_key(tables: Tables, key: Sequence[str]) -> list[str]:
    """A column of times that the files with several rows for a patient share: best, one that tells those apart."""
    longer = [table for table in tables.values() if table.duplicated(key).any()]
    if len(longer) < 2:
        return []
    shared = [name for name in longer[0] if name not in key and all(name in table for table in longer)]
    times = [name for name in shared if names_times(name) or types.is_datetime64_any_dtype(longer[0][name])]
    if len(times) > 1:
        times.sort(key=lambda name: (any(t.duplicated([*key, name]).any() for t in longer), not names_visits(name)))
    return times[:1]


def join_tables(tables: Tables, keys: Sequence[str], ids: Sequence[str], remarks: Remarks) -> pd.DataFrame:
    """Every visit of any file gets a row. A file with fewer of the `keys` holds for all the rows that match it."""
    if absent := [key for key in keys if sum(key in table for table in tables.values()) < 2]:
        raise MtsimError(f"The files cannot be joined on {listing(absent)}: fewer than two of them have that column.")
    if lacking := [name for name, table in tables.items() if keys[0] not in table]:
        raise MtsimError(f"{listing(lacking)} cannot be joined, for lack of the column '{keys[0]}'.")
    tables = {name: table.copy(deep=False) for name, table in tables.items()}
    own = {name: [key for key in keys if key in table] for name, table in tables.items()}
    unmatched = {name: int(table[own[name]].isna().any(axis=1).sum()) for name, table in tables.items()}
    tables = {name: table.dropna(subset=own[name]) if unmatched[name] else table for name, table in tables.items()}
    if empty := [name for name, table in tables.items() if table.empty]:
        raise MtsimError(f"No row of {listing(empty)} has a value in each of {listing(own[empty[0]])}.")
    for key in keys:
        reconcile_types(key, [table for table in tables.values() if key in table])
    first, *others = sorted(tables, key=lambda name: (-len(own[name]), -len(tables[name])))
    Budget().hold("the joined table", 16 * len(tables[first]) * sum(table.shape[1] for table in tables.values()))

    joined, patient = tables[first], [key for key in keys if key == keys[0] or key in ids]
    for name in others:
        table, on = tables[name], own[name]
        if not set(on) <= set(own[first]):
            raise MtsimError(f"'{name}' and '{first}' name their visits by different columns. Give both the same one.")
        by_visit = on == own[first] and on != patient
        _refuse_repeats(table, on, name)
        if by_visit:
            _refuse_repeats(joined, on, first)
        found = joined[on].merge(table[on].assign(**{(row := unused_name("row", on)): range(len(table))}), "left")[row]
        alone = ~pd.RangeIndex(len(table)).isin(found.dropna())
        unmatched[name] += int(alone.sum())
        if missed := int(found.isna().sum()):
            remarks.note(check_catalogue.UNMATCHED_ROWS, f"'{name}' has nothing for {counted(missed, 'joined row')}.")
        table = table.reset_index(drop=True)
        matched = table.drop(columns=on).reindex(found.fillna(-1).astype(int))
        joined, renamed = _side_by_side(joined, matched, name, remarks)
        if by_visit and alone.any():
            joined = pd.concat([joined, table[alone].rename(columns=renamed)], ignore_index=True)
    for name, count in unmatched.items():
        if count:
            verb = "matches" if count == 1 else "match"
            remarks.note(check_catalogue.UNMATCHED_ROWS, f"{counted(count, 'row')} of '{name}' {verb} no other file.")
    joined.attrs = {**tables[first].attrs, "task": keys[0]}
    remarks.note(
        check_catalogue.RESHAPED,
        f"{listing(tables)} were joined on {listing(keys)}, which gave {counted(len(joined), 'row')}.",
    )
    return joined


def _refuse_repeats(table: pd.DataFrame, keys: Sequence[str], name: str) -> None:
    twice = table.duplicated(keys)
    if twice.any():
        raise MtsimError(
            f"'{name}' has more than one row with {describe_row(table, keys, int(twice.argmax()))} "
            f"({counted(int(twice.sum()), 'such row')} in all), so a join would multiply the other files' rows. "
            "Keep one row of each, or join on the visit too."
        )


def _side_by_side(
    left: pd.DataFrame, right: pd.DataFrame, file: str, remarks: Remarks
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A column that both have is kept once if they agree, and else also under the second file's name."""
    left, right, renamed = left.reset_index(drop=True), right.reset_index(drop=True), {}
    for name in left.columns.intersection(right.columns):
        both = left[name].notna() & right[name].notna()
        if (left[name][both].astype(object) == right[name][both].astype(object)).all():
            left[name] = left[name].combine_first(right.pop(name))
        else:
            renamed[name] = unused_name(f"{name} ({split_name(file)[0]})", [*left, *right])
            remarks.copy_places(name, renamed[name])
    return pd.concat([left, right.rename(columns=renamed)], axis=1), renamed
