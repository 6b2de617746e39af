"""`mtsim export`, `mtsim report` and `mtsim sample`"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mtsim_app.cli.terminal import print_csv, say
from mtsim_core._utils.wording import counted, listing
from mtsim_core.errors import MtsimError

if TYPE_CHECKING:
    from mtsim_core.presentation.view import StudyView


@click.command()
@click.argument("study", type=click.Path(path_type=Path))
@click.argument("table", required=False)
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE.xlsx", help="The Excel workbook to write.")
def export(study: Path, table: str | None, out: Path | None) -> None:
    """Write one of a study's tables to stdout, as CSV.

    With no TABLE, lists them. With --out in place of a table, writes all of them as an Excel workbook.
    """
    from mtsim_core.presentation.csv import csv_text
    from mtsim_core.presentation.sections.registry import TABLES
    from mtsim_core.presentation.workbook import workbook

    known = f"The tables are {listing(TABLES, len(TABLES))}."
    if (table is None) == (out is None):
        raise MtsimError(f"Name either a table, to print it as CSV, or --out FILE.xlsx for all. {known}")
    if out is not None:
        _write(out, (".xlsx",), study, lambda: workbook(_view(study)))
        return
    if table not in TABLES:
        raise MtsimError(f"There is no table '{table}'. {known}")
    print_csv(csv_text(TABLES[table].build(_view(study))))


@click.command()
@click.argument("study", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="FILE.html", help="The file to write.")
@click.option("--task", metavar="NAME", help="The task to show in detail.  [default: one of the most alike pair]")
@click.option("--other", metavar="NAME", help="The task to compare it with.  [default: its nearest]")
def report(study: Path, out: Path, task: str | None, other: str | None) -> None:
    """Write a study's report: one HTML file, which needs no network."""
    from mtsim_core.presentation.report.page import report_html

    def content() -> bytes:
        view = _view(study)
        one, two = (None if name is None else view.data.task_index(name) for name in (task, other))
        return report_html(replace(view, chosen_task=one, chosen_other=two)).encode()

    _write(out, (".html", ".htm"), study, content)


@click.command()
@click.argument("name", metavar="visits|synthetic|cohort|parkinson|images")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The folder to write to.")
def sample(name: str, out: Path) -> None:
    """Write a sample table with its models or images, to try uploading."""
    from mtsim_core.sample_data.catalogue import SAMPLES, write_sample

    table, *others = write_sample(name, out)
    kind = "simulated" if SAMPLES[name].simulated else "real"
    beside = ""
    if SAMPLES[name].images:
        beside = f", and its images in {others[0]}"
    elif others:
        beside = f", and {counted(len(others), 'model')} in {others[0].parent}"
    say(f"Wrote {table} ({kind} data){beside}.")


def _view(study: Path) -> "StudyView":
    from mtsim_core.api.study import get_comparison, load
    from mtsim_core.presentation.view import StudyView

    return StudyView(get_comparison(load(study)))


def _write(out: Path, endings: tuple[str, ...], study: Path, content: Callable[[], bytes]) -> None:
    """`content` can take a while, so it is made only once the place is known to be good."""
    from mtsim_core._utils.archive import replacing

    if out.resolve() == study.resolve():
        raise MtsimError(f"--out would overwrite the study '{out}'. Name another file.")
    if out.suffix.lower() not in endings:
        raise MtsimError(f"--out is '{out}'. Name a file that ends in {endings[0]}.")
    try:
        with replacing(out) as file:
            file.write(content())
    except OSError as error:
        raise MtsimError(f"'{out}' cannot be written: {error.strerror}. Choose another --out.") from None
    say(f"Wrote {out}.")
