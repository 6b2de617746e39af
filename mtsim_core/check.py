"""What a study has to say about its own trustworthiness."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """A finding about how far a study can be trusted. docs/trust.md lists them all.

    Attributes
    ----------
    code : str
        Its stable name, for programs.
    message, remedy : str
        What was found, and what to do about it.
    level : {"warning", "note"}
        A warning needs a look. A note only records what was done.
    tasks, features : tuple of str
        Those that it is about.

    Examples
    --------
    >>> print(Check("few_rows", "Task 7 has 6 rows.", "Add rows."))
    Task 7 has 6 rows. Add rows.
    """

    code: str
    message: str
    remedy: str = ""
    level: Literal["warning", "note"] = "warning"
    tasks: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()
