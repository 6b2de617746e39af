"""What a study shows of itself in a notebook."""

from collections.abc import Sequence, Sized
from html import escape

from mtsim_core._utils.wording import capital, counted
from mtsim_core.check import Check
from mtsim_core.presentation.sections.registry import list_sections
from mtsim_core.presentation.sections.section import Block
from mtsim_core.presentation.tables.display import DisplayTable
from mtsim_core.presentation.text.sentences import headline
from mtsim_core.presentation.view import StudyView

MOST_BLOCKS, MOST_ROWS = 9, 5


def summary_html(view: StudyView) -> str:
    data = view.data
    size = f"{counted(len(data.tasks), data.noun)}, {counted(len(data.model_features), 'feature')}"
    parts = [
        f"<p><b>{escape(data.title)}</b>: {escape(size)}; explains {escape(data.target.label)}</p>",
        _tag("p", headline(*view.cut)),
    ]
    for section in list_sections(data, "notebook"):
        if (view.comparison.has_signal or not section.needs_signal) and (blocks := section.blocks(view, figures=False)):
            parts += [_tag("h4", section.heading(view)), *map(_block, blocks[:MOST_BLOCKS]), _more(blocks, MOST_BLOCKS)]
    # The classes keep MathJax from reading two dollar signs in names as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _block(block: Block) -> str:
    if isinstance(block, DisplayTable):
        rows = "".join(_row("td", row) for row in block.rows[:MOST_ROWS])
        table = f"<table><thead>{_row('th', block.headings)}</thead><tbody>{rows}</tbody></table>"
        return table + _more(block.rows, MOST_ROWS)
    return _tag("p", f"{capital(block.level)}: {block}" if isinstance(block, Check) else str(block))


def _more(items: Sized, most: int) -> str:
    return _tag("p", f"{len(items) - most:,} more are not shown.") if len(items) > most else ""


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(_tag(tag, cell) for cell in cells)}</tr>"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"
