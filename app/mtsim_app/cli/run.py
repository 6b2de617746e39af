"""`mtsim run`"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mtsim_app.cli.flags import TakesSeveralModels, given, list_option, parse_roles, plan_in, ranges, synonyms
from mtsim_app.cli.terminal import ProgressLines, say


@click.command(cls=TakesSeveralModels)
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True)
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="STUDY", help="The study file to write.")
@click.option(
    "--like", type=click.Path(path_type=Path), metavar="STUDY", help="An earlier study to repeat and compare with."
)
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1252.  [default: UTF-8]")
@click.option("--decimal", metavar=".|,", help="The decimal mark, where the file leaves it open.")
@click.option("--date-order", metavar="dmy|mdy", help="Day or month first, where the file leaves it open.")
@click.option("--task", metavar="COLUMN", help="The column that says whose each row is.")
@list_option("--target", "The outcome. Several, with no --task, are each a task.")
@list_option("--features", "The features.  [default: every other column that varies within a task]")
@list_option("--exclude", "Columns to leave out.")
@click.option("--block", metavar="COLUMN", help="A visit or time column, whose rows are held out together.")
@click.option("--within", multiple=True, callback=ranges, metavar="COLUMN=LOW:HIGH", help="Use only these rows.")
@click.option("--same", multiple=True, callback=synonyms, metavar="COLUMN=OTHER", help="Two names for one feature.")
@click.option("--images", metavar="ZIP", help="The images that the rows name. The features are then concepts.")
@click.option("--models", multiple=True, metavar="PATH...", help="Model files, folders or zips.  [default: fit models]")
@list_option("--model-columns", "The columns, in order, of models that were fitted without names.")
@click.option("--importances", metavar="TABLE", help="Your own importances: a row for each task.")
@click.option("--losses", metavar="TABLE", help="Your own losses: a row for each task.")
@click.option("--title", help="The study's name in the dashboard.  [default: that of --out]")
@click.option("--noun", help="What one task is called, such as patient.  [default: task]")
@click.option("--resamples", type=int, metavar="N", help="Refits that measure stability; 30 is usual.  [default: 0]")
@click.option("--borrowing", is_flag=True, help="Also ask from whom each task should borrow data.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler. Rows and model files travel to its workers.")
@click.option("--cache", metavar="DIR", help="Keeps fitted models, so that other bins or another preset need no refit.")
@click.option("--preset", metavar="response|published", help="How curves are compared.  [default: response]")
@click.option("--bins", type=int, metavar="N", help="The steps of each curve.  [default: 20]")
@click.option("--seed", type=int, metavar="N", help="The same seed gives the same study.  [default: 0]")
@click.option("--partition", metavar="quantile|width", help="Overrides the preset.")
@click.option("--grid", metavar="common|own", help="Overrides the preset.")
@click.option("--axes", metavar="standardised|raw", help="Overrides the preset.")
@click.option("--pair-weight", metavar="mean|ratio", help="Overrides the preset.")
@click.option("--aggregate", metavar="sum|max", help="How costs along a coupling combine.  [default: sum]")
@click.option(
    "--model", metavar="auto|pooled|forest|boosting|linear|network|amtnn", help="The model to fit.  [default: auto]"
)
@click.option("--importance", metavar="model|permutation|equal", help="What weighs the features.  [default: model]")
@click.option("--target-class", metavar="CLASS", help="The class to explain.  [default: the last]")
@click.option("--loss-threshold", type=float, metavar="X", help="The largest error that you accept of a model.")
@click.option("--curve-rows", type=int, metavar="N", help="Average each curve over a sample of a task's rows.")
@click.option("--match", metavar="name|best", help="Compare a feature with its namesake, or with the most alike.")
@click.option("--smoothing", metavar="none|display|distances", help="What uses smoothed curves.  [default: none]")
@click.option("--latent-features", type=int, metavar="N", help="Compare on an autoencoder's features.")
@click.option("--epochs", type=int, metavar="N", help="The most passes that a neural model makes over the rows.")
@click.option("--sharing", metavar="equal|distances", help="Between a network's tasks.  [default: equal]")
@click.option("--sharing-strength", type=float, metavar="X", help="0 lets a network's tasks drift apart.  [default: 1]")
@click.option("--divergence", metavar="h|wasserstein|none", help="Between two tasks' rows.  [default: h]")
@click.option("--kappa1", type=float, metavar="X", help="More spreads borrowing over more donors.  [default: 1]")
@click.option("--kappa2", type=float, metavar="X", help="More keeps borrowing to alike rows.  [default: 0.2]")
@click.option("--coefficients", metavar="learnt|own", help="Whose rows AMTNN's heads learn from.  [default: learnt]")
@click.option("--rho", type=float, metavar="X", help="How hard AMTNN pulls tasks' features together.  [default: 0.1]")
@click.option("--guide", metavar="STUDY", help="The study whose distances set a network's sharing.")
def run(
    tables: tuple[str, ...], out: Path, like: Path | None, title: str | None, noun: str | None, **flags: Any
) -> None:
    """Compare the tasks in a table, and write a study file."""
    from mtsim_app.cli import like as earlier
    from mtsim_core._utils.wording import counted
    from mtsim_core.analyses.changes.updating import inherited_settings, require_images
    from mtsim_core.api.study import Study
    from mtsim_core.columns import Columns
    from mtsim_core.io.files import ReadOptions
    from mtsim_core.io.reading import as_table
    from mtsim_core.pipeline.run import compute
    from mtsim_core.results.comparison import Comparison
    from mtsim_core.results.study_file import read_study, write_study
    from mtsim_core.settings import Settings

    old = read_study(like) if like else None
    roles, models = parse_roles(flags), flags["models"]
    if old:
        require_images(old, flags["images"], "Give them with --images.")
    if old and like and not models and not flags["model"]:
        earlier.require_models(old, like)
    if old and flags["resamples"] is None:
        flags["resamples"] = len(old.resamples or ())
    flags["borrowing"] |= bool(old and old.borrowing)
    columns = earlier.columns_like(old, roles, models=bool(models)) if old else Columns(**roles)
    chosen = given(Settings, flags)
    if flags["latent_features"] == 0:
        chosen["latent_features"] = None
    plan = plan_in(flags, columns, replace(inherited_settings(old) if old else Settings(), **chosen))
    reading = ReadOptions(**given(ReadOptions, flags))
    others = [plan.importances, plan.losses, plan.images, plan.guide, str(like or "")]
    _check_destination(out, (*tables, *models, *filter(None, others)))
    table = as_table(list(tables), task=columns.task, reading=reading)
    if old and like:
        earlier.require_columns(old, like, columns, table)
        for flag in earlier.not_carried(old, plan.importances, plan.losses):
            say(f"Warning: '{like.name}' was made with {flag}, and this study is not. Give the flag again to keep it.")
    with closing(ProgressLines()) as progress:
        data = compute(table, plan, progress)
    noun = (noun or "").strip() or (old.noun if old else "task")
    data = replace(earlier.following(old, data) if old else data, title=title or out.stem, noun=noun)
    study = Study(Comparison(data, data.weights))
    write_study(data, out)
    for check in study.checks:
        say(f"{check.level.capitalize()}: {check}")
    for line in [data.changes.summary(noun), *data.changes.details()] if data.changes else []:
        say(line)
    say(f"Wrote {out}: {counted(len(study.tasks), noun)}, {counted(len(study.features), 'feature')}.")


def _check_destination(out: Path, inputs: tuple[str, ...]) -> None:
    """Before the work, and not after it."""
    from mtsim_core.errors import MtsimError

    if out.is_dir():
        raise MtsimError(f"--out is the folder '{out}'. Name a file, such as '{out / 'study.mtsim'}'.")
    if not out.parent.is_dir():
        raise MtsimError(f"There is no folder '{out.parent}' to write the study to.")
    if out.resolve() in {Path(place).resolve() for place in inputs}:
        raise MtsimError(f"--out would overwrite the input '{out}'. Name another file.")
