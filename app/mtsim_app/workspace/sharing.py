"""Whose a study is, and who else may read it. This counts only where users have names."""

import re
from dataclasses import dataclass, field

from mtsim_app.disk import DamagedError, read_either, write_twice
from mtsim_app.workspace.folder import StudyFolder


@dataclass(frozen=True)
class Visitor:
    """`name` is None unless a sign-on proxy gave one."""

    name: str | None = None
    address: str | None = None
    request: str | None = field(default=None, compare=False)
    """A token of the browser's, which stays the same when it sends a request again."""


@dataclass(frozen=True)
class Sharing:
    """A study made where nobody had a name has no `owner`, and stays everybody's."""

    owner: str | None = None
    readers: tuple[str, ...] = ()
    everyone: bool = False

    @property
    def is_shared(self) -> bool:
        return bool(self.readers or self.everyone)

    def lets_change(self, visitor: Visitor) -> bool:
        return visitor.name is None or self.owner in (None, visitor.name)

    def lets_read(self, visitor: Visitor) -> bool:
        return self.lets_change(visitor) or self.everyone or visitor.name in self.readers


def user_name(typed: str) -> str:
    """Directories take Ann and ann for one person."""
    return typed.strip().lower()


def user_names(typed: str) -> list[str]:
    """
    >>> user_names("Bob, carol;dee\\n")
    ['bob', 'carol', 'dee']
    """
    return list(filter(None, map(user_name, re.split(r"[,;\r\n]", typed))))


def read_sharing(folder: StudyFolder) -> Sharing:
    try:
        return read_either(folder.path / "sharing.json", Sharing) or Sharing()
    except DamagedError:  # which must not open the study to all
        return Sharing(owner="")


def set_sharing(folder: StudyFolder, sharing: Sharing) -> None:
    write_twice(folder.path / "sharing.json", sharing)
