"""`mtsim export` and `mtsim sample`"""

import sys
from pathlib import Path

import click

from mtsim_app.cli.terminal import printable, say


@click.command()
@click.argument("study", type=click.Path(path_type=Path))
@click.argument("table", metavar="distances|features|curves|clusters|checks")
def export(study: Path, table: str) -> None:
    """Write one of a study's tables to stdout, as CSV."""
    from mtsim_core import MtsimError, load
    from mtsim_core.exports import TABLES, csv_text
    from mtsim_core.study import comparison_of
    from mtsim_core.wording import listing

    if table not in TABLES:
        raise MtsimError(f"There is no table '{table}'. The tables are {listing(TABLES)}.")
    text = csv_text(TABLES[table](comparison_of(load(study))))
    if sys.stdout.isatty():
        click.echo("\n".join(map(printable, text.split("\n"))), nl=False)
    else:
        click.echo(text.encode(), nl=False)


@click.command()
@click.argument("name", metavar="synthetic|cohort|parkinson")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The folder to write to.")
def sample(name: str, out: Path) -> None:
    """Write a sample table and models, to try uploading."""
    from mtsim_core.sample_data.catalogue import SAMPLES, write_sample
    from mtsim_core.wording import counted

    table, *models = write_sample(name, out)
    kind = "simulated" if SAMPLES[name].simulated else "real"
    say(f"Wrote {table} ({kind} data), and {counted(len(models), 'model')} in {models[0].parent}.")
