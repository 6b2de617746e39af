"""The `mtsim` command. The core takes seconds to import, so each command does that only once it runs."""

import click

from mtsim_app.cli.files import export, report, sample
from mtsim_app.cli.place import place
from mtsim_app.cli.run import run
from mtsim_app.cli.serve import serve
from mtsim_app.cli.survey import survey
from mtsim_app.cli.terminal import PlainErrors


@click.group(cls=PlainErrors, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mtsim")
@click.pass_context
def main(context: click.Context) -> None:
    """Which tasks are alike, why, and whether to trust it.

    With no command, starts the dashboard and opens it in the browser.
    """
    if context.invoked_subcommand is None:
        context.invoke(serve, open_browser=True)


for command in (serve, run, place, survey, report, export, sample):
    main.add_command(command)
