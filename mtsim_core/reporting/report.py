"""A study as HTML: the report with all that it needs inside it, and the summary in a notebook."""

import base64
import hashlib
from collections.abc import Sequence, Sized
from functools import cache
from html import escape
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from mtsim_core._utils.wording import capital, counted, page_pieces, plural
from mtsim_core.check_catalogue import Check
from mtsim_core.reporting.charts import CONFIG
from mtsim_core.reporting.method import contents_sentence, weights_sentence
from mtsim_core.reporting.registry import headline, list_sections, summarise
from mtsim_core.reporting.section import Block, Caution, guide_of
from mtsim_core.reporting.tables import DisplayTable
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.naming import size_words
from mtsim_core.study.weights import Weights

NOISE = Caution("No reliable signal is left, so what follows may be noise. See the checks.")
MOST_BLOCKS, MOST_ROWS = 9, 5


def report_html(view: StudyView) -> str:
    comparison, data, doubtful = view.comparison, view.data, not view.comparison.has_signal
    folds: dict[str, list[tuple[str, list[Block]]]] = {"": []}
    for section in list_sections(data, "report"):
        if blocks := section.blocks(view):
            caution = [NOISE] * (doubtful and section.needs_signal)
            folds.setdefault(section.folded, []).append((section.heading(view), [*caution, *blocks]))
    scripts = [get_plotlyjs(), _own("report.js")]
    page = _environment().get_template("report.html")
    return page.render(
        data=data,
        size=size_words(data),
        statements=summarise(view),
        reweighted="" if comparison.weights == Weights() else weights_sentence(comparison),
        doubtful=doubtful,
        folds=folds,
        contents=contents_sentence(data, "report"),
        config=CONFIG,
        styles=_own("report.css"),
        scripts=scripts,
        policy=_policy(scripts),
        version=version("mtsim"),
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mtsim_core.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "plural": plural,
        "page_pieces": page_pieces,
        "guide_of": guide_of,
        "kind": lambda block: type(block).__name__,
        "json": lambda value: htmlsafe_json_dumps(value, dumps=to_json_plotly),
    }
    return environment


def _own(name: str) -> str:
    return files("mtsim_core.reporting").joinpath(name).read_text(encoding="utf-8")


def _policy(scripts: list[str]) -> str:
    """Only these scripts run, and nothing is fetched. Plotly needs inline styles, and draws a heatmap as an image."""
    hashes = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in hashes)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'"
    )


def summary_html(view: StudyView) -> str:
    data = view.data
    parts = [
        f"<p><b>{escape(data.title)}</b>: {escape(size_words(data))}</p>",
        _tag("p", " ".join(headline(*view.cut).splitlines())),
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
