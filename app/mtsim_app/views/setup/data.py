"""Step 1: the table, how it is read and reshaped, and the images that its rows name."""

import csv
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import dash_bootstrap_components as dbc
from dash import dcc, html

from mtsim_app.addresses import study_address
from mtsim_app.components import drop_zone, prose
from mtsim_app.jobs import PROFILE
from mtsim_app.views.setup.controls import (
    field_id,
    file_list,
    labelled,
    optional_select,
    scrolling_table,
    selected,
    step,
    unfinished,
)
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import Setup, StudyFolder
from mtsim_core._utils.wording import counted, listing
from mtsim_core.encoders.concepts import lacking_for_images
from mtsim_core.sample_data.catalogue import SAMPLES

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
    "mac_roman": "Older Mac",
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
    "censored": "Results such as <2.5",
    "missing": "Missing codes",
}
LAYOUTS = {
    "long": "One visit (long)",
    "wide": "One patient (wide)",
    "stacked": "One result (stacked)",
    "redcap": "A REDCap event or form",
}
COLUMNS = {"parameter": "Column that names the measurement", "value": "Column of results", "visit": "Column of visits"}
COLUMNS_OF = {"stacked": ("parameter", "value", "visit"), "redcap": ("visit",)}
RESHAPING_FIELDS = {"layout", "join", "time", "visit_times", "one_hot", *COLUMNS}


def images_layout(folder: StudyFolder) -> html.Details:
    words = (
        "Optional. The table has a row for each image, with its file name and its attributes. In step 2, the targets "
        "are the tasks and the features are the concepts, which a small network learns to see in the images."
    )
    lacking = lacking_for_images()
    zone = drop_zone(
        "images-upload",
        study_address(folder.id, "files/images"),
        button="Choose a zip of images",
        hint="or drop it here: JPEG, PNG, BMP, GIF, TIFF or WebP, in any folders.",
        several=False,
    )
    parts = [
        html.Summary("The rows are images"),
        html.P(words, className="muted my-2"),
        # The zone's store is needed even where nothing can be uploaded.
        html.Div(zone, hidden=bool(lacking)),
        html.Div(id="setup-images"),
    ]
    if lacking:
        button = html.Button("Choose a zip of images", disabled=True, className="btn btn-outline-primary me-2")
        parts.append(html.P([button, *prose(lacking)], id="no-images", className="muted m-0"))
    return html.Details(parts, id="images")


def images_are_called_for(draft: Draft) -> bool:
    return bool(draft.setup.images or draft.lacks_images or (draft.profile and draft.profile.names_images))


def images_part(draft: Draft) -> Any:
    return draft.setup.images and file_list([draft.setup.images])


def reading_layout() -> html.Details:
    parts = [html.Div(id="setup-suspects"), html.Div(id="setup-reading", className="fields")]
    return html.Details([html.Summary("Reading options"), *parts], id="reading", hidden=True)


def reading_is_called_for(draft: Draft) -> bool:
    suspects = draft.profile and draft.profile.offers.suspects
    return bool(draft.unreadable or len(draft.sheets) > 1 or suspects or OPTIONS.keys() & draft.reading.chosen)


def reading_part(draft: Draft) -> list[Any]:
    reading = draft.setup.table.reading
    choices = {"encoding": ENCODINGS, "decimal": DECIMALS, "date_order": DATE_ORDERS, "censored": CENSORED}
    if sheets := [*draft.sheets, *filter(None, [reading.sheet])]:
        choices = {"sheet": {"": "Not chosen"} | {name: name for name in sheets}} | choices
    selects = [
        labelled(OPTIONS[name], optional_select(name, options, getattr(reading, name)))
        for name, options in choices.items()
    ]
    codes = dbc.Input(value=", ".join(_typed(draft)), id=field_id("missing"), debounce=True)
    return [*selects, labelled(OPTIONS["missing"], codes, "For all columns. Separate them by commas: -999, UNK")]


