"""Levels that differ only in capitals, such as Yes and yes."""

import re
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd
from pandas.api import types

from mtsim_core import check_catalogue
from mtsim_core._utils.wording import listing
from mtsim_core.check import Check

MOST_SPELLINGS = 1000
GENOTYPE = r"(?:([a-z])/?\1)+"
"""In AA, Aa and aa, the capitals are the meaning."""


def with_one_spelling(table: pd.DataFrame, names: Iterable[str]) -> tuple[pd.DataFrame, list[Check]]:
    """Each level is spelt as it most often is."""
    table, checks = table.copy(deep=False), []
    for name in names:
        if not types.is_string_dtype(table[name].dtype) or len(counts := table[name].value_counts()) > MOST_SPELLINGS:
            continue
        alike = defaultdict(list)
        for cell in counts.index:
            if isinstance(cell, str):
                alike[cell.strip().casefold()].append(cell)
        groups = [
            group
            for plain, group in alike.items()
            if len(set(map(str.strip, group))) > 1 and len(alike) > 1 and not re.fullmatch(GENOTYPE, plain)
        ]
        if groups:
            table[name] = table[name].replace({cell: group[0] for group in groups for cell in group[1:]})
            each = (f"{listing(group[1:])} as '{group[0]}'" for group in groups)
            checks.append(check_catalogue.SPELLINGS_MERGED(f"In '{name}', mtsim counts {listing(each, quote=False)}."))
    return table, checks
