"""Fills the template, and puts all that the page needs inside it."""

import base64
import hashlib
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from mtsim_core._utils.wording import counted, plural
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.presentation.charts import CONFIG
from mtsim_core.presentation.exports.facts import weights_sentence
from mtsim_core.presentation.report.contents import Choices, build_sections
from mtsim_core.presentation.text.sentences import overview_sentence, support_sentence
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.weights import Weights
from mtsim_core.settings import Settings


def report_html(
    comparison: Comparison,
    *,
    count: int | None = None,
    linkage: str = "ward",
    order: str = "tree",
    task: int | None = None,
    other: int | None = None,
    kappas: Settings | None = None,
) -> str:
    """`task` and `other` are shown in detail; by default, the most alike pair. `kappas` are for borrowing."""
    data = comparison.data
    if task is None:
        task, _ = next(iter(comparison.closest_pairs(1)), (0, 1))
    if other is None or other == task:
        other = int(comparison.ranked(task)[0])
    choices = Choices(
        count or comparison.grouping(linkage).suggested, linkage, order, task, other, kappas or data.settings
    )
    scripts = [get_plotlyjs(), _own("report.js")]
    page = _environment().get_template("report.html")
    return page.render(
        data=data,
        headline=f"{overview_sentence(comparison, count, linkage)} {support_sentence(comparison, count, linkage)}",
        reweighted="" if comparison.weights == Weights() else weights_sentence(comparison),
        doubtful=no_signal(comparison) is not None,
        sections=build_sections(comparison, choices),
        config=CONFIG,
        styles=_own("report.css"),
        scripts=scripts,
        policy=_policy(scripts),
        version=version("mtsim"),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mtsim_core.presentation.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "plural": plural,
        "kind": lambda block: type(block).__name__,
        "json": lambda value: htmlsafe_json_dumps(value, dumps=to_json_plotly),
    }
    return environment


def _own(name: str) -> str:
    return files("mtsim_core.presentation.report").joinpath(name).read_text(encoding="utf-8")


def _policy(scripts: list[str]) -> str:
    """Only these scripts run, and nothing is fetched. Plotly needs inline styles, and draws a heatmap as an image."""
    hashes = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in hashes)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'"
    )
