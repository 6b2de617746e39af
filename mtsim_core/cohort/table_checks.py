"""Signs that a table means something other than what it is taken for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import counted, listing
from mtsim_core.check import Check
from mtsim_core.cohort.tasks import Feature
from mtsim_core.columns import Columns
from mtsim_core.io.column_names import names_visits, patient_column
from mtsim_core.io.reshaping.combined_ids import find_site
from mtsim_core.io.reshaping.keys import describe_row
from mtsim_core.io.reshaping.one_hot import find_one_hot
from mtsim_core.io.reshaping.visit_time import starts_differ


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


def repeated_visits(table: pd.DataFrame, columns: Columns) -> Iterator[Check]:
    if columns.task is None or not patient_column([columns.task]):
        return
    if site := find_site(table, columns.task):
        yield check_catalogue.REPEATED_VISITS(
            f"Visits repeat within '{columns.task}', but not within one '{site}': the ids seem to start again in each.",
            remedy=f"Name both columns as the task (--task {site},{columns.task}), or different people count as one.",
        )
        return
    for name in () if columns.block else filter(names_visits, table.columns.drop(columns.task)):
        twice = table.duplicated([columns.task, name]) & table[name].notna()
        if twice.any():
            yield check_catalogue.REPEATED_VISITS(
                f"{counted(int(twice.sum()), 'row')} in all come from a visit that an earlier row has too, first with "
                f"{describe_row(table, [columns.task, name], int(twice.argmax()))}.",
                remedy=f"If they are repeated readings, name '{name}' as the visit column (--block). If they are "
                "different people, add the column that tells them apart to the task.",
            )
            return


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
