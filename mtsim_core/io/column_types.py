"""A grid's text to numbers, booleans and words."""

from collections import Counter
from functools import cache, partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mtsim_core.io.cells import BLANKS, NO_NUMBER
from mtsim_core.io.coded_values import read_censored
from mtsim_core.io.column_names import names_ids
from mtsim_core.io.dates import ANY_DATE
from mtsim_core.io.grid import Grid, release_memory
from mtsim_core.io.numbers import SAMPLE, as_numbers, count, decimal_shown, first, matching
from mtsim_core.io.options import ReadOptions
from mtsim_core.io.remarks import Remarks, cell_key

MOST_IDS = 10_000
PLAIN_NUMBER = r"^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,6})\.(0|\d{0,7}[1-9]))?$"


def infer_types(grid: Grid, task: str | None, reading: ReadOptions, remarks: Remarks) -> pd.DataFrame:
    """Empties the grid as it goes, to hold one copy of the data. Ids and dates stay text, until all files are in."""
    heads = [pa.concat_arrays(text[:SAMPLE].chunks) for text in grid.columns.values()]

    @cache
    def of_the_file() -> str | None:
        shown = Counter(filter(None, map(decimal_shown, heads)))
        return next(iter(shown)) if len(shown) == 1 else None

    columns = {}
    for title in list(grid.columns):
        written = _unquoted(grid.columns.pop(title))
        if title == task or names_ids(title):
            values = _blanked(written, ("",))
        else:
            written = _blanked(written, reading.missing) if reading.missing else written
            parse = partial(as_numbers, grid=grid, title=title, decimal=reading.decimal, of_the_file=of_the_file)
            text = _blanked(written, BLANKS + NO_NUMBER)
            values = read_censored(text, reading.censored, parse) if reading.censored else parse(text)
            del text
            if pa.types.is_string(values.type):
                values = _words(values, written)
            if title not in remarks.respelt and _is_respelt(written, values):
                remarks.respelt.append(title)
        for position in _possible_strays(values):
            remarks.places.setdefault(cell_key(title, values[position].as_py()), grid.place(position))
        columns[title] = values.to_pandas()
        del written, values
        release_memory(len(grid.rows))
    return pd.DataFrame(columns, copy=False)


def _unquoted(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Quotation marks that follow padding are not seen as such by the parser."""
    if not count(pc.starts_with(text[:SAMPLE], '"')):
        return text
    return pc.replace_substring_regex(text, r'^"([^"]*)"$', r"\1")


def _blanked(text: pa.ChunkedArray, marks: tuple[str, ...]) -> pa.ChunkedArray:
    short = text.filter(pc.less_equal(pc.binary_length(text), max(len(mark.encode()) for mark in marks)))
    if not count(pc.is_in(short, pa.array(marks))):
        return text
    return pc.if_else(pc.is_in(text, pa.array(marks)), None, text)


def _words(text: pa.ChunkedArray, written: pa.ChunkedArray) -> pa.ChunkedArray:
    distinct = pc.unique(text).drop_null()
    if pc.all(pc.is_in(pc.utf8_lower(distinct), pa.array(["true", "false"]))).as_py():
        return pc.equal(pc.utf8_lower(text), "true")
    if pc.all(matching(distinct, f"^{ANY_DATE}$")).as_py():
        return text
    return pc.coalesce(text, _blanked(written, BLANKS))


def _is_respelt(written: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    """Whether, as a task column, it would name a task otherwise than the file does."""
    if values.null_count and values.null_count > count(pc.equal(written, "")):
        return True
    if not pa.types.is_integer(values.type) and not pa.types.is_floating(values.type):
        return False
    if len(pc.unique(written[: 2 * MOST_IDS])) > MOST_IDS:  # measurements, which are not worth going through
        return True
    distinct = pc.unique(written)
    merged = len(pc.unique(values)) < len(distinct)
    return merged or not pc.all(matching(distinct, PLAIN_NUMBER)).as_py()


def _possible_strays(values: pa.ChunkedArray) -> list[int]:
    """The first infinity, or the first cells that are no number and no date."""
    if pa.types.is_floating(values.type):
        return [position] if (position := first(pc.is_inf(values))) >= 0 else []
    if not pa.types.is_string(values.type):
        return []
    distinct, positions = _blanked(pc.unique(values), NO_NUMBER), []
    for pattern in (r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", ANY_DATE):
        fits = matching(distinct, f"^(?:{pattern})$")
        if (stray := first(pc.invert(fits))) >= 0:
            positions.append(pc.index(values, distinct[stray]).as_py())
    return positions
