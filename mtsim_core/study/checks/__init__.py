"""What may make a study mislead, under the weights in force. docs/trust.md lists the codes."""

from mtsim_core.check import Check
from mtsim_core.study.checks.coverage import coverage_checks, narrowing_of
from mtsim_core.study.checks.models import model_checks, validated
from mtsim_core.study.checks.signal import dominant_feature, no_signal
from mtsim_core.study.comparison import Comparison
from mtsim_core.study.memo import remembered

__all__ = ["checks_of", "narrowing_of", "no_signal", "validated"]


@remembered
def checks_of(comparison: Comparison) -> tuple[Check, ...]:
    """Warnings before notes, and the gravest first."""
    found = [
        no_signal(comparison),
        *model_checks(comparison.record),
        dominant_feature(comparison),
        *coverage_checks(comparison),
        *comparison.record.checks,
    ]
    return tuple(sorted(filter(None, found), key=lambda check: check.level != "warning"))
