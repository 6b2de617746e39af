"""Step 1: the table."""

from typing import Any

from dash import html

from mtsim_app.addresses import study_address
from mtsim_app.components.drop_zone import drop_zone
from mtsim_app.jobs import PROFILE
from mtsim_app.views.setup import images, read_options, table_layout
from mtsim_app.views.setup.controls import file_list, scrolling_table, step, unfinished
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import StudyFolder
from mtsim_core._utils.wording import counted
from mtsim_core.sample_data.catalogue import SAMPLES


def layout(folder: StudyFolder) -> html.Section:
    address = study_address(folder.id, "files/table")
    hint = (
        "or drop it here: CSV, Excel, Parquet, SPSS, Stata, SAS or a REDCap export. "
        "One table, a file for each task, or files to join, loose or in a zip."
    )
    zones = [
        drop_zone("table-upload", address, button="Choose a table", hint=hint),
        html.Div(
            drop_zone("table-addition", address, button="Add files", hint="beside those below", adds=True),
            id="table-more",
            hidden=True,
        ),
    ]
    table = [html.Div(zones, className="table-zones"), html.Div(id="setup-table")]
    return step(1, "Data", *table, table_layout.layout(), read_options.layout(), images.layout(folder))


def table_part(draft: Draft) -> list[Any]:
    table, profile = draft.setup.table, draft.profile
    if draft.profiling is None:
        return []
    source = html.P(f"Sample: {SAMPLES[table.sample].title}") if table.sample else file_list(table.files)
    if profile is None:
        return [source, unfinished(PROFILE, draft.profiling)]
    shown = profile.names[: len(profile.preview[0])] if profile.preview else profile.names
    rows = [html.Tr([html.Td(cell) for cell in row]) for row in profile.preview]
    size = f"{counted(profile.rows, 'row')} and {counted(len(profile.names), 'column')}"
    return [
        source,
        html.P(" ".join(profile.reshaping), id="table-reshaping", className="alert alert-info")
        if profile.reshaping
        else None,
        html.P([html.Strong(size), ". The table begins:"], id="table-size", className="mb-2"),
        html.Div(scrolling_table("The first rows of the table", shown, rows), className="preview"),
    ]
