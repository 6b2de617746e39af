"""The command line, in the test's own process."""

from click.testing import CliRunner

from mtsim_app.cli import main


def mtsim(line, *more):
    return CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)


def error_of(result):
    assert (result.exit_code, result.stdout) == (1, "")
    *before, last = result.stderr.splitlines()
    assert last.startswith("Error: ") and not any("Error" in line for line in before)
    return last