def suspects_part(draft: Draft) -> html.Fieldset | None:
    """A code that has been ticked is no longer in the table, and so has no count."""
    suspects = draft.profile.offers.suspects if draft.profile else ()
    words = {code: " is ".join(code.rsplit("=", 1)) for code in [*_ticked(draft), *draft.reading.not_missing]}
    words |= {each.entry: f"{each.column} is {each.code} in {counted(each.rows, 'row')}" for each in suspects}
    if not words:
        return None
    options: list[Any] = [{"label": words[code], "value": code} for code in sorted(words)]
    ticks = dbc.Checklist(options, [*_ticked(draft), *_blanked(draft)], id=field_id("suspects"), className="features")
    return html.Fieldset([html.Legend("Tick the values that stand for a missing one"), ticks])


def _ticked(draft: Draft) -> list[str]:
    """The codes for one column."""
    return [code for code in draft.setup.table.reading.missing if re.match(r"[^<>=].*=", code)]


def _blanked(draft: Draft) -> list[str]:
    return [each.entry for each in draft.profile.offers.suspects if each.blanked] if draft.profile else []


def _typed(draft: Draft) -> list[str]:
    return [code for code in draft.setup.table.reading.missing if code not in _ticked(draft)]


def with_reading(setup: Setup, draft: Draft, form: Mapping[str, Any], edited: set[str]) -> Setup:
    changes: dict[str, Any] = {name: selected(form[name]) for name in edited & set(OPTIONS) - {"missing"}}
    typed = (form["missing"] or "").split(",") if "missing" in edited else _typed(draft)
    ticked = form["suspects"] if "suspects" in edited else _ticked(draft)
    if "suspects" in edited:
        real = dict.fromkeys([*setup.table.reading.not_missing, *_blanked(draft)])
        changes["not_missing"] = tuple(code for code in real if code not in ticked)
    ticked = [code for code in ticked if code not in _blanked(draft)]
    codes = dict.fromkeys(filter(None, [*map(str.strip, typed), *ticked]))
    if codes.keys() != set(setup.table.reading.missing):
        changes["missing"] = tuple(codes)
    return replace(setup, table=replace(setup.table, reading=replace(setup.table.reading, **changes)))


def layout(folder: StudyFolder) -> html.Section:
    address = study_address(folder.id, "files/table")
    hint = "or drop files here: CSV, Excel, Parquet, SPSS, Stata, SAS, REDCap or a zip"
    zones = [
        drop_zone("table-upload", address, button="Choose a table", hint=hint),
        html.Div(
            drop_zone("table-addition", address, button="Add files", hint="beside those below", adds=True),
            id="table-more",
            hidden=True,
        ),
    ]
    parts = [html.Div(id="setup-source"), html.Div(id="setup-preview")]
    table = [html.Div(zones, className="table-zones"), html.Div(parts, id="setup-table")]
    folds = html.Div([reshaping_layout(), reading_layout(), images_layout(folder)], className="folds")
    return step(1, "Data", *table, folds)


def source_part(draft: Draft) -> Any:
    """Apart from the preview, which is drawn again as the reading goes on, and would lose a click on a button here."""
    if sample := draft.setup.table.sample:
        return html.P(f"Sample: {SAMPLES[sample].title}")
    return file_list(files) if (files := draft.setup.table.files) else None


def preview_part(draft: Draft) -> list[Any]:
    if draft.profiling is None:
        return []
    if (profile := draft.profile) is None:
        return [unfinished(PROFILE, draft.profiling)]
    shown = profile.names[: len(profile.preview[0])] if profile.preview else profile.names
    rows = [html.Tr([html.Td(cell) for cell in row]) for row in profile.preview]
    size = f"{counted(profile.rows, 'row')} and {counted(len(profile.names), 'column')}"
    return [
        html.P([html.Strong(size), ". The table begins:"], id="table-size"),
        html.P(prose(" ".join(profile.reshaping)), id="table-reshaping", className="alert alert-info")
        if profile.reshaping
        else None,
        html.Div(scrolling_table("The first rows of the table", shown, rows), className="preview"),
    ]


def reshaping_layout() -> html.Details:
    return html.Details([html.Summary("Layout"), html.Div(id="setup-layout")], id="table-layout", hidden=True)


def reshaping_is_called_for(draft: Draft) -> bool:
    offers = draft.profile and draft.profile.offers
    chosen = [name for name, value in draft.reading.chosen.items() if name in RESHAPING_FIELDS and value != "long"]
    return bool(chosen or (offers and offers.one_hot) or draft.task_columns[1:] or draft.refused_reshaping)


