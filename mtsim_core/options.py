"""Fields that describe themselves, so that checks, flags and form controls follow from one declaration."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

Syntax = Literal["text", "whole", "number", "switch", "names", "ranges", "cuts", "synonyms", "path", "paths"]


@dataclass(frozen=True, kw_only=True)
class Option:
    """One thing that a user can set. Its flag is its field's name."""

    help: str
    label: str = ""
    """Its name on the set-up page"""
    syntax: Syntax = "text"
    metavar: str = ""
    choices: tuple[str, ...] = ()
    least: float = 0
    """Of a number"""
    exclusive: bool = False
    """Whether a number must lie above `least`"""
    requires: str = ""
    """An optional package without which it has no use"""
    refits: bool = True
    """Whether another value of a setting needs the models to be fitted again"""


def option(default: Any, help: str, **about: Any) -> Any:
    """A dataclass field that carries an `Option`."""
    return field(default=default, metadata={"option": Option(help=help, **about)})


def list_options(kind: type) -> dict[str, Option]:
    """The options of a dataclass, by field."""
    return {each.name: each.metadata["option"] for each in fields(kind) if "option" in each.metadata}
