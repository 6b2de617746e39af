"""What a study has to say about its own trustworthiness."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """A finding with a stable `code`. A "warning" needs a look; a "note" only records what was done."""

    code: str
    message: str
    remedy: str = ""
    level: Literal["warning", "note"] = "warning"
    tasks: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()
