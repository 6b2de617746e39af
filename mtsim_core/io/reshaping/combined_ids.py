"""Tasks that several columns name together, as where ids start again in each centre."""

import pandas as pd

from mtsim_core._utils.wording import label, listing
from mtsim_core.errors import MtsimError
from mtsim_core.io.column_names import names_sites, names_times, require_columns, task_parts
from mtsim_core.io.reshaping.keys import number_rows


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
    """A column of sites in which the ids start again: visits repeat within an id, and not within its site."""
    sites = [name for name in table if names_sites(name) and name != task]
    times = [name for name in table if names_times(name) and name != task] if sites else []
    repeated = [name for name in times if table.duplicated([task, name]).any()]
    return next((site for site in sites for time in repeated if not table.duplicated([site, task, time]).any()), None)
