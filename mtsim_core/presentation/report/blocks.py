"""The pieces that a report is made of. report.html draws each by its class's name."""

from collections.abc import Sequence
from dataclasses import dataclass

from mtsim_core.check import Check
from mtsim_core.presentation.charts import Chart

MOST_ROWS = 300
ROWS_OF_A_LONGER_TABLE = 50


@dataclass(frozen=True)
class Table:
    """The first cell of a row names it."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    guide: str = ""

    @property
    def shown(self) -> Sequence[Sequence[str]]:
        return self.rows if len(self.rows) <= MOST_ROWS else self.rows[:ROWS_OF_A_LONGER_TABLE]


@dataclass(frozen=True)
class Caution:
    words: str


Block = str | Caution | Check | Chart | Table


@dataclass(frozen=True)
class Section:
    """An empty sentence, and a table with no rows, are passed over."""

    heading: str
    blocks: Sequence[Block]