def _shown(draft: Draft) -> dict[str, Any]:
    """The value of each control."""
    reading, guessed = draft.reading, draft.profile.offers.visit_times if draft.profile else {}
    entries = [f"{name}={time:.10g}" for name, time in guessed.items()] or reading.visit_times
    return {
        **{name: getattr(reading, name) or None for name in ("time", *COLUMNS)},
        "layout": reading.layout or "long",
        "join": list(reading.join),
        "one_hot": list(reading.one_hot),
        "visit_times": ", ".join(f'"{entry}"' if "," in entry else entry for entry in entries),
    }


def layout_part(draft: Draft) -> list[Any]:
    shown, offers = _shown(draft), draft.profile and draft.profile.offers
    fields = [labelled("Each row of the file is", optional_select("layout", LAYOUTS, shown["layout"]))]
    for name in COLUMNS_OF.get(shown["layout"], ()):
        choices = {"": "Let mtsim choose"} | {column: column for column in draft.file_columns}
        fields.append(labelled(COLUMNS[name], optional_select(name, choices, shown[name])))
    if len(draft.setup.table.files) > 1 or shown["join"]:
        names = list(dict.fromkeys([*shown["join"], *draft.file_columns]))
        join = dcc.Dropdown(names, shown["join"], id=field_id("join"), multi=True, debounce=True, placeholder="None")
        fields.append(labelled("Join the files on", join, "The patient, then the visit. With none, their rows add up."))
    if times := [*(offers.times if offers else ()), *filter(None, [shown["time"]])]:
        choices = {"": "Let mtsim find it"} | {name: name for name in times}
        hint = "Dates become days since the first visit, and visit labels become numbers."
        fields.append(labelled("Count time from", optional_select("time", choices, shown["time"]), hint))
    if shown["visit_times"] or shown["layout"] == "wide" or (shown["time"] and draft.unreadable):
        typed = dbc.Input(value=shown["visit_times"], id=field_id("visit_times"), debounce=True)
        fields.append(labelled("Visit times", typed, "Correct them where they are wrong, as in BL=0, V1=6."))
    if draft.profile:
        names = [name for name in draft.profile.names if name != draft.profile.columns.task]
        sites = dcc.Dropdown(
            names, draft.task_columns[:-1], id=field_id("sites"), multi=True, debounce=True, placeholder="None"
        )
        fields.append(labelled("Ids start again in each", sites, "Such as a centre, which is then part of the id."))
    return [html.Div(fields, className="fields"), _one_hot(offers.one_hot if offers else {}, shown["one_hot"])]


def _one_hot(groups: Mapping[str, tuple[str, ...]], ticked: list[str]) -> html.Fieldset | None:
    words = {stem: stem for stem in ticked} | {stem: f"{stem}: {listing(names, 3)}" for stem, names in groups.items()}
    if not words:
        return None
    options: list[Any] = [{"label": text, "value": stem} for stem, text in words.items()]
    ticks = dbc.Checklist(options, ticked, id=field_id("one_hot"), className="features")
    return html.Fieldset([html.Legend("Tick the 0/1 columns that form one category"), ticks])


def with_layout(setup: Setup, draft: Draft, drawn: Draft, form: Mapping[str, Any], edited: set[str]) -> Setup:
    """A control that is as it was `drawn`, and takes back no edit made since, leaves its option open."""
    shown, present, reading = _shown(drawn), _shown(draft), setup.table.reading
    values = {
        name: form[name] if isinstance(form[name], list) else selected(form[name]) for name in edited & RESHAPING_FIELDS
    }
    changes: dict[str, Any] = {
        name: value
        for name, value in values.items()
        if not (value or None) == (shown[name] or None) == (present[name] or None)
    }
    if "visit_times" in changes:
        changes["visit_times"] = next(csv.reader([changes["visit_times"] or ""], skipinitialspace=True), [])
    if "time" in changes:
        changes["time"] = changes["time"] or ""
    if "layout" in changes:  # the columns that the other options name may no longer be there
        changes |= {**dict.fromkeys(("time", *COLUMNS)), "visit_times": (), "join": form.get("join") or ()}
    elif "join" in changes:
        changes["layout"] = form["layout"]
    return replace(setup, table=replace(setup.table, reading=replace(reading, **changes)))
