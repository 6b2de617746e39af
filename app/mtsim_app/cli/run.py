"""`mtsim run`"""

import csv
import io
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mtsim_app.cli.terminal import ProgressLines, say


class TakesSeveralModels(click.Command):
    """click gives an option a fixed number of values, but `--models models/*.pkl` must work."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        in_models = False
        for argument in args:
            if argument.startswith("-"):
                in_models = argument.partition("=")[0] == "--models"
            elif in_models and spelled_out[-1] != "--models":
                spelled_out.append("--models")
            spelled_out.append(argument)
        return super().parse_args(ctx, spelled_out)


def _names(_context: click.Context, _option: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    """Each list is a line of CSV, so a name with a comma in it goes in double quotes."""
    rows = csv.reader(io.StringIO("\n".join(lists), newline=None), skipinitialspace=True)
    return tuple(name for row in rows for name in row if name)


def _columns(flag: str, text: str) -> Any:
    return click.option(flag, multiple=True, callback=_names, metavar="A,B", help=text)


@click.command(cls=TakesSeveralModels)
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True)
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="STUDY", help="The study file to write.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1252.  [default: UTF-8]")
@click.option("--decimal", metavar=".|,", help="The decimal mark, where the file leaves it open.")
@click.option("--date-order", metavar="dmy|mdy", help="Day or month first, where the file leaves it open.")
@click.option("--task", metavar="COLUMN", help="The column that says whose each row is.")
@_columns("--target", "The outcome. Several, with no --task, are each a task.")
@_columns("--features", "The features.  [default: every other column that varies within a task]")
@_columns("--exclude", "Columns to leave out.")
@click.option("--block", metavar="COLUMN", help="A visit or time column, whose rows are held out together.")
@click.option("--models", multiple=True, metavar="PATH...", help="Model files, folders or zips.  [default: fit models]")
@_columns("--model-columns", "The columns, in order, of models that were fitted without names.")
@click.option("--importances", metavar="TABLE", help="Your own importances: a row for each task.")
@click.option("--losses", metavar="TABLE", help="Your own losses: a row for each task.")
@click.option("--title", help="The study's name in the dashboard.  [default: that of --out]")
@click.option("--noun", default="task", show_default=True, help="What one task is called, such as patient.")
@click.option("--preset", metavar="response|published", help="How curves are compared.  [default: response]")
@click.option("--bins", type=int, metavar="N", help="The steps of each curve.  [default: 20]")
@click.option("--seed", type=int, metavar="N", help="The same seed gives the same study.  [default: 0]")
@click.option("--partition", metavar="quantile|width", help="Overrides the preset.")
@click.option("--grid", metavar="common|own", help="Overrides the preset.")
@click.option("--axes", metavar="standardised|raw", help="Overrides the preset.")
@click.option("--pair-weight", metavar="mean|ratio", help="Overrides the preset.")
@click.option("--aggregate", metavar="sum|max", help="How costs along a coupling combine.  [default: sum]")
@click.option("--model", metavar="forest|boosting|linear", help="The kind of model to fit.  [default: forest]")
@click.option("--importance", metavar="model|permutation|equal", help="What weighs the features.  [default: model]")
@click.option("--target-class", metavar="CLASS", help="The class to explain.  [default: the last]")
@click.option("--loss-threshold", type=float, metavar="X", help="The largest error that you accept of a model.")
def run(
    tables: tuple[str, ...],
    out: Path,
    sheet: str | None,
    encoding: str | None,
    decimal: Any,
    date_order: Any,
    task: str | None,
    target: tuple[str, ...],
    features: tuple[str, ...],
    exclude: tuple[str, ...],
    block: str | None,
    models: tuple[str, ...],
    model_columns: tuple[str, ...],
    importances: str | None,
    losses: str | None,
    title: str | None,
    noun: str,
    **settings: Any,
) -> None:
    """Compare the tasks in a table, and write a study file."""
    from mtsim_core import Settings
    from mtsim_core.pipeline import Plan, compute
    from mtsim_core.study import Comparison, Study, write_record
    from mtsim_core.tables import Columns, Reading, as_table
    from mtsim_core.wording import counted

    chosen = Settings(**{name: value for name, value in settings.items() if value is not None})
    reading = Reading(sheet=sheet, encoding=encoding, decimal=decimal, date_order=date_order)
    columns = Columns(
        task=task,
        targets=target,
        features=features or None,
        exclude=exclude,
        block=block,
        model_columns=model_columns or None,
    )
    plan = Plan(columns=columns, settings=chosen, models=list(models) or None, importances=importances, losses=losses)
    _check_destination(out, (*tables, *models, *filter(None, [importances, losses])))
    with closing(ProgressLines()) as progress:
        record = compute(as_table(list(tables), task=task, reading=reading), plan, progress)
    study = Study(Comparison(record))
    noun = noun.strip() or "task"
    write_record(replace(record, title=title or out.stem, noun=noun), out)
    for check in study.checks:
        say(f"{check.level.capitalize()}: {check}")
    say(f"Wrote {out}: {counted(len(study.tasks), noun)}, {counted(len(study.features), 'feature')}.")


def _check_destination(out: Path, inputs: tuple[str, ...]) -> None:
    """Before the work, and not after it."""
    from mtsim_core import MtsimError

    if out.is_dir():
        raise MtsimError(f"--out is the folder '{out}'. Name a file, such as '{out / 'study.mtsim'}'.")
    if not out.parent.is_dir():
        raise MtsimError(f"There is no folder '{out.parent}' to write the study to.")
    if out.resolve() in {Path(place).resolve() for place in inputs}:
        raise MtsimError(f"--out would overwrite the input '{out}'. Name another file.")
