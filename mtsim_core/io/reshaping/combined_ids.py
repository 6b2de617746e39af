"""Tasks that several columns name together, as where ids start again in each centre."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import label, listing
from mtsim_core.errors import MtsimError
from mtsim_core.io.cells import without_blanks
from mtsim_core.io.column_names import (
    names_groups,
    names_patients,
    names_times,
    names_traits,
    require_columns,
    split_words,
    task_parts,
)
from mtsim_core.io.metadata import TableMetadata
from mtsim_core.io.reshaping.concatenation import number_rows

TREATMENT_WORDS = {"treatment", "treat", "trt", "trtp", "trta", "drug"}
MOST_SLIPS = 0.1
"""The share of patients whose sex or date of birth may differ between rows through slips alone"""
CELLS_SAMPLED, FEWEST_SAMPLED = 200_000, 40


@dataclass(frozen=True)
class Restart:
    """A column in each of whose values the ids seem to start again."""

    column: str
    sure: bool
    """Whether nothing suggests that the same people were seen under several of its values"""
    traits: tuple[str, ...]
    """Columns such as sex, which differ within an id too"""


def with_combined_id(table: pd.DataFrame, task: str) -> pd.DataFrame:
    """A first column named `task`, with ids such as 2/14. It is blank where any part is."""
    parts = task_parts(task, table)
    if len(parts) < 2 or not set(parts) & set(table):
        return table
    require_columns(table, "task", parts)
    number = number_rows(table, parts)
    distinct = table[parts].groupby(number).first()
    ids = pd.Series(["/".join(map(label, row)) for row in distinct.astype(object).to_numpy()], dtype="str")
    ids = ids.mask(distinct.isna().any(axis=1))
    if (twice := ids.dropna().duplicated()).any():
        raise MtsimError(f"Together, {listing(parts)} give two tasks the id '{ids[twice.idxmax()]}'. Rename one.")
    combined = pd.concat([ids.take(number).set_axis(table.index).rename(task), table], axis=1)
    combined.attrs = table.attrs
    return combined


def find_site(table: pd.DataFrame, task: str) -> str | None:
    """The column, such as a site or an arm, in which the ids surely start again."""
    found = find_restart(table, task)
    return found.column if found and found.sure else None


def find_restart(table: pd.DataFrame, task: str) -> Restart | None:
    """A column that should be constant for a patient, and that divides many of the ids."""
    parts = task_parts(task, table)
    if task not in table or not any(map(names_patients, parts)):
        return None
    rows, varying = _some_patients(table, task), TableMetadata.on(table).options.get("varying", ())
    if rows.empty:
        return None
    ids = pd.factorize(rows[task])[0]
    codes = {name: _codes(rows[name]) for name in rows if name not in (task, *parts)}
    changing = {name: _changing(ids, each) for name, each in codes.items()}
    clocks = [
        _clock(rows[name], codes[name])
        for name in codes
        if changing[name] and names_times(name) and not names_traits(name)
    ]
    traits = [
        name
        for name in codes
        if name not in varying and names_traits(name) and changing[name] >= max(2, MOST_SLIPS * (ids.max() + 1))
    ]
    # An age or a sex that holds for all of an id's rows speaks for one person.
    one_person = not traits and any(
        not changing[name] and each.max() > 0 and np.mean(each >= 0) > 0.9 for name, each in codes.items()
    )
    candidates = [
        name
        for name, levels in codes.items()
        if name not in varying and changing[name] > 1 and not names_times(name) and _divides_ids(ids, levels)
    ]
    found = []
    for name in candidates:
        levels, grouping = codes[name], names_groups(name) or name == table.attrs.get("task")
        if one_person and not grouping:
            continue
        persons = np.where(levels < 0, -1, pd.factorize(ids * (levels.max() + 1) + levels)[0])
        at_once = bool(clocks) and all(_overlap(ids, persons, clock) for clock in clocks)
        if traits:
            suspect = sure = (name in traits or _in_runs(persons) or grouping) and not any(
                _changing(persons, codes[trait]) > MOST_SLIPS * changing[trait] for trait in traits
            )
        elif grouping:
            alternates = _in_runs(ids) and not _in_runs(persons)  # as the site of an injection does
            suspect = at_once or (names_groups(name) and not (one_person or alternates))
            sure = at_once and not one_person
        else:  # a feature that changes in time does not give each of its values a record of its own
            repeats = any(_share_visits(ids, persons, clock) for clock in clocks)
            treatment = bool(TREATMENT_WORDS & set(split_words(name)))
            suspect = at_once and (treatment or not repeats) and _in_runs(persons)
            if suspect and _in_runs(ids):  # the rows may merely be sorted by patient and then by this column
                suspect = any(_start_together(ids, persons, clock) for clock in clocks)
            suspect, sure = suspect and any(_rises(persons, clock) for clock in clocks), False
        if suspect:
            found.append(((name in traits, not grouping, -changing[name]), Restart(name, sure, tuple(traits))))
    if not found and traits:
        return Restart(traits[0], False, tuple(traits))
    return min(found, key=lambda each: each[0])[1] if found else None


def _some_patients(table: pd.DataFrame, task: str) -> pd.DataFrame:
    """All the rows of evenly spaced ids."""
    ids, distinct = pd.factorize(table[task])
    step = max(1, min(table.size // CELLS_SAMPLED, len(distinct) // FEWEST_SAMPLED))
    return table[(ids >= 0) & (ids % step == 0)]


def _codes(column: pd.Series) -> Ints:
    """Alike for 'North' and 'north ', and -1 for a blank."""
    if types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column):
        return pd.factorize(column)[0]
    codes, distinct = pd.factorize(column.astype("str"))
    plain = pd.Series(distinct).str.casefold().str.replace(r"\s", "", regex=True)
    return np.append(pd.factorize(without_blanks(plain))[0], -1)[codes]


def _clock(column: pd.Series, codes: Ints) -> Floats:
    """Labels count in the order in which they first appear."""
    if types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column):
        return column.rank(method="dense").to_numpy(float, na_value=np.nan)
    return np.where(codes < 0, np.nan, codes)


def _changing(owners: Ints, codes: Ints) -> int:
    """How many owners have more than one value."""
    known = (codes >= 0) & (owners >= 0)
    owners, codes = owners[known], codes[known]
    example = np.zeros(owners.max(initial=0) + 1, np.intp)
    example[owners] = codes
    return len(np.unique(owners[codes != example[owners]]))


def _divides_ids(ids: Ints, levels: Ints) -> bool:
    """Whether most records outside the largest group reuse an id. A slip in one cell makes no record."""
    if levels.max() >= len(levels) / 4:
        return False
    sizes = pd.DataFrame({"id": ids, "level": levels})[levels >= 0].value_counts()
    records = sizes[sizes > 1].index.to_frame()
    if records.empty or sizes[sizes > 1].sum() < sizes.sum() / 2:
        return False
    reused, outside = records["id"].duplicated().sum(), len(records) - records["level"].value_counts().max()
    return bool(reused > 1 and reused >= outside / 2)


def _overlap(ids: Ints, persons: Ints, clock: Floats) -> bool:
    """Whether an id's records mostly run at the same time, which a move or a crossover cannot give."""
    rows = pd.DataFrame({"id": ids, "time": clock})[persons >= 0].groupby(persons[persons >= 0])
    spans = rows.agg(id=("id", "first"), start=("time", "min"), end=("time", "max")).dropna()
    spans = spans.sort_values(["id", "start"])
    gaps = (spans["start"] - spans.groupby("id")["end"].shift()).dropna()
    return bool((gaps < 0).mean() > 0.5)


def _share_visits(ids: Ints, persons: Ints, clock: Floats) -> bool:
    """As the records of two eyes or two raters do."""
    visits = pd.DataFrame({"id": ids, "person": persons, "time": clock}).dropna().drop_duplicates()
    return bool(visits.duplicated(["id", "time"], keep=False).mean() > 0.8)


def _start_together(ids: Ints, persons: Ints, clock: Floats) -> bool:
    """Two people each have a first visit, so an id's two earliest rows are seldom of one record."""
    rows = pd.DataFrame({"id": ids, "person": persons, "time": clock})[persons >= 0].dropna().sort_values("time")
    shared = rows[rows.groupby("id")["person"].transform("nunique") > 1]
    return bool((shared.groupby("id").head(2).groupby("id")["person"].nunique() > 1).mean() > 0.75)


def _in_runs(persons: Ints) -> bool:
    known = persons[persons >= 0]
    return bool(np.count_nonzero(np.diff(known)) < 1.1 * len(np.unique(known)))


def _rises(persons: Ints, clock: Floats) -> bool:
    return bool((pd.Series(clock).groupby(persons).diff().dropna() >= 0).mean() > 0.95)
