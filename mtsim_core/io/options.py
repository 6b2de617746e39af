"""How a file is to be read, where it leaves that open."""

import codecs
from dataclasses import dataclass
from typing import Literal

from mtsim_core.errors import MtsimError
from mtsim_core.options import option


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file cannot always say for itself."""

    sheet: str | None = option(None, "The sheet of a workbook.", metavar="NAME")
    encoding: str | None = option(None, "Of a text file, such as cp1252. By default it is UTF-8.", metavar="NAME")
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, where the file leaves it open.", metavar=".|,")
    date_order: Literal["dmy", "mdy"] | None = option(
        None, "Day or month first, where the file leaves it open.", metavar="dmy|mdy"
    )
    missing: tuple[str, ...] = option((), "Codes that stand for a missing value, such as -999,UNK.", syntax="names")
    censored: Literal["limit", "half"] | None = option(
        None, "Read <2.5 as the limit, 2.5, or as half of it. >100 is 100 either way.", metavar="limit|half"
    )

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise MtsimError(f"The decimal mark is {self.decimal!r}; it must be '.' or ','.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise MtsimError(f"The date order is {self.date_order!r}; it must be 'dmy' or 'mdy'.")
        if self.censored not in (None, "limit", "half"):
            raise MtsimError(f"The rule for censored values is {self.censored!r}; it must be 'limit' or 'half'.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, TypeError, ValueError):
            raise MtsimError(f"There is no encoding {self.encoding!r}. Try cp1252, latin-1 or utf-16.") from None
