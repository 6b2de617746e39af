"""What a study shows of itself in a notebook."""

from html import escape

from mtsim_core._utils.wording import capital, counted, rounded
from mtsim_core.analyses.checks.run import run_checks
from mtsim_core.analyses.checks.signal import no_signal
from mtsim_core.presentation.text.sentences import overview_sentence, support_sentence
from mtsim_core.results.comparison import Comparison

PAIRS, MOST_CHECKS = 5, 8


def summary_html(comparison: Comparison) -> str:
    data = comparison.data
    size = f"{counted(len(data.tasks), data.noun)}, {counted(len(data.features), 'feature')}"
    headline = f"{overview_sentence(comparison)} {support_sentence(comparison, None, 'ward')}".strip()
    parts = [
        f"<p><b>{escape(data.title)}</b>: {escape(size)}; explains {escape(data.target.label)}</p>",
        _tag("p", headline),
        _checks(comparison),
        "" if no_signal(comparison) else _pairs(comparison),
    ]
    # The classes keep MathJax from reading two dollar signs in names as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _checks(comparison: Comparison) -> str:
    checks = run_checks(comparison)
    lines = [f"{capital(check.level)}: {check}" for check in checks[:MOST_CHECKS]]
    if len(checks) > MOST_CHECKS:
        lines.append(f"{len(checks) - MOST_CHECKS:,} more are in .checks.")
    return f"<ul>{''.join(_tag('li', line) for line in lines)}</ul>" if lines else _tag("p", "No check needs a look.")


def _pairs(comparison: Comparison) -> str:
    tasks = comparison.data.tasks
    rows = "".join(
        f"<tr>{_tag('td', f'{tasks[one]} and {tasks[other]}')}<td>{rounded(comparison.symmetric[one, other])}</td></tr>"
        for one, other in comparison.closest_pairs(PAIRS)
    )
    head = "<thead><tr><th>Most alike</th><th>Distance, mean of both ways</th></tr></thead>"
    return f"<table>{head}<tbody>{rows}</tbody></table>" if rows else ""


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"
