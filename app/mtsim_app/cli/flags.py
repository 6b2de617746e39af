"""From the text of the flags that `mtsim run` and `mtsim survey` share, to the core's values."""

import csv
import io
import math
from dataclasses import fields
from datetime import date
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from mtsim_core.columns import Columns
    from mtsim_core.inputs import Plan
    from mtsim_core.settings import Settings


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


def ranges(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any] | None:
    """None if the flag is absent. An empty one gives no ranges, which lifts those of --like."""
    ranges = {}
    for text in filter(None, texts):
        name, _, span = text.rpartition("=")
        try:
            low, high = _span(*span.split(":"))
        except (TypeError, ValueError):
            low = high = math.nan
        if not (name and -math.inf < low <= high < math.inf):
            examples = "day=0:30 or date=2024-01-01:2024-06-30"
            raise click.BadParameter(f"{text!r} is not COLUMN=LOW:HIGH with the lower end first, such as {examples}.")
        ranges[name] = (low, high)
    return ranges if texts else None


def _span(low: str, high: str) -> tuple[float, float]:
    """A date counts in days since 1970, and the last one up to its last second."""
    try:
        return float(low), float(high)
    except ValueError:
        first, last = ((date.fromisoformat(day) - date(1970, 1, 1)).days for day in (low, high))
        return float(first), last + 1 - 1 / 86_400


def synonyms(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [text.partition("=")[::2] for text in texts if text]
    if not all(name and other for name, other in pairs):
        raise click.BadParameter("Give two columns, such as edad=age.")
    return dict(pairs) if texts else None


def list_option(flag: str, text: str) -> Any:
    return click.option(flag, multiple=True, callback=_names, metavar="A,B", help=text)


def given(kind: type, flags: dict[str, Any]) -> dict[str, Any]:
    """The fields of the dataclass `kind` that a flag of the same name has set."""
    return {field.name: flags[field.name] for field in fields(kind) if flags.get(field.name) not in (None, ())}


def parse_roles(flags: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Columns` that are set. An empty --task or --block takes that of --like away."""
    from mtsim_core.columns import Columns

    roles = given(Columns, flags | {"targets": flags["target"]})
    return roles | {name: None for name in ("task", "block") if roles.get(name) == ""}


def plan_in(flags: dict[str, Any], columns: "Columns", settings: "Settings") -> "Plan":
    from mtsim_core.inputs import Plan

    return Plan(columns=columns, settings=settings, **given(Plan, flags))
