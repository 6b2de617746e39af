"""Step 1, folded away: how the files are to be read, where they leave that open."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import dash_bootstrap_components as dbc
from dash import html

from mtsim_app.views.setup.controls import field_id, labelled, optional_select, selected
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import Setup
from mtsim_core.io.options import ReadOptions

ENCODINGS = {
    "": "UTF-8",
    "cp1252": "Western European (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1257": "Baltic (cp1257)",
    "cp1251": "Cyrillic (cp1251)",
    "cp1253": "Greek (cp1253)",
    "cp1254": "Turkish (cp1254)",
    "cp1255": "Hebrew (cp1255)",
    "cp1256": "Arabic (cp1256)",
    "cp932": "Japanese (cp932)",
    "cp949": "Korean (cp949)",
    "gb18030": "Simplified Chinese (gb18030)",
    "cp950": "Traditional Chinese (cp950)",
    "mac_roman": "Older Mac (mac_roman)",
    "utf-16": "Excel's Unicode text (utf-16)",
}
DECIMALS = {"": "As the file shows", ".": "Point: 1.5", ",": "Comma: 1,5"}
DATE_ORDERS = {"": "As the file shows", "dmy": "Day first: 31/12/2024", "mdy": "Month first: 12/31/2024"}
CENSORED = {"": "Not chosen", "limit": "The limit: 2.5", "half": "Half the limit: 1.25"}
OPTIONS = {
    "sheet": "Sheet",
    "encoding": "Encoding",
    "decimal": "Decimal mark",
    "date_order": "Date order",
    "censored": "Censored values, such as <2.5",
    "missing": "Missing codes",
}


def layout() -> html.Details:
    return html.Details(
        [html.Summary("Reading options"), html.Div(id="setup-reading", className="fields")], id="reading", hidden=True
    )


def is_called_for(draft: Draft) -> bool:
    return draft.unreadable or len(draft.sheets) > 1 or draft.setup.table.reading != ReadOptions()


def reading_part(draft: Draft) -> list[Any]:
    reading = draft.setup.table.reading
    choices = {"encoding": ENCODINGS, "decimal": DECIMALS, "date_order": DATE_ORDERS, "censored": CENSORED}
    if sheets := [*draft.sheets, *filter(None, [reading.sheet])]:
        choices = {"sheet": {"": "Not chosen"} | {name: name for name in sheets}} | choices
    selects = [
        labelled(OPTIONS[name], optional_select(name, options, getattr(reading, name)))
        for name, options in choices.items()
    ]
    codes = dbc.Input(value=", ".join(reading.missing), id=field_id("missing"), debounce=True)
    return [*selects, labelled(OPTIONS["missing"], codes, "Separated by commas, such as -999, UNK")]


def with_reading(setup: Setup, form: Mapping[str, Any], edited: set[str]) -> Setup:
    changes: dict[str, Any] = {name: selected(form[name]) for name in edited & set(OPTIONS)}
    if "missing" in edited:
        changes["missing"] = tuple(filter(None, map(str.strip, (changes["missing"] or "").split(","))))
    reading = replace(setup.table.reading, **changes)
    return replace(setup, table=replace(setup.table, reading=reading))
